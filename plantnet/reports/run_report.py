"""A run's or an evaluation's report.html, figures and model card."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from plantnet.outputs import Outputs
from plantnet.reports import verdict
from plantnet.reports.adaptation import change_table
from plantnet.reports.card import CARD, model_card
from plantnet.reports.mistakes import BRIEF, FULL, attention_pictures, mistakes_by_cell
from plantnet.reports.pages import fill
from plantnet.reports.plots import FOLDER, render
from plantnet.reports.run_plots import matrix_plot, training_plots, trust_plots
from plantnet.reports.tables import (
    Table,
    class_table,
    confusion_table,
    group_table,
    headline_table,
    most_confused,
)
from plantnet.runs.description import read_description
from plantnet.runs.folder import RunFolder
from plantnet.runs.metrics import EvaluationMetrics, Metrics, RunMetrics
from plantnet.runs.tables import read_history, read_left_out

if TYPE_CHECKING:
    from plantnet.models.calibrated import CalibratedModel

PAGE = "report.html"
MOST_LEFT_OUT = 50


def report_outputs(run: RunFolder, metrics: Metrics, out: Path | None = None) -> Outputs:
    """Where the report goes: into the run's folder, or into `out`."""
    if out and out.resolve() != run.path.resolve():
        return Outputs(out, f"report of {run.path.resolve()}", "--out DIR")
    purpose = "evaluation" if isinstance(metrics, EvaluationMetrics) else "report"
    return Outputs(run.path, purpose, "plantnet report --out DIR", own=True)


def write_run_report(
    run: RunFolder,
    metrics: Metrics,
    predictions: pd.DataFrame | None,
    model: CalibratedModel | None = None,
    *,
    members: Sequence[RunFolder] = (),
    brief: bool = False,
    outputs: Outputs | None = None,
) -> None:
    """`predictions` are of the test split, or of validation for a final fit, each with its `file`.

    `members` are the runs that an evaluation scored. A `brief` report, for a sweep's job, has few
    photos and plots, and no figure files; `plantnet report` completes it.
    """
    outputs = outputs or report_outputs(run, metrics)
    is_run = isinstance(metrics, RunMetrics)
    members = [run] if is_run else members
    scores, adapted = metrics.held_out, verdict.adaptation_of(metrics)
    history = read_history(run) if run.history.exists() else None
    config = run.read_config() if is_run else None
    trust = [] if brief or predictions is None else trust_plots(predictions, scores)
    training = [] if history is None else training_plots(history)
    plots = [*trust, *training, matrix_plot(scores)]
    files = [] if brief else [file for plot in plots for file in plot.files]
    outputs.check([PAGE, CARD, *files])

    cells, attention = [], []
    if predictions is not None:
        cells = mistakes_by_cell(predictions, BRIEF if brief else FULL)
        attention = attention_pictures(predictions, model.network) if model else []
    left_out = [list(row) for row in read_left_out(run).items()]
    page = fill(
        "run.html",
        title=run.path.resolve().name,
        about=_about(metrics, members),
        warnings=verdict.warnings(metrics, with_command=False),
        findings=verdict.findings(metrics),
        step=verdict.next_step(run.path, metrics, config, history),
        split=verdict.scored_photos(metrics),
        change=change_table(adapted) if adapted else None,
        headline=headline_table(metrics),
        per_source=group_table("Source", scores.per_source),
        per_class=class_table(scores.per_class),
        per_group=group_table("Group", scores.per_group),
        classes=len(metrics.classes),
        confusion=most_confused(confusion_table(scores)),
        cells=cells,
        mistakes=round(scores.photos * (1 - scores.accuracy)),
        attention=attention,
        trust=trust,
        training=training,
        drawings=render(plots, None if brief else outputs),
        brief=brief,
        has_card=bool(members),
        left_out=Table(["File", "Why"], left_out[:MOST_LEFT_OUT]),
        left_out_count=len(left_out),
    )
    if members:
        outputs.write(CARD, model_card(members, metrics))
    outputs.write(PAGE, page)
    outputs.remove_others(FOLDER, files)


def _about(metrics: Metrics, members: Sequence[RunFolder]) -> str:
    subject = metrics.subject or metrics.data
    network = ""
    if members:
        description = read_description(members[0])
        network = f"{description.architecture['name']} at {description.preprocessing.size} px"
    if isinstance(metrics, EvaluationMetrics):
        if len(members) > 1:
            network = f"{len(members)} models averaged, each {network}"
        scored = f"{metrics.run} ({network})" if network else metrics.run
        return f"{scored}, evaluated on {subject}."
    assert isinstance(metrics, RunMetrics)
    if metrics.adaptation:
        return f"{network}, on {subject}."
    config = members[0].read_config()
    counts = ", ".join(f"{count:,} {split}" for split, count in vars(metrics.photos).items())
    return (
        f"{network} with scheduler {config['scheduler']['name']}, on {subject}, "
        f"fold {config['fold']} (split: {metrics.split}). Photos: {counts}."
    )
