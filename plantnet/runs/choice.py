"""The runs behind a path: one run, or the folds of one method in a sweep."""

from collections import defaultdict
from pathlib import Path

from plantnet.console import pasteable, say
from plantnet.errors import InputError, some
from plantnet.runs.folder import RunFolder
from plantnet.runs.identity import method_of
from plantnet.runs.sweep import SweepFolder


def runs_at(path: Path, method: str | None) -> list[RunFolder]:
    sweep = SweepFolder(path)
    if not sweep.manifest.exists():
        return [RunFolder(path)]
    methods = defaultdict(list)
    for job in sweep.jobs():
        if job.identity:
            methods[method_of(job.name)].append(job)
    chosen = [jobs for name, jobs in methods.items() if method in (None, name, jobs[0].method)]
    if len(chosen) != 1:
        labels = [jobs[0].method for jobs in methods.values()]
        names = labels if len(set(labels)) == len(labels) else list(methods)
        raise InputError(
            f"{path} holds {len(methods)} methods; pick one with --method "
            f"{some(map(pasteable, names), 12)}, or give one job's folder."
        )
    finished = [job.run for job in chosen[0] if job.run.finished]
    if not finished:
        raise InputError(f"No job of that method in {path} is finished; run the sweep again.")
    if unfinished := [job.name for job in chosen[0] if not job.run.finished]:
        say(f"Not finished, so not averaged: {some(unfinished)}")
    return finished
