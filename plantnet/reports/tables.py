"""Tables of text, for the terminal, pages, Markdown and LaTeX."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from plantnet.runs.metrics import ClassScores, Metrics

NAMES = {"accuracy": "Accuracy", "precision": "Precision", "recall": "Recall", "f1": "F1"}
# Past this many classes, a confusion matrix shows the most confused ones.
MOST_CONFUSED = 50

_LATEX = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*-`"},  # not an optional argument, nor a ligature
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]

    def markdown(self) -> str:
        def line(cells: Sequence[str]) -> str:
            return "| " + " | ".join(escape_markdown(cell) for cell in cells) + " |\n"

        return (
            line(self.header)
            + "|"
            + " --- |" * len(self.header)
            + "\n"
            + "".join(map(line, self.rows))
        )

    def latex(self) -> str:
        def line(cells: Sequence[str]) -> str:
            return " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in cells) + " \\\\\n"

        return (
            f"\\begin{{tabular}}{{{'l' * len(self.header)}}}\n\\hline\n{line(self.header)}\\hline\n"
            f"{''.join(map(line, self.rows))}\\hline\n\\end{{tabular}}\n"
        )


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text)


def with_interval(value: float, low: float, high: float, digits: int = 3) -> str:
    if low != low:  # NaN: one fold gives no interval
        return f"{value:.{digits}f}"
    return f"{value:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def headline_table(metrics: Metrics) -> Table:
    splits = {n: s for n, s in (("test", metrics.test), ("val", metrics.val)) if s is not None}
    header = ["", *(f"{n}, {s.photos} photos (95% interval)" for n, s in splits.items())]
    rows = [
        [name, *(with_interval(getattr(s, key), *s.intervals[key]) for s in splits.values())]
        for key, name in NAMES.items()
    ]
    return Table(header, rows)


def breakdown_table(title: str, figures: Mapping[str, ClassScores]) -> Table:
    """One row for each class or group."""
    fields = {name: vars(scores) for name, scores in figures.items()}
    keys = [key for key in next(iter(fields.values()), {}) if key != "photos"]
    rows = [
        [name, str(values["photos"]), *(f"{values[key]:.3f}" for key in keys)]
        for name, values in fields.items()
    ]
    return Table([title, "Photos", *(key.capitalize() for key in keys)], rows)


def confusion_view(classes: Sequence[str], counts: Sequence[Sequence[int]]) -> dict[str, Any]:
    def errors(i: int) -> int:
        return sum(counts[i]) + sum(row[i] for row in counts) - 2 * counts[i][i]

    shown = sorted(sorted(range(len(classes)), key=errors, reverse=True)[:MOST_CONFUSED])
    return {
        "classes": [classes[i] for i in shown],
        "hidden": len(classes) - len(shown),
        "rows": [
            [(counts[i][j], counts[i][j] / max(sum(counts[i]), 1)) for j in shown] for i in shown
        ],
    }
