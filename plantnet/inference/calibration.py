"""Turns a network's scores into probabilities that mean what they say, and flags doubt."""

import math
from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from plantnet.models.classifier import Classifier

# Below this confidence, a photo is doubtful.
MIN_CONFIDENCE = 0.6
# The share of validation photos that the novelty threshold lets through.
FAMILIAR_SHARE = 0.96


class CalibratedModel(nn.Module):
    """Pixels in; probabilities and novelty out. A novelty above 1 is unlike the training photos.

    `familiar` holds unit embeddings of training photos.
    """

    familiar: Tensor

    def __init__(
        self,
        network: Classifier,
        classes: Sequence[str],
        familiar: Tensor,
        temperature: float = 1.0,
        novelty_threshold: float = 1.0,
        min_confidence: float = MIN_CONFIDENCE,
    ) -> None:
        super().__init__()
        self.network = network
        self.classes = list(classes)
        self.register_buffer("familiar", familiar)
        self.settings = {
            "temperature": temperature,
            "novelty_threshold": novelty_threshold,
            "min_confidence": min_confidence,
        }

    @classmethod
    @torch.no_grad()
    def fit(
        cls,
        network: Classifier,
        classes: Sequence[str],
        train: Tensor,
        val: Tensor,
        targets: Tensor,
    ) -> Self:
        """From the embeddings of training and validation photos, and the latter's classes."""
        model = cls(network, classes, functional.normalize(train).half())
        novelty = model.judge(val)[1].cpu()
        model.settings["novelty_threshold"] = max(novelty.quantile(FAMILIAR_SHARE).item(), 1e-6)
        model.settings["temperature"] = _temperature(network.classify(val).cpu(), targets)
        return model.eval()

    def judge(self, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        probabilities = (self.network.classify(embeddings) / self.settings["temperature"]).softmax(
            1
        )
        nearest = (functional.normalize(embeddings) @ self.familiar.float().T).amax(1)
        return probabilities, (1 - nearest) / self.settings["novelty_threshold"]

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        return self.judge(self.network.embed(pixels))


def _temperature(logits: Tensor, targets: Tensor) -> float:
    from scipy.optimize import minimize_scalar

    # As in Platt's scaling: n photos with no mistake do not prove that there will be none.
    smoothing = 1 / (len(targets) + 2)

    def loss(log_temperature: float) -> float:
        scaled = logits.double() / math.exp(log_temperature)
        return functional.cross_entropy(scaled, targets, label_smoothing=smoothing).item()

    return math.exp(minimize_scalar(loss, bounds=(-3, 3), method="bounded").x)
