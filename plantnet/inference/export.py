"""A model as an ONNX file that needs nothing else, checked against PyTorch before it is kept."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from plantnet.inference.graph import checked_graph
from plantnet.inference.rounding import round_weights
from plantnet.inference.runtime import Runtime
from plantnet.models.ensemble import Ensemble
from plantnet.photos.pixels import pixel_store
from plantnet.photos.store import Rows
from plantnet.runs.description import read_description
from plantnet.runs.folder import RunFolder
from plantnet.runs.photos import data_of, stored_split
from plantnet.runs.saved_model import load_model

Checks = dict[str, float | str]
CARD_DIGEST = "model_card_digest"


@dataclass(frozen=True)
class Validation:
    run: RunFolder
    pixels: Rows
    targets: np.ndarray


@dataclass(frozen=True)
class RoundingLoss:
    validation_photos: int
    float_accuracy: float
    int8_accuracy: float
    changed_labels: int


def graph_of(runs: Sequence[RunFolder], for_app: bool) -> tuple[onnx.ModelProto, float]:
    """The graph, and how far it is from PyTorch. Only the app's has heat maps."""
    return checked_graph(Ensemble(map(load_model, runs)), trace=for_app, heat=for_app)


def validation_photos(run: RunFolder, root: Path | None) -> Validation:
    description = read_description(run)
    size = description.preprocessing.size
    photos = stored_split(run, "val", data_of(run, root), size)
    targets = np.array([description.classes.index(label) for label in photos["label"]])
    return Validation(run, pixel_store(size).rows(photos["sha256"]), targets)


def rounding_loss(exact: onnx.ModelProto, validations: Sequence[Validation]) -> RoundingLoss:
    """Each model of a sweep is judged alone: its validation photos have trained the others."""
    before, after = [], []
    for validation in validations:
        proto = onnx.ModelProto()
        proto.CopyFrom(exact if len(validations) == 1 else graph_of([validation.run], True)[0])
        before.append(_labels(proto, validation.pixels))
        round_weights(proto.graph)
        after.append(_labels(proto, validation.pixels))
    targets = np.concatenate([validation.targets for validation in validations])
    exact_labels, rounded_labels = np.concatenate(before), np.concatenate(after)
    return RoundingLoss(
        validation_photos=len(targets),
        float_accuracy=float((exact_labels == targets).mean()),
        int8_accuracy=float((rounded_labels == targets).mean()),
        changed_labels=int((exact_labels != rounded_labels).sum()),
    )


def _labels(proto: onnx.ModelProto, pixels: Rows) -> np.ndarray:
    runtime = Runtime(proto.SerializeToString())
    return np.concatenate([runtime.run(batch)[0].argmax(1) for batch in pixels.batches(16)])


def with_metadata(proto: onnx.ModelProto, runs: Sequence[RunFolder], checks: Checks) -> bytes:
    descriptions = [asdict(read_description(run)) for run in runs]
    metadata = {key: descriptions[0][key] for key in ("classes", "preprocessing", "synthetic")}
    metadata["calibration"] = [description["calibration"] for description in descriptions]
    metadata["checks"] = checks
    onnx.helper.set_model_props(proto, {key: json.dumps(value) for key, value in metadata.items()})
    return proto.SerializeToString()


def checks_in(file: Path) -> Checks | None:
    """None unless the file is an export of ours, to which nobody has added metadata."""
    try:
        proto = onnx.load_from_string(file.read_bytes())
        metadata = {entry.key: json.loads(entry.value) for entry in proto.metadata_props}
    except OSError, ValueError, DecodeError:
        return None
    ours = metadata.keys() == {"classes", "preprocessing", "synthetic", "calibration", "checks"}
    return metadata["checks"] if ours else None
