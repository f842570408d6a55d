"""`model.json`: what a model is, and how photos are prepared for it. It needs no torch."""

from dataclasses import dataclass, field
from typing import Any

from plantnet.runs.folder import RunFolder
from plantnet.runs.records import read_record

Argument = str | int | float | bool | list[Any] | dict[str, Any] | None


@dataclass(kw_only=True)
class Preprocessing:
    size: int
    jpeg_draft: int
    resize: str
    mean: list[float]
    std: list[float]


@dataclass(kw_only=True)
class Calibration:
    cue_stages: tuple[int, ...] = ()  # whose outputs give novelty; none for the embedding itself
    cue_layer: str | None = None  # format 1 has the name of a layer instead
    temperature: float
    novelty_threshold: float
    min_confidence: float
    views: int = 1
    validation_novelty: list[float] = field(default_factory=list)  # format 1 has none


@dataclass(kw_only=True)
class Description:
    network: str  # the bare name of a `Classifier` subclass
    architecture: dict[str, Argument]  # its arguments
    classes: list[str]
    synthetic: bool
    preprocessing: Preprocessing
    calibration: Calibration
    subject: str = ""  # the training photos, by their folder's or data set's name
    at_chance: bool = False


def read_description(run: RunFolder) -> Description:
    """The model's two files are enough, without the rest of their run."""
    if not run.description.exists():
        run.require_finished()
    return read_record(run.description, Description, _from_format_1)


def _from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {"network": fields["class"].rpartition(":")[2]}
