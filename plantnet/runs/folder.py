"""The run folder: which files it holds, and who may write to it."""

import pickle
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from plantnet.console import say
from plantnet.errors import InputError
from plantnet.files import PARTIAL, write_text
from plantnet.runs.identity import (
    AUGMENT_ORDER,
    Identity,
    Settings,
    as_recorded,
    augment_order,
    deciding,
    describe_difference,
)
from plantnet.runs.metrics import EvaluationMetrics, RunMetrics
from plantnet.runs.records import damaged, read_record, write_record


@dataclass
class IdentityRecord:
    id: str
    identity: Identity
    photos: int | None = None  # the rows of splits.csv, by which a cut-off one is noticed


@dataclass
class _Kind:
    run: str | None = None  # only an evaluation names one


class RunFolder:
    """An evaluation's folder has a few of the same files."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.identity = path / "identity.json"
        self.config = path / "config.yaml"
        self.splits = path / "splits.csv"
        self.left_out = path / "left_out.csv"
        self.history = path / "history.csv"
        self.predictions = path / "predictions.csv"
        self.weights = path / "model.safetensors"
        self.description = path / "model.json"
        self.graph = path / "predictor.onnx"
        self.memory = path / "memory.safetensors"
        self.seen = path / "seen.safetensors"
        self.checkpoint = path / "checkpoints" / "last.ckpt"
        self.report = path / "report.html"
        self.metrics = path / "metrics.json"  # written last

    @property
    def finished(self) -> bool:
        return self.metrics.exists()

    def require_finished(self) -> None:
        if self.finished:
            return
        if self.identity.exists():
            raise InputError(f"{self.path} is not finished; run its training command again.")
        raise InputError(f"{self.path} is not a run folder; give one that holds metrics.json.")

    def read_metrics(self) -> RunMetrics:
        metrics = self.read_any_metrics()
        if isinstance(metrics, EvaluationMetrics):
            raise InputError(f"{self.path} is an evaluation; give its run, {metrics.run}.")
        return metrics

    def read_any_metrics(self) -> RunMetrics | EvaluationMetrics:
        self.require_finished()
        if read_record(self.metrics, _Kind).run:
            return read_record(self.metrics, EvaluationMetrics)
        return read_record(self.metrics, RunMetrics)

    def read_identity(self) -> IdentityRecord:
        record = read_record(self.identity, IdentityRecord)
        record.identity = deciding(record.identity)
        if AUGMENT_ORDER not in record.identity and self.config.exists():  # format 1
            record.identity[AUGMENT_ORDER] = augment_order(self.read_config())
        return record

    def read_config(self) -> Settings:
        try:
            settings = yaml.safe_load(self.config.read_bytes())
        except OSError, yaml.YAMLError:
            raise damaged(self.config) from None
        if not isinstance(settings, dict) or not isinstance(settings.get("data"), dict):
            raise damaged(self.config)
        settings = without_paths(settings)  # format 1 has them
        if "class" not in settings["data"]:  # it is among the last lines
            raise damaged(self.config)
        return settings

    def write_config(self, settings: Settings) -> None:
        write_text(self.config, yaml.safe_dump(settings, sort_keys=False, allow_unicode=True))

    def read_checkpoint(self) -> dict[str, Any]:
        import torch

        try:
            return torch.load(self.checkpoint, map_location="cpu", weights_only=True)
        except OSError, RuntimeError, EOFError, ValueError, pickle.UnpicklingError:
            raise damaged(self.checkpoint, "delete it, and the run starts afresh") from None

    def check_identity(self, identity: Identity, defaults: Identity) -> None:
        """Refuses a folder that holds anything but this very run. Writes nothing."""
        if not self.identity.exists():
            return require_empty(self.path, "a run")
        earlier = self.read_identity().identity
        if change := describe_difference(earlier, as_recorded(identity, earlier, defaults)):
            raise InputError(f"{self.path} holds another run ({change}); choose another out.")

    def write_identity(self, identity: Identity, photos: int) -> None:
        write_record(self.identity, IdentityRecord(uuid.uuid4().hex[:12], identity, photos))

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Holds the folder for this process alone."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            say(f"Waiting for another process that is writing to {self.path}.")
            lock.acquire()
        try:
            for left_by_a_kill in self.path.rglob(f".*{PARTIAL}"):
                left_by_a_kill.unlink()
            yield
        finally:
            lock.release()


def without_paths(settings: Settings) -> Settings:
    """Each `_target_` as a bare `class` name, so that code can move."""
    plain = {}
    for key, value in settings.items():
        if key == "_target_":
            plain["class"] = value.rpartition(".")[2]
        else:
            plain[key] = without_paths(value) if isinstance(value, dict) else value
    return plain


def require_empty(path: Path, what: str = "") -> None:
    """`what` is the kind of folder that would have done too."""
    if path.exists() and (path.is_file() or any(p.name[0] != "." for p in path.iterdir())):
        nor = f" and is not {what} folder" if what else ""
        raise InputError(f"{path} is not empty{nor}; choose another one.")
