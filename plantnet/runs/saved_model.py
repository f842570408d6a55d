"""`model.safetensors` and `model.json`: enough to predict with no data set and no network."""

import pkgutil
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from plantnet.errors import InputError
from plantnet.files import write_bytes, write_json
from plantnet.models.calibrated import CalibratedModel
from plantnet.models.classifier import Classifier
from plantnet.photos.decode import draft_side
from plantnet.runs.folder import FORMAT, RunFolder, read_versioned


def save_model(run: RunFolder, model: CalibratedModel, synthetic: bool) -> None:
    write_bytes(run.weights, save({k: v.contiguous() for k, v in model.state_dict().items()}))
    network = model.network
    description = {
        "format": FORMAT,
        "class": f"{type(network).__module__}:{type(network).__name__}",
        "architecture": network.architecture,
        "classes": model.classes,
        "synthetic": synthetic,
        "preprocessing": _preprocessing(network),
        "calibration": model.settings,
    }
    write_json(run.description, description)


def _preprocessing(network: Classifier) -> dict[str, Any]:
    return {
        "size": network.size,
        "jpeg_draft": draft_side(network.size),
        "resize": "upright sRGB, squashed to size x size with Pillow's bicubic filter, no crop",
        "mean": [round(value / 255, 6) for value in network.normalize.mean.tolist()],
        "std": [round(value / 255, 6) for value in network.normalize.std.tolist()],
    }


def load_model(run: RunFolder) -> CalibratedModel:
    run.require_finished()
    description = read_versioned(run.description)
    kind = pkgutil.resolve_name(description["class"])
    if not (isinstance(kind, type) and issubclass(kind, Classifier)):
        raise InputError(f"{run.description} names no plantnet model; copy the run again.")
    classes = description["classes"]
    try:
        state = load_file(run.weights)
    except (OSError, SafetensorError):
        raise InputError(f"{run.weights} is missing or damaged; copy the run again.") from None
    arguments = {"num_classes": len(classes), "pretrained": False, **description["architecture"]}
    with torch.random.fork_rng([]):  # loading must not disturb the caller's random numbers
        network = kind(**arguments)
    model = CalibratedModel(network, classes, state["familiar"], **description["calibration"])
    model.load_state_dict(state)
    return model.eval()
