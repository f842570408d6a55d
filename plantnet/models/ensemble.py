"""One run's model, or the average of several, in PyTorch."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from plantnet.models.calibrated import CalibratedModel
from plantnet.models.fusion import folded


class Ensemble(nn.Module):
    """Pixels in; probabilities, novelty and `uncertain` out. It takes its members over."""

    def __init__(self, members: Iterable[CalibratedModel]) -> None:
        super().__init__()
        models = list(members)
        for model in models:
            model.network = folded(model.network)
        self.members: Any = nn.ModuleList(models)
        self.classes = models[0].classes
        self.size = models[0].network.size
        self.min_confidence = models[0].settings["min_confidence"]
        self.eval()

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        outputs = zip(*(member(pixels) for member in self.members), strict=True)
        probabilities, novelty = (torch.stack(output).mean(0) for output in outputs)
        return probabilities, novelty, (probabilities.amax(1) < self.min_confidence) | (novelty > 1)

    @torch.no_grad()
    def run(self, pixels: np.ndarray) -> list[np.ndarray]:
        outputs = self(torch.from_numpy(pixels).to(self.members[0].familiar.device))
        return [output.cpu().numpy() for output in outputs]
