"""`model.safetensors` and `model.json`: enough to predict with no data set and no network."""

from importlib.metadata import version
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from plantnet.files import write_bytes
from plantnet.models import backbone, dual_stream  # noqa: F401  # the classes that runs name
from plantnet.models.calibrated import CalibratedModel, CueSource, Elsewhere, Settings
from plantnet.models.classifier import Classifier
from plantnet.models.cues import cue_after
from plantnet.models.discriminant import Head
from plantnet.photos.decode import draft_side
from plantnet.runs.classes import class_named
from plantnet.runs.description import Calibration, Description, Preprocessing, read_description
from plantnet.runs.folder import RunFolder
from plantnet.runs.metrics import RunMetrics
from plantnet.runs.records import damaged, write_record
from plantnet.version import VERSION

LIBRARIES = ("torch", "lightning", "timm", "albumentations", "pillow")


def library_versions() -> dict[str, str]:
    return {"plantnet": VERSION} | {name: version(name) for name in LIBRARIES}


def save_model(run: RunFolder, model: CalibratedModel, metrics: RunMetrics) -> None:
    write_bytes(run.weights, save({k: v.contiguous() for k, v in model.state_dict().items()}))
    description = Description(
        network=type(model.network).__name__,
        architecture=model.network.architecture,
        classes=model.classes,
        synthetic=metrics.synthetic,
        preprocessing=_preprocessing(model.network),
        calibration=Calibration(
            cue_stages=model.cue.stages or (),
            cue_layer=model.cue.layers[0] if model.cue.stages is None else None,
            **model.settings,
        ),
        subject=metrics.subject,
        at_chance=metrics.held_out.at_chance,
    )
    write_record(run.description, description)


def _preprocessing(network: Classifier) -> Preprocessing:
    return Preprocessing(
        size=network.size,
        jpeg_draft=draft_side(network.size),
        resize="upright sRGB, squashed to size x size with Pillow's bicubic filter, no crop",
        mean=[round(value / 255, 6) for value in network.normalize.mean.tolist()],
        std=[round(value / 255, 6) for value in network.normalize.std.tolist()],
    )


def load_model(run: RunFolder) -> CalibratedModel:
    description = read_description(run)
    kind: Any = class_named(description.network, Classifier, run.description)
    classes = description.classes
    arguments = {"num_classes": len(classes), "pretrained": False, **description.architecture}
    with torch.random.fork_rng([]):  # loading must not disturb the caller's random numbers
        network = kind(**arguments)
    try:
        state = load_file(run.weights)
        model = _calibrated(network, classes, state["familiar"], description.calibration)
        if "elsewhere.head.weight" in state:
            head = Head(state["elsewhere.head.weight"], state["elsewhere.head.bias"])
            model.elsewhere = Elsewhere(head)
        model.load_state_dict({"reach": model.reach} | state)  # format 1 has no reach
    except OSError, SafetensorError, KeyError, RuntimeError:
        raise damaged(run.weights) from None
    return model.eval()


def _calibrated(
    network: Classifier, classes: list[str], familiar: torch.Tensor, saved: Calibration
) -> CalibratedModel:
    if saved.cue_layer:
        cue = CueSource((saved.cue_layer,), None)
    else:
        cue = cue_after(network, saved.cue_stages)
    model = CalibratedModel(network, classes, familiar, cue)
    model.settings = Settings(
        temperature=saved.temperature,
        novelty_threshold=saved.novelty_threshold,
        min_confidence=saved.min_confidence,
        views=saved.views,
        validation_novelty=saved.validation_novelty,
    )
    return model
