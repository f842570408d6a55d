"""`plantnet report`."""

from argparse import Namespace
from pathlib import Path

from plantnet.console import results, show_table
from plantnet.reports.tables import breakdown_table, headline_table
from plantnet.runs.folder import RunFolder
from plantnet.runs.metrics import Metrics, RunMetrics
from plantnet.runs.sweep import SweepFolder


def main(arguments: Namespace) -> None:
    sweep = SweepFolder(arguments.folder)
    if sweep.manifest.exists():
        from plantnet.reports.sweep_report import report_sweep

        report_sweep(sweep)
    else:
        show_run(arguments.folder, RunFolder(arguments.folder).read_any_metrics())


def show_run(folder: Path, metrics: Metrics) -> None:
    show_table(*headline_table(metrics))
    if not metrics.test:
        results.print("A final fit also trains on the test photos, so it has no test score.")
    elif isinstance(metrics, RunMetrics) and metrics.split == "groups":
        show_table(*breakdown_table("Group", metrics.test.per_group))
    elif metrics.test.per_source:
        show_table(*breakdown_table("Source", metrics.test.per_source))
    if metrics.synthetic:
        results.print("The leaves are synthetic: these figures say nothing about real plants.")
    results.print(f"Report: {RunFolder(folder).report}")
