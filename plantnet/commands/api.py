"""The commands as Python functions, for scripts and notebooks."""

import os
from collections.abc import Mapping
from pathlib import Path

from plantnet.commands.adapt import adapt_into
from plantnet.commands.audit import audit_into
from plantnet.commands.composing import composed
from plantnet.commands.evaluating import evaluate_into
from plantnet.commands.jobs import make_job
from plantnet.commands.overrides import resolved
from plantnet.commands.results import AuditResult, EvaluationResult, RunResult
from plantnet.commands.state import state_kept
from plantnet.files import new_folder
from plantnet.training import run as training

Place = str | os.PathLike[str]
Places = Place | list[Place] | tuple[Place, ...]


def train(
    photos: Places | None = None,
    *,
    labels: Place | None = None,
    out: Place | None = None,
    epochs: int | None = None,
    **settings: object,
) -> RunResult:
    """Trains, resumes or skips one run, as `plantnet train` does.

    `photos` stands for `data=folder data.root=PHOTOS`. Any other key of the command is a keyword,
    with `__` for its dots: `experiment="field"`, `fold=1`, `model__size=128`.
    """
    folder = _folder(out, "run")
    named = _photo_settings(photos, labels) | {"trainer.max_epochs": epochs, "out": folder}
    with state_kept():
        config = composed("train", named, settings)
        return RunResult(folder, training.train(make_job(resolved(config)), folder))


def evaluate(
    run: Place,
    photos: Places | None = None,
    *,
    labels: Place | None = None,
    out: Place | None = None,
    **settings: object,
) -> EvaluationResult:
    """Scores a run on other labelled `photos`, or else on its own test split again."""
    folder = _folder(out, "evaluation")
    named = _photo_settings(photos, labels) | {"run": run}
    with state_kept():
        return EvaluationResult(
            folder, evaluate_into(folder, composed("evaluate", named, settings))
        )


def audit(
    photos: Places,
    *,
    labels: Place | None = None,
    out: Place | None = None,
    columns: Mapping[str, str] | None = None,
    class_folders: str | None = None,
    rename: Place | None = None,
    bursts: bool = True,
) -> AuditResult:
    """Looks for copies, leaks, shortcuts and wrong labels, as `plantnet audit` does."""
    folder = _folder(out, "audit")
    roots = photos if isinstance(photos, list | tuple) else [photos]
    with state_kept():
        findings = audit_into(
            folder,
            [Path(root).expanduser() for root in roots],
            _file(labels),
            columns,
            class_folders,
            _file(rename),
            bursts,
        )
    return AuditResult(folder, findings)


def adapt(
    run: Place,
    photos: Place,
    *,
    labels: Place | None = None,
    out: Place | None = None,
    columns: Mapping[str, str] | None = None,
    class_folders: str | None = None,
    device: str | None = None,
) -> RunResult:
    """Makes a new run from an old one and the labelled `photos`, as `plantnet adapt` does."""
    folder = _folder(out, "run")
    old, farm = Path(run).expanduser(), Path(photos).expanduser()
    with state_kept():
        metrics = adapt_into(folder, old, farm, _file(labels), columns, class_folders, device)
    return RunResult(folder, metrics)


def _file(place: Place | None) -> Path | None:
    return Path(place).expanduser() if place else None


def _folder(out: Place | None, kind: str) -> Path:
    return Path(out or new_folder(kind)).expanduser().absolute()


def _photo_settings(photos: Places | None, labels: Place | None) -> dict[str, object]:
    return {"data": "folder" if photos else None, "data.root": photos, "data.labels": labels}
