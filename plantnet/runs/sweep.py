"""The sweep folder: a run folder for each job, and the list of the jobs that it expects."""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock

from plantnet.files import write_json
from plantnet.runs.folder import FORMAT, RunFolder, read_versioned, require_empty
from plantnet.runs.identity import NOT_IDENTITY, REPEATS, Identity, differing_keys, under

# Keys that decide which photos are tested. Only jobs that agree on them can be paired.
TEST_SET_KEYS = (
    *("data", "data.name", "data.class", "data.content", "data.root", "data.labels", "data.split"),
    *("data.folds", "data.splits_from", "data.grouping", "data.limit", "data.per_class"),
)


@dataclass
class SweepJob:
    run: RunFolder
    identity: Identity  # empty if the job failed before its photos were listed
    settings: dict[str, str]  # its overrides, and its choice in each config group
    overridden: list[str]
    error: str | None
    block: str = ""
    method: str = ""

    @property
    def name(self) -> str:
        return self.run.path.name

    @cached_property
    def metrics(self) -> dict[str, Any]:
        return self.run.read_metrics() if self.run.finished else {}

    @property
    def scored(self) -> bool:
        return bool(self.metrics.get("test"))

    @property
    def problem(self) -> str:
        if self.run.finished:
            return "a final fit, with no test score"
        return f"failed: {self.error}" if self.error else "not finished"

    def value(self, key: str) -> str:
        return str(self.identity.get(key, self.settings.get(key, "default")))


class SweepFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = path / "sweep.json"

    @property
    def sweep_id(self) -> str:
        return read_versioned(self.manifest)["id"]

    def expect(self, jobs: Mapping[str, dict[str, Any]]) -> None:
        """Adds jobs to the list. Earlier ones stay, unless they never got as far as an identity."""
        if not self.manifest.exists():
            require_empty(self.path, "a sweep")
        self._update(lambda old: {n: j for n, j in old.items() if j["identity"]} | dict(jobs))

    def record_errors(self, errors: Mapping[str, str]) -> None:
        self._update(
            lambda old: {n: j | {"error": errors.get(n, j["error"])} for n, j in old.items()}
        )

    def jobs(self) -> list[SweepJob]:
        """Each job, with `block` and `method` named by whichever keys varied."""
        entries = read_versioned(self.manifest)["jobs"]
        jobs = [SweepJob(RunFolder(self.path / name), **entry) for name, entry in entries.items()]
        planned = [job for job in jobs if job.identity]
        _unify_paths(planned)
        keys = _varied_keys(planned)
        for job in planned:
            block_keys = [key for key in keys if key in TEST_SET_KEYS and key != "data"]
            job.block = ", ".join([job.value("data.name"), *_labels(job, block_keys)])
            job.method = ", ".join(_labels(job, [key for key in keys if key not in TEST_SET_KEYS]))
            job.method = job.method or f"{job.value('model')}, {job.value('scheduler')}"
        return jobs

    def _update(self, change: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path / ".lock"):
            record: dict[str, Any] = {"format": FORMAT, "id": uuid.uuid4().hex[:12], "jobs": {}}
            if self.manifest.exists():
                record = read_versioned(self.manifest)
            write_json(self.manifest, record | {"jobs": change(record["jobs"])})


def _labels(job: SweepJob, keys: list[str]) -> list[str]:
    return [job.value(k) if k in ("scheduler", "model") else f"{k}={job.value(k)}" for k in keys]


def _unify_paths(jobs: list[SweepJob]) -> None:
    """The same photos at a new path are the same data set."""
    first: dict[str, SweepJob] = {}
    for job in jobs:
        original = first.setdefault(job.identity["data.content"], job)
        job.settings |= {key: original.value(key) for key in ("data.root", "data.labels")}


def _varied_keys(jobs: list[SweepJob]) -> list[str]:
    """The overridden keys that tell jobs apart, then any others that it takes to do so."""
    overridden = dict.fromkeys(key for job in jobs for key in job.overridden)
    keys = ["data"]
    for key in sorted(overridden, key=lambda key: "." in key):
        matters = key in TEST_SET_KEYS or not under(key, NOT_IDENTITY + REPEATS)
        # A key that follows from earlier ones, such as each policy's own rate, adds nothing.
        if matters and len(_cells(jobs, [*keys, key])) > len(_cells(jobs, keys)):
            keys.append(key)
    for first, *others in _cells(jobs, keys):
        for job in others:
            different = differing_keys(first.identity, job.identity)
            keys += [key for key in different if key not in (*keys, *REPEATS)]
    return keys


def _cells(jobs: list[SweepJob], keys: list[str]) -> list[list[SweepJob]]:
    cells: dict[tuple[str, ...], list[SweepJob]] = {}
    for job in jobs:
        cells.setdefault(tuple(map(job.value, keys)), []).append(job)
    return list(cells.values())
