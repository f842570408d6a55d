"""Turns a network's scores into probabilities that mean what they say, and flags doubt."""

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

from torch import Tensor, nn
from torch.nn import functional

from plantnet.models.classifier import Classifier

# Below this confidence, a photo is doubtful.
MIN_CONFIDENCE = 0.6
FLIPS = ([2], [1], [1, 2])  # left to right, top to bottom, both


class Readout(NamedTuple):
    """For each photo, the embedding that gives its class, and the cue that gives its novelty."""

    embeddings: Tensor
    cues: Tensor


def read_out(network: Classifier, cue_layer: str, views: int, pixels: Tensor) -> Readout:
    """The embedding is the mean over the photo and its first `views - 1` flips."""
    cues, thread = [], threading.get_ident()

    def keep(_: nn.Module, __: object, output: Tensor) -> None:
        if threading.get_ident() == thread:  # other threads may be using the network too
            cues.append(as_cue(output))

    with network.get_submodule(cue_layer).register_forward_hook(keep):
        embeddings = network.embed(pixels)
    for axes in FLIPS[: views - 1]:
        embeddings = embeddings + network.embed(pixels.flip(axes))
    return Readout(embeddings / views, cues[-1])


def as_cue(features: Tensor) -> Tensor:
    """A unit vector: a map or a list of tokens is averaged over its positions."""
    if features.ndim == 4 and features.shape[2] == features.shape[3]:
        features = features.mean((2, 3))
    elif features.ndim > 2:
        features = features.flatten(1, -2).mean(1)
    return functional.normalize(features)


class CalibratedModel(nn.Module):
    """Pixels in; probabilities and novelty out. A novelty above 1 is unlike the training photos.

    Novelty is the distance to the nearest of the `familiar` cues, which come from training photos.
    Cues are taken from the last frozen layer where there is one, because trained layers learn to
    make any photo look like one of the classes.
    """

    familiar: Tensor

    def __init__(
        self,
        network: Classifier,
        classes: Sequence[str],
        familiar: Tensor,
        cue_layer: str,
        temperature: float = 1.0,
        novelty_threshold: float = 1.0,
        min_confidence: float = MIN_CONFIDENCE,
        views: int = 1,
        validation_novelty: Sequence[float] = (),
    ) -> None:
        super().__init__()
        self.network = network
        self.classes = list(classes)
        self.register_buffer("familiar", familiar)
        self.settings: dict[str, Any] = {
            "cue_layer": cue_layer,
            "temperature": temperature,
            "novelty_threshold": novelty_threshold,
            "min_confidence": min_confidence,
            "views": views,
            "validation_novelty": list(validation_novelty),
        }

    def read(self, pixels: Tensor) -> Readout:
        return read_out(self.network, self.settings["cue_layer"], self.settings["views"], pixels)

    def distances(self, cues: Tensor) -> Tensor:
        return 1 - (cues @ self.familiar.T).amax(1)

    def judge(self, readout: Readout) -> tuple[Tensor, Tensor]:
        logits = self.network.classify(readout.embeddings) / self.settings["temperature"]
        return logits.softmax(1), self.distances(readout.cues) / self.settings["novelty_threshold"]

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        return self.judge(self.read(pixels))
