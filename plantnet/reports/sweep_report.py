"""The report of a sweep or of several runs: in the terminal, and as a page, tables and figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from plantnet.console import results, show_table
from plantnet.csvfile import write_csv
from plantnet.outputs import Outputs
from plantnet.reports import comparison_plots, comparison_text
from plantnet.reports.pages import fill
from plantnet.reports.plots import FOLDER, Plot, render
from plantnet.reports.tables import Table, escape_markdown, most_confused
from plantnet.runs.sweep import SweepFolder
from plantnet.scoring.comparison import Block, sweep_blocks

FILES = ("report.html", "table.csv", "pairs.csv", "table.md", "table.tex")


@dataclass
class Section:
    """All that is shown of one block."""

    block: Block
    warnings: list[str]
    conclusions: list[str]
    tables: dict[str, Table]
    scores: Plot
    curves: list[Plot]
    panels: list[Plot]
    matrices: dict[str, Plot]

    @property
    def plots(self) -> list[Plot]:
        return [self.scores, *self.curves, *self.panels, *self.matrices.values()]


def sweep_outputs(sweep: SweepFolder, out: Path | None = None) -> Outputs:
    """Refuses if the user has edited a table, so call it before training too."""
    if out and out.resolve() != sweep.path.resolve():
        outputs = Outputs(out, f"report of sweep {sweep.sweep_id}", "--out DIR")
    else:
        outputs = Outputs(sweep.path, "report", "plantnet report --out DIR", own=True)
    outputs.check(FILES)
    return outputs


def report_sweep(sweep: SweepFolder, out: Path | None = None) -> pd.DataFrame:
    """Writes and shows the report, and returns its main table."""
    outputs = sweep_outputs(sweep, out)
    jobs = sweep.jobs()
    gaps = [f"{job.name}: {job.problem}" for job in jobs if not job.scored]
    return report_blocks(sweep.path.resolve().name, sweep_blocks(jobs), gaps, outputs)


def report_blocks(
    title: str, blocks: Sequence[Block], gaps: Sequence[str], outputs: Outputs
) -> pd.DataFrame:
    """`gaps` name the jobs that are in none of the figures."""
    sections = []
    for number, block in enumerate(blocks, 1):
        prefix = f"{number}-{comparison_plots.slug(block.title)}-" if len(blocks) > 1 else ""
        sections.append(_section(block, prefix))
    plots = [plot for section in sections for plot in section.plots]
    figures = [file for plot in plots for file in plot.files]
    outputs.check([*FILES, *figures])
    _show(sections, gaps)

    summary = pd.concat([block.summary for block in blocks] or [pd.DataFrame()])
    with outputs.writing("table.csv") as file:
        write_csv(file, summary)
    with outputs.writing("pairs.csv") as file:
        write_csv(file, pd.concat([block.pair_rows() for block in blocks] or [pd.DataFrame()]))
    outputs.write("table.md", _markdown(sections, gaps))
    outputs.write("table.tex", _latex(sections, gaps))
    page = fill(
        "sweep.html",
        title=title,
        gaps=gaps,
        sections=sections,
        drawings=render(plots, outputs),
        most_confused=most_confused,
        plotted=comparison_plots.plotted,
    )
    outputs.write("report.html", page)
    outputs.remove_others(FOLDER, figures)
    also = "also table.csv, table.md, table.tex and figures/"
    results.print(f"\nReport: {outputs.folder / 'report.html'} ({also})")
    return summary


def _section(block: Block, prefix: str) -> Section:
    return Section(
        block,
        comparison_text.warnings(block),
        comparison_text.conclusions(block),
        comparison_text.tables(block),
        comparison_plots.score_plot(block, prefix),
        comparison_plots.curve_plots(block, prefix),
        comparison_plots.panel_plots(block, prefix),
        comparison_plots.matrix_plots(block, prefix),
    )


def _show(sections: list[Section], gaps: Sequence[str]) -> None:
    for section in sections:
        results.print("\n".join(["", *section.warnings]))
        results.print(f"{section.block.title}: test figures, as mean (95% interval)")
        shown = ["scores", "differences", "costs" if section.block.swept else "pairs"]
        for name in filter(section.tables.__contains__, shown):
            show_table(*section.tables[name])
        results.print("\n".join(section.conclusions))
    for gap in gaps:
        results.print(f"Not in the figures: {gap}")


def _markdown(sections: list[Section], gaps: Sequence[str]) -> str:
    parts = []
    for section in sections:
        parts.append(f"## {escape_markdown(section.block.title)}\n")
        parts += [f"{escape_markdown(text)}\n" for text in section.warnings + section.conclusions]
        parts += [table.markdown() for table in section.tables.values()]
    parts += [f"Not in the figures: {escape_markdown(gap)}\n" for gap in gaps]
    return "\n".join(parts)


def _latex(sections: list[Section], gaps: Sequence[str]) -> str:
    def comment(text: str) -> str:
        return f"% {' '.join(text.split())}"

    parts: list[str] = []
    for section in sections:
        parts += map(comment, [section.block.title, *section.warnings])
        parts += [table.latex() for table in section.tables.values()]
    parts += [comment(f"Not in the figures: {gap}") for gap in gaps]
    return "\n".join(parts)
