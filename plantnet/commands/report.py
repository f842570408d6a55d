"""`plantnet report`."""

import os
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from plantnet.console import pasteable, results, say, show_table
from plantnet.errors import InputError
from plantnet.files import new_folder, refuse_inside
from plantnet.outputs import Outputs
from plantnet.reports import verdict
from plantnet.reports.adaptation import change_table
from plantnet.reports.tables import group_table, headline_table
from plantnet.runs.folder import RunFolder
from plantnet.runs.metrics import EvaluationMetrics, Metrics, RunMetrics
from plantnet.runs.sweep import SweepFolder
from plantnet.runs.tables import read_predictions
from plantnet.scoring.comparison import Block, sweep_blocks
from plantnet.scoring.methods import Method, Result
from plantnet.scoring.metrics import current_metrics


def main(arguments: Namespace) -> None:
    # Pages and plots are imported where they are drawn, which keeps a plain look at a run quick.
    folders = list({folder.resolve(): folder for folder in arguments.folders}.values())
    out: Path | None = arguments.out or (new_folder("comparison") if len(folders) > 1 else None)
    if out:
        _refuse_among_photos(out, folders)
    if out and len(folders) > 1:
        _compare(folders, out)
    elif (sweep := SweepFolder(folders[0])).manifest.exists():
        from plantnet.reports.sweep_report import report_sweep

        report_sweep(sweep, out)
    else:
        _report_run(RunFolder(folders[0]), out)


def show_run(folder: Path, metrics: Metrics) -> None:
    run = RunFolder(folder)
    if metrics.format > 1:
        _show_figures(metrics)
        results.print(f"Report: {run.report}")
    else:
        _show_figures(current_metrics(run))
        results.print(f"To bring its report up to date: {pasteable('plantnet', 'report', folder)}")


def _show_figures(metrics: Metrics) -> None:
    scores = metrics.held_out
    for warning in verdict.warnings(metrics):
        results.print(warning)
    if adapted := verdict.adaptation_of(metrics):
        show_table(*change_table(adapted))
    show_table(*headline_table(metrics))
    if isinstance(metrics, RunMetrics) and metrics.split == "groups" and metrics.test:
        show_table(*group_table("Group", scores.per_group))
    if scores.per_source:
        show_table(*group_table("Source", scores.per_source))
    for sentence in filter(None, (verdict.answered(scores), verdict.not_tested(scores))):
        results.print(sentence)


def _report_run(run: RunFolder, out: Path | None) -> None:
    """A report is written again only if it is a sweep job's brief one, or of format 1."""
    metrics = current_metrics(run)
    _show_figures(metrics)
    if out or not (run.report.exists() and (run.path / "figures").exists()):
        if not (out or os.access(run.path, os.W_OK)):
            return say(f"{run.path} is read-only; for an up-to-date page, add --out DIR.")
        _rewrite(run, metrics, out)
    results.print(f"Report: {RunFolder(out or run.path).report}")


def _rewrite(run: RunFolder, metrics: Metrics, out: Path | None) -> None:
    from plantnet.reports.run_report import report_outputs, write_run_report
    from plantnet.runs.photos import data_of, with_originals
    from plantnet.runs.saved_model import load_model

    outputs = report_outputs(run, metrics, out)
    members, model = [], None
    if isinstance(metrics, EvaluationMetrics):
        scored = RunFolder(Path(metrics.run))
        is_there = scored.finished and scored.read_any_metrics().classes == metrics.classes
        members = [scored] if is_there else []
    elif run.weights.exists():
        model = load_model(run)
    predictions = read_predictions(run).assign(file=None) if run.predictions.exists() else None
    if predictions is not None and run.config.exists():
        with suppress(InputError):  # a data set of the user's own, whose class is not at hand
            predictions = with_originals(predictions, data_of(run))
    write_run_report(run, metrics, predictions, model, members=members, outputs=outputs)


def _compare(folders: Sequence[Path], out: Path) -> None:
    from plantnet.reports.sweep_report import FILES, report_blocks

    purpose = f"comparison of {sorted(str(folder.resolve()) for folder in folders)}"
    outputs = Outputs(out, purpose, "--out DIR")
    outputs.check(FILES)
    names = _short_names(folders)
    methods, gaps = [], []
    for name, folder in zip(names, folders, strict=True):
        sweep = SweepFolder(folder)
        if sweep.manifest.exists():
            methods += _sweep_methods(name, sweep)
            gaps += [f"{job.name}: {job.problem}" for job in sweep.jobs() if not job.scored]
        else:
            methods.append(Method(name, [_result(RunFolder(folder))]))
    records = [method.results[0].metrics for method in methods]
    subjects = dict.fromkeys(record.subject or record.data for record in records)
    block = Block(", ".join(subjects), methods, swept=False)
    report_blocks(" and ".join(names), [block], gaps, outputs)


def _result(run: RunFolder) -> Result:
    if not run.read_any_metrics().test:
        raise InputError(
            f"{run.path} has no test photos, as it is a final fit or was adapted; evaluate it "
            "on other photos, and compare that evaluation."
        )
    return Result(run, run.read_identity().identity if run.identity.exists() else {})


def _sweep_methods(name: str, sweep: SweepFolder) -> list[Method]:
    blocks = sweep_blocks(sweep.jobs())
    if not blocks:
        raise InputError(f"No job in {sweep.path} has a test score; run the sweep again.")
    methods = []
    for block in blocks:
        for method in block.methods:
            label = f"{block.title}, {method.name}" if len(blocks) > 1 else method.name
            results = [Result(result.run, result.identity) for result in method.results]
            methods.append(Method(f"{name}: {label}", results, method.expected))
    return methods


def _short_names(folders: Sequence[Path]) -> list[str]:
    """As few of each path's last parts as tell them all apart."""
    paths = [folder.resolve().parts for folder in folders]
    count = 1
    while len({parts[-count:] for parts in paths}) < len(paths):
        count += 1
    return ["/".join(parts[-count:]) for parts in paths]


def _refuse_among_photos(out: Path, folders: Sequence[Path]) -> None:
    for folder in folders:
        for config in [folder / "config.yaml", *folder.glob("*/config.yaml")]:
            if not config.exists():
                continue
            roots = RunFolder(config.parent).read_config()["data"].get("root")
            for root in filter(None, roots if isinstance(roots, list) else [roots]):
                refuse_inside(out, Path(root), "--out DIR")
