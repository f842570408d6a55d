"""A sweep's report: in the terminal, and as HTML, CSV, Markdown and LaTeX."""

from collections import defaultdict
from typing import Any

import pandas as pd

from plantnet.console import results, show_table
from plantnet.csvfile import write_csv
from plantnet.files import write_text
from plantnet.reports.pages import write_page
from plantnet.reports.plots import curves
from plantnet.reports.tables import NAMES, Table, confusion_view, escape_markdown, with_interval
from plantnet.runs.sweep import SweepFolder
from plantnet.scoring.comparison import Block

PANELS = {
    "Learning rate at the first step": "lr",
    "Training loss": "train_loss",
    "Training accuracy": "train_accuracy",
    "Validation F1": "val_f1",
    "Validation loss": "val_loss",
    "Validation accuracy": "val_accuracy",
}


def report_sweep(sweep: SweepFolder) -> pd.DataFrame:
    """Writes and shows the report, and returns its main table."""
    jobs = sweep.jobs()
    gaps = [f"{job.name}: {job.problem}" for job in jobs if not job.scored]
    by_data = defaultdict(list)
    for job in jobs:
        by_data[job.block].append(job)
    blocks = [Block(name, own) for name, own in by_data.items() if any(j.scored for j in own)]
    sections = [_section(block) for block in blocks]

    markdown, latex = [], []
    for block, section in zip(blocks, sections, strict=True):
        results.print(f"\n{block.name}: test figures, as mean (95% interval)")
        show_table(*section["scores"])
        show_table(*section["costs"])
        results.print(block.verdict)
        tables = [
            section[key] for key in ("scores", "pairs", "costs", "groups") if section[key].rows
        ]
        markdown += [f"## {escape_markdown(block.name)}\n", escape_markdown(block.verdict) + "\n"]
        markdown += [table.markdown() for table in tables]
        latex += [f"% {' '.join(block.name.split())}", *(table.latex() for table in tables)]
    for gap in gaps:
        results.print(f"Not in the figures: {gap}")
        markdown.append(f"Not in the figures: {escape_markdown(gap)}\n")
        latex.append(f"% Not in the figures: {' '.join(gap.split())}")

    summary = pd.concat([block.summary for block in blocks] or [pd.DataFrame()])
    write_csv(sweep.path / "table.csv", summary)
    write_csv(sweep.path / "pairs.csv", pd.concat([b.pairs for b in blocks] or [pd.DataFrame()]))
    write_text(sweep.path / "table.md", "\n".join(markdown))
    write_text(sweep.path / "table.tex", "\n".join(latex))
    write_page(
        sweep.path / "report.html",
        "sweep.html",
        title=sweep.path.resolve().name,
        synthetic=any(job.value("data.name").startswith("synthetic") for job in jobs),
        gaps=gaps,
        sections=sections,
    )
    results.print(f"\nReport: {sweep.path / 'report.html'} (also table.csv, table.md, table.tex)")
    return summary


def _section(block: Block) -> dict[str, Any]:
    summary = block.summary.to_dict("records")
    histories = {method: block.mean_history(method) for method in block.folds}
    confusions = {method: block.pooled_confusion(method) for method in block.folds}

    def interval(row: Any, key: str, digits: int = 3) -> str:
        return with_interval(row[key], row[f"{key}_low"], row[f"{key}_high"], digits)

    scores = [
        [row["method"], f"{row['runs']}/{row['runs_expected']}", *(interval(row, k) for k in NAMES)]
        for row in summary
    ]
    costs = [
        [
            row["method"],
            f"{row['val_f1']:.3f}",
            interval(row, "epochs_to_common", 1),
            f"{row['mean_lr']:.2g}",
            f"{row['parameters']:,.0f}",
            f"{row['train_s']:.1f}",
        ]
        for row in summary
    ]
    common = f"Epochs to val F1 {block.runs['common_score'].mean():.3f}"
    pairs = [
        [
            *(row["better"], row["worse"], str(row["folds"])),
            with_interval(row["f1_difference"], row["low"], row["high"]),
            f"{row['p_holm']:.3f}",
        ]
        for row in block.pairs.to_dict("records")
    ]
    groups = [
        [row["method"], row["group"], f"{row['photos']:.0f}", *(f"{row[k]:.3f}" for k in NAMES)]
        for row in block.per_group().to_dict("records")
    ]
    return {
        "block": block,
        "scores": Table(["Method", "Runs", *NAMES.values()], scores),
        "costs": Table(["Method", "Val F1", common, "Mean rate", "Parameters", "Seconds"], costs),
        "pairs": Table(["Ahead", "Behind", "Folds", "Difference in F1", "Corrected p"], pairs),
        "groups": Table(["Method", "Group", "Photos", *NAMES.values()], groups),
        "curves": curves(
            {title: {m: h[key] for m, h in histories.items()} for title, key in PANELS.items()}
        ),
        "confusions": {
            method: confusion_view(list(matrix.index), matrix.values.tolist())
            for method, matrix in confusions.items()
        },
    }
