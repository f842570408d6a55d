"""The run folder: which files it holds, and who may write to it."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from plantnet.console import say
from plantnet.errors import InputError
from plantnet.files import PARTIAL, read_json, write_json, write_text
from plantnet.runs.identity import Identity, describe_difference

FORMAT = 1


class RunFolder:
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
        self.seen = path / "seen.safetensors"
        self.checkpoint = path / "checkpoints" / "last.ckpt"
        self.report = path / "report.html"
        self.metrics = path / "metrics.json"  # written last

    @property
    def finished(self) -> bool:
        return self.metrics.exists()

    @property
    def run_id(self) -> str:
        return read_json(self.identity)["id"]

    def require_finished(self) -> None:
        if self.finished:
            return
        if self.identity.exists():
            raise InputError(f"{self.path} is not finished; run its training command again.")
        raise InputError(f"{self.path} is not a run folder; give one that holds metrics.json.")

    def read_metrics(self) -> dict[str, Any]:
        self.require_finished()
        return read_versioned(self.metrics)

    def read_config(self) -> dict[str, Any]:
        return yaml.safe_load(self.config.read_bytes())

    def write_config(self, config: dict[str, Any]) -> None:
        write_text(self.config, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))

    def read_checkpoint(self) -> dict[str, Any]:
        import torch

        return torch.load(self.checkpoint, map_location="cpu", weights_only=True)

    def check_identity(self, identity: Identity) -> None:
        """Refuses a folder that holds anything but this very run. Writes nothing."""
        if self.identity.exists():
            if change := describe_difference(read_versioned(self.identity)["identity"], identity):
                raise InputError(f"{self.path} holds another run ({change}); choose another out.")
        else:
            require_empty(self.path, "a run")

    @contextmanager
    def claim(self, identity: Identity) -> Iterator[None]:
        """Holds the folder for this process alone."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            say(f"Waiting for another process that is writing to {self.path}.")
            lock.acquire()
        try:
            self.check_identity(identity)
            for left_by_a_kill in self.path.rglob(f".*{PARTIAL}"):
                left_by_a_kill.unlink()
            if not self.identity.exists():
                record = {"format": FORMAT, "id": uuid.uuid4().hex[:12], "identity": identity}
                write_json(self.identity, record)
            yield
        finally:
            lock.release()


def require_empty(path: Path, what: str) -> None:
    if path.exists() and (path.is_file() or any(p.name[0] != "." for p in path.iterdir())):
        raise InputError(f"{path} is not empty and is not {what} folder; choose another one.")


def read_versioned(file: Path) -> dict[str, Any]:
    try:
        record = read_json(file)
        newer = record["format"] > FORMAT
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{file} is missing or damaged; copy the whole folder again.") from None
    if newer:
        raise InputError(f"{file} was written by a newer plantnet; upgrade to open it.")
    return record
