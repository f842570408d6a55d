"""Turns a network's scores into probabilities that mean what they say, and flags doubt."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

import torch
from torch import Tensor, nn
from torch.nn import functional

from plantnet.models.classifier import Classifier
from plantnet.models.discriminant import Head

# Below this confidence, a photo is doubtful.
MIN_CONFIDENCE = 0.6
FLIPS = ([2], [1], [1, 2])  # left to right, top to bottom, both
# The head for other settings takes over gradually, within this much of a novelty of 1.
HANDOVER = 0.1


class Readout(NamedTuple):
    """For each photo, the embedding that gives its class, and the cue that gives its novelty."""

    embeddings: Tensor
    cues: Tensor


@dataclass(frozen=True)
class CueSource:
    """The layers whose outputs make the cue. Their names are timm's, so a run saves the stages."""

    layers: tuple[str, ...] = ("body",)
    stages: tuple[int, ...] | None = ()  # empty for the whole body; None if only a name is known


class Settings(TypedDict):
    temperature: float
    novelty_threshold: float
    min_confidence: float
    views: int
    validation_novelty: list[float]


def read_out(network: Classifier, cue: CueSource, views: int, pixels: Tensor) -> Readout:
    """The embedding is the mean over the photo and its first `views - 1` flips."""
    parts, thread = {}, threading.get_ident()

    def keep(layer: nn.Module, __: object, output: Tensor) -> None:
        if threading.get_ident() == thread:  # other threads may be using the network too
            parts[layer] = as_cue(output)

    with ExitStack() as hooks:
        for name in cue.layers:
            hooks.enter_context(network.get_submodule(name).register_forward_hook(keep))
        embeddings = network.embed(pixels)
    for axes in FLIPS[: views - 1]:
        embeddings = embeddings + network.embed(pixels.flip(axes))
    return Readout(embeddings / views, as_cue(torch.cat(list(parts.values()), 1)))


def as_cue(features: Tensor) -> Tensor:
    """A unit vector: a map or a list of tokens is averaged over its positions."""
    if features.ndim == 4 and features.shape[2] == features.shape[3]:
        features = features.mean((2, 3))
    elif features.ndim > 2:
        features = features.flatten(1, -2).mean(1)
    return functional.normalize(features)


class Elsewhere(nn.Module):
    """A second head, for unfamiliar photos and for those on which the `gate` is positive.

    One linear head cannot be at its best in two settings, so each setting gets its own.
    """

    def __init__(self, head: Head, gate: Head | None = None) -> None:
        super().__init__()
        shut = Head(torch.zeros_like(head.weight[:1]), torch.tensor([-100.0]))
        self.head = head.as_layer()
        self.gate = (gate or shut).as_layer()

    def share(self, embeddings: Tensor, novelty: Tensor) -> Tensor:
        """For each photo, how much this head counts, from 0 to 1."""
        unfamiliar = (0.5 + (novelty - 1) / (2 * HANDOVER)).clamp(0, 1)
        gated = self.gate(embeddings[:, : self.gate.in_features]).sigmoid()[:, 0]
        return torch.maximum(unfamiliar, gated)

    def forward(self, embeddings: Tensor) -> Tensor:
        return self.head(embeddings[..., : self.head.in_features])


class CalibratedModel(nn.Module):
    """Pixels in; probabilities and novelty out. A novelty above 1 is unlike the training photos.

    Novelty is the distance to the nearest of the `familiar` cues, which come from training photos.
    Each has a `reach` that its distances are divided by, as some classes and settings vary more
    than others. Cues come from before the last layers where they can, because those learn to make
    any photo look like one of the classes.
    """

    familiar: Tensor
    reach: Tensor

    def __init__(
        self,
        network: Classifier,
        classes: Sequence[str],
        familiar: Tensor,
        cue: CueSource,
        views: int = 1,
    ) -> None:
        super().__init__()
        self.network = network
        self.classes = list(classes)
        self.cue = cue
        self.register_buffer("familiar", familiar)
        self.register_buffer("reach", familiar.new_ones(len(familiar)))
        self.elsewhere: Elsewhere | None = None
        self.settings = Settings(
            temperature=1.0,
            novelty_threshold=1.0,
            min_confidence=MIN_CONFIDENCE,
            views=views,
            validation_novelty=[],
        )

    def read(self, pixels: Tensor) -> Readout:
        return read_out(self.network, self.cue, self.settings["views"], pixels)

    def novelty(self, cues: Tensor) -> Tensor:
        distances = (1 - cues @ self.familiar.T) / self.reach
        return distances.amin(1) / self.settings["novelty_threshold"]

    def home_logits(self, embeddings: Tensor) -> Tensor:
        return self.network.classify(embeddings) / self.settings["temperature"]

    def classifier_for(self, embeddings: Tensor, novelty: Tensor) -> Callable[[Tensor], Tensor]:
        """The linear map that judges each of these photos, from N x M x width to its logits."""
        elsewhere = self.elsewhere
        if elsewhere is None:
            return self.home_logits
        share = elsewhere.share(embeddings, novelty)[:, None, None]
        return lambda rows: (1 - share) * self.home_logits(rows) + share * elsewhere(rows)

    def logits(self, embeddings: Tensor, novelty: Tensor) -> Tensor:
        return self.classifier_for(embeddings, novelty)(embeddings[:, None])[:, 0]

    def judge(self, readout: Readout) -> tuple[Tensor, Tensor]:
        novelty = self.novelty(readout.cues)
        return self.logits(readout.embeddings, novelty).softmax(1), novelty

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        return self.judge(self.read(pixels))
