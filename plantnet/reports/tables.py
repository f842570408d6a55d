"""Tables of text, for the terminal, pages, Markdown and LaTeX."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from plantnet.runs.metrics import ClassScores, GroupScores, Metrics, Scores

NAMES = {"accuracy": "Accuracy", "precision": "Precision", "recall": "Recall", "f1": "F1"}
# Past this many classes, a confusion matrix shows the most confused ones.
MOST_CONFUSED = 50
NOT_TESTED = ["not tested", "", "", ""]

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
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.splitlines()))


def with_interval(value: float, low: float, high: float, digits: int = 3) -> str:
    """The limits are rounded outwards, so that rounding never narrows an interval."""
    if math.isnan(low) or low == high:  # one fold, or one epoch
        return f"{value:.{digits}f}"
    scale = 10**digits
    low, high = math.floor(low * scale + 1e-6) / scale, math.ceil(high * scale - 1e-6) / scale
    return f"{value:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def headline_table(metrics: Metrics) -> Table:
    splits = {name: s for name, s in (("test", metrics.test), ("val", metrics.val)) if s}
    header = ["", *(f"{name}, {s.photos} photos (95% interval)" for name, s in splits.items())]
    rows = [
        [name, *(with_interval(getattr(s, key), *s.intervals[key]) for s in splits.values())]
        for key, name in NAMES.items()
    ]
    return Table(header, rows)


def class_table(per_class: Mapping[str, ClassScores]) -> Table:
    rows = []
    for name, scores in per_class.items():
        figures = [scores.f1, scores.recall, scores.precision, scores.specificity]
        cells = [f"{figure:.3f}" for figure in figures] if scores.photos else NOT_TESTED
        rows.append([name, str(scores.photos), *cells])
    return Table(["Class", "Photos", "F1", "Recall", "Precision", "Specificity"], rows)


def group_table(title: str, groups: Mapping[str, GroupScores]) -> Table:
    """One row for each group or source."""
    rows = [
        [name, str(scores.photos), *(f"{getattr(scores, key):.3f}" for key in NAMES)]
        for name, scores in groups.items()
    ]
    return Table([title, "Photos", *NAMES.values()], rows)


def confusion_table(scores: Scores) -> pd.DataFrame:
    """Rows are labels, and columns predictions."""
    classes = list(scores.per_class)
    return pd.DataFrame(scores.confusion, classes, classes)


def most_confused(counts: pd.DataFrame, most: int = MOST_CONFUSED) -> pd.DataFrame:
    numbers = counts.to_numpy()
    errors = numbers.sum(0) + numbers.sum(1) - 2 * numbers.diagonal()
    shown = np.sort(np.argsort(-errors, kind="stable")[:most])
    return counts.iloc[shown, shown]
