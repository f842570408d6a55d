"""One run's model, or the average of several, in PyTorch."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from plantnet.models.calibrated import CalibratedModel
from plantnet.models.devices import full_precision
from plantnet.models.fusion import folded
from plantnet.models.heat import expose_last_map, run_with_heat


class Ensemble(nn.Module):
    """Pixels in; probabilities, novelty and `uncertain` out. It takes its members over."""

    def __init__(self, members: Iterable[CalibratedModel]) -> None:
        super().__init__()
        models = list(members)
        for model in models:
            model.network = folded(model.network)
            expose_last_map(model.network)
        self.members: Any = nn.ModuleList(models)
        self.classes = models[0].classes
        self.size = models[0].network.size
        self.min_confidence = models[0].settings["min_confidence"]
        self.eval()

    def forward(self, pixels: Tensor, heat: bool = False) -> tuple[Tensor, ...]:
        """With `heat`, a heat map for each class comes last."""
        outputs = [run_with_heat(m, pixels) if heat else m(pixels) for m in self.members]
        means = [torch.stack(output).mean(0) for output in zip(*outputs, strict=True)]
        probabilities, novelty, *maps = means
        uncertain = (probabilities.amax(1) < self.min_confidence) | (novelty > 1)
        return probabilities, novelty, uncertain, *maps

    @torch.no_grad()
    @full_precision()
    def run(self, pixels: np.ndarray, heat: bool = False) -> list[np.ndarray]:
        outputs = self(torch.from_numpy(pixels).to(self.members[0].familiar.device), heat)
        return [output.cpu().numpy() for output in outputs]
