"""Muon (Jordan et al., 2024), which learns from scratch in far fewer steps than AdamW.

PyTorch's takes no convolutions, and timm's always works in bf16, which many CPUs only emulate.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from timm.optim.muon import zeropower_via_newtonschulz
from torch import Tensor

from plantnet.errors import require_between
from plantnet.models.devices import autocasts_to_bf16

MOMENTUM = 0.9
ITERATIONS = 4
QUINTIC = [(3.4445, -4.775, 2.0315)]
ADAMW_UPDATE_SIZE = 0.2  # root mean square; matching it lets both kinds of weight share a rate


class Muon(torch.optim.AdamW):
    """Matrices take orthogonalised momentum steps. The rest take AdamW's, with no weight decay."""

    def __init__(self, params: Iterable[Tensor], lr: float, weight_decay: float = 0.0) -> None:
        require_between("optimizer.weight_decay", weight_decay, 0, math.inf)
        super().__init__(params, lr, weight_decay=0.0, fused=True)
        self.decay = weight_decay
        self._step_supports_amp_scaling = False  # so that a step with an fp16 overflow is skipped

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for weight in group["params"]:
                # Depthwise and first layers have too few inputs to be treated as matrices.
                if weight.grad is not None and weight.ndim > 1 and weight.shape[1] > 3:
                    self._step_matrix(weight, weight.grad, group["lr"])
                    weight.grad = None  # AdamW then passes it over
        super().step()
        return loss

    def _step_matrix(self, weight: Tensor, gradient: Tensor, lr: float) -> None:
        state = self.state[weight]
        if not state:
            # AdamW expects a step count in every state that it loads.
            state.update(momentum=torch.zeros_like(weight), step=torch.zeros(()))
        state["momentum"].lerp_(gradient, 1 - MOMENTUM)
        update = gradient.lerp(state["momentum"], MOMENTUM).flatten(1)
        dtype = torch.bfloat16 if autocasts_to_bf16(weight.device.type) else torch.float32
        update = zeropower_via_newtonschulz(update, ITERATIONS, QUINTIC, dtype=dtype)
        size = ADAMW_UPDATE_SIZE * math.sqrt(max(update.shape))
        weight.mul_(1 - lr * self.decay).add_(update.reshape(weight.shape), alpha=-lr * size)
