"""`train -m`: plans the jobs, launches those not yet finished, and reports."""

import gc
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.utils import JobReturn, JobStatus
from omegaconf import DictConfig

from plantnet.commands.jobs import factory, make_job
from plantnet.commands.overrides import quoted_text, resolved
from plantnet.console import pasteable, say, track
from plantnet.errors import InputError
from plantnet.photos.sources import Listing
from plantnet.reports.sweep_report import report_sweep, sweep_outputs
from plantnet.runs.folder import RunFolder
from plantnet.runs.identity import job_name
from plantnet.runs.sweep import SweepEntry, SweepFolder, join_method


def run_sweep(sweeper: Any, jobs: Sequence[Sequence[str]]) -> None:
    """`jobs` holds each job's overrides."""
    config: DictConfig = sweeper.config
    sweep = SweepFolder(Path(config.out).expanduser())
    entries, overrides_of = _plan(sweeper, jobs, sweep)
    errors = {name: entry.error for name, entry in entries.items() if entry.error}
    if not overrides_of:
        raise InputError(next(iter(errors.values())))
    sweep.expect(entries)
    sweep_outputs(sweep)  # refuses an edited table now, not after the training
    pending = [name for name in overrides_of if not RunFolder(sweep.path / name).finished]
    say(f"{len(pending)} of {len(entries)} jobs to run in {sweep.path}.")
    if pending:
        errors |= _launch(sweeper, {name: overrides_of[name] for name in pending}, sweep)
    sweep.record_errors(errors)

    summary = report_sweep(sweep)
    logger = resolved(sweeper.hydra_context.config_loader.load_sweep_config(config, list(jobs[0])))
    tracker = factory(logger["logger"])()
    with tracker.run(sweep.path, sweep.sweep_id, None, {"jobs": len(entries)}):
        tracker.log_table("table", summary)
    if errors:
        raise InputError(
            f"{len(errors)} of {len(entries)} jobs failed, as listed above; "
            f"fix the cause and run the command again with {pasteable(f'out={sweep.path}')}."
        )


def _plan(
    sweeper: Any, jobs: Sequence[Sequence[str]], sweep: SweepFolder
) -> tuple[dict[str, SweepEntry], dict[str, list[str]]]:
    """Each job's entry in the sweep's list, and the overrides of those that can start."""
    entries: dict[str, SweepEntry] = {}
    overrides_of = {}
    listings: dict[str, Listing] = {}
    methods = sweep.methods()
    parser = OverridesParser.create()
    for overrides in track(jobs, "Planning", len(jobs)):
        config = sweeper.hydra_context.config_loader.load_sweep_config(
            sweeper.config, list(overrides)
        )
        given = {o.key_or_group: str(o.value()) for o in parser.parse_overrides(list(overrides))}
        given.pop("out")
        choices = {k: str(v) for k, v in config.hydra.runtime.choices.items() if "/" not in k}
        entry = SweepEntry({}, choices | given, list(given))
        try:
            job = make_job(resolved(config), listings)
        except InputError as error:
            entry.error = str(error)
            entries[" ".join(f"{key}={value}" for key, value in given.items())] = entry
            continue
        job.data.refuse_inside(sweep.path)
        method, entry.identity = join_method(job.identity, job.defaults, methods)
        name = job_name(method, entry.identity)
        entries[name] = entry
        overrides_of[name] = [override for override in overrides if not override.startswith("out=")]
    return entries, overrides_of


def _launch(sweeper: Any, jobs: dict[str, list[str]], sweep: SweepFolder) -> dict[str, str]:
    """Returns why each failed job failed."""
    launches = [[*jobs[name], f"out={quoted_text(str(sweep.path / name))}"] for name in jobs]
    gc.freeze()  # the collection after each job then skips the libraries' million objects
    try:
        outcomes = _outcomes(sweeper.launcher, launches, sweep)
    finally:
        gc.unfreeze()
    return {
        name: _reason(outcome)
        for name, outcome in zip(jobs, outcomes, strict=True)
        if not RunFolder(sweep.path / name).finished
    }


def _outcomes(
    launcher: Any, launches: list[list[str]], sweep: SweepFolder
) -> Sequence[JobReturn | str]:
    if "submitit_folder" in getattr(launcher, "params", {}):
        from plantnet.commands import cluster  # needs the slurm extra

        return cluster.launch(launcher, launches, sweep.path / ".submitit")
    try:
        return launcher.launch(launches, initial_job_idx=0)
    except RuntimeError as error:  # a worker was killed, and joblib then stops the others
        return [" ".join(str(error).split())[:200]] * len(launches)


def _reason(outcome: JobReturn | str) -> str:
    if isinstance(outcome, str):
        return outcome
    return str(outcome.return_value) if outcome.status == JobStatus.COMPLETED else "could not start"
