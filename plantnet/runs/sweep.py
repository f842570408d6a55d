"""The sweep folder: a run folder for each job, and the list of the jobs that it expects."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from plantnet.runs.folder import RunFolder, require_empty
from plantnet.runs.identity import (
    AUGMENT_ORDER,
    NOT_IDENTITY,
    REPEATS,
    Identity,
    as_recorded,
    deciding,
    differing_keys,
    method_name,
    method_of,
    under,
)
from plantnet.runs.metrics import RunMetrics
from plantnet.runs.records import read_record, write_record

# Keys that decide which photos are tested. Only jobs that agree on them can be paired.
TEST_SET_KEYS = (
    *("data", "data.name", "data.class", "data.content", "data.root", "data.labels", "data.split"),
    *("data.folds", "data.splits_from", "data.grouping", "data.limit", "data.per_class"),
)
# With those, these decide the whole split.
FOLD_KEYS = ("fold", "data.val_fraction", "data.final")


@dataclass
class SweepEntry:
    identity: Identity  # empty if the job failed before its photos were listed
    settings: dict[str, str]  # its overrides, and its choice in each config group
    overridden: list[str]
    error: str | None = None


@dataclass
class _Manifest:
    id: str
    jobs: dict[str, SweepEntry]


@dataclass(kw_only=True)
class SweepJob(SweepEntry):
    run: RunFolder
    block: str = ""
    method: str = ""

    @property
    def name(self) -> str:
        return self.run.path.name

    @cached_property
    def metrics(self) -> RunMetrics:
        return self.run.read_metrics()

    @property
    def scored(self) -> bool:
        return self.run.finished and self.metrics.test is not None

    @property
    def problem(self) -> str:
        if self.run.finished:
            return "a final fit, with no test score"
        return f"failed: {self.error}" if self.error else "not finished"

    def value(self, key: str) -> str:
        return str(self.identity.get(key, self.settings.get(key, "default")))

    def splits_like(self, identity: Identity) -> bool:
        return _agree(self.identity, identity, TEST_SET_KEYS + FOLD_KEYS)


class SweepFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = path / "sweep.json"

    @property
    def sweep_id(self) -> str:
        return self._read().id

    def expect(self, jobs: Mapping[str, SweepEntry]) -> None:
        """Adds jobs to the list. Earlier ones stay, unless they never got as far as an identity."""
        if not self.manifest.exists():
            require_empty(self.path, "a sweep")
        with self._editing() as manifest:
            earlier = {name: entry for name, entry in manifest.jobs.items() if entry.identity}
            manifest.jobs = earlier | dict(jobs)

    def record_errors(self, errors: Mapping[str, str]) -> None:
        with self._editing() as manifest:
            for name, entry in manifest.jobs.items():
                entry.error = errors.get(name, entry.error)

    def methods(self) -> dict[str, Identity]:
        """The identity of one job of each method, by the method's name."""
        entries = self._read().jobs.items()
        return {method_of(name): entry.identity for name, entry in entries if entry.identity}

    def begun_like(self, identity: Identity) -> SweepJob | None:
        """A job that has saved a split of the same photos; if there is one, of the same fold."""
        begun = [
            job
            for job in self._unnamed_jobs()
            if _agree(job.identity, identity, TEST_SET_KEYS) and job.run.splits.exists()
        ]
        same_split = [job for job in begun if job.splits_like(identity)]
        return next(iter(same_split or begun), None)

    def jobs(self) -> list[SweepJob]:
        """Each job, with `block` and `method` named by whichever keys varied."""
        jobs = self._unnamed_jobs()
        planned = [job for job in jobs if job.identity]
        _unify_paths(planned)
        keys = _varied_keys(planned)
        for job in planned:
            block_keys = [key for key in keys if key in TEST_SET_KEYS and key != "data"]
            job.block = ", ".join([job.value("data.name"), *_labels(job, block_keys)])
            job.method = ", ".join(_labels(job, [key for key in keys if key not in TEST_SET_KEYS]))
            job.method = job.method or f"{job.value('model')}, {job.value('scheduler')}"
        return jobs

    def _unnamed_jobs(self) -> list[SweepJob]:
        entries = self._read().jobs.items()
        return [SweepJob(**vars(entry), run=RunFolder(self.path / name)) for name, entry in entries]

    def _read(self) -> _Manifest:
        if not self.manifest.exists():
            return _Manifest(uuid.uuid4().hex[:12], {})
        manifest = read_record(self.manifest, _Manifest)
        for entry in manifest.jobs.values():
            entry.identity = deciding(entry.identity)
        self._add_augment_orders(manifest.jobs)
        return manifest

    def _add_augment_orders(self, entries: dict[str, SweepEntry]) -> None:
        """Format 1 lacks that key, which any begun job of the method can supply."""
        lacking = [n for n, e in entries.items() if e.identity and AUGMENT_ORDER not in e.identity]
        runs = {name: RunFolder(self.path / name) for name in lacking}
        begun = {method_of(name): run for name, run in runs.items() if run.config.exists()}
        orders = {name: run.read_identity().identity[AUGMENT_ORDER] for name, run in begun.items()}
        for name in lacking:
            if method_of(name) in orders:
                entries[name].identity[AUGMENT_ORDER] = orders[method_of(name)]

    @contextmanager
    def _editing(self) -> Iterator[_Manifest]:
        self.path.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path / ".lock"):
            manifest = self._read()
            yield manifest
            write_record(self.manifest, manifest)


def join_method(
    identity: Identity, defaults: Identity, methods: Mapping[str, Identity]
) -> tuple[str, Identity]:
    """A job's method and identity, as a sweep that may predate some of its keys has them."""
    for name, earlier in methods.items():
        recorded = as_recorded(identity, earlier, defaults)
        if set(differing_keys(earlier, recorded)) <= set(REPEATS):
            return name, recorded
    return method_name(identity), identity


def _agree(first: Identity, second: Identity, keys: tuple[str, ...]) -> bool:
    return all(first.get(key) == second.get(key) for key in keys)


def _labels(job: SweepJob, keys: list[str]) -> list[str]:
    return [job.value(k) if k in ("scheduler", "model") else f"{k}={job.value(k)}" for k in keys]


def _unify_paths(jobs: list[SweepJob]) -> None:
    """The same photos at a new path are the same data set."""
    first: dict[str, SweepJob] = {}
    for job in jobs:
        original = first.setdefault(job.value("data.content"), job)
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
