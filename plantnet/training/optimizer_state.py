"""What torch's fused optimisers take for granted about their state."""

import torch
from torch.optim import SGD, Optimizer


def start_momentum(optimizer: Optimizer) -> None:
    """Fused SGD leaves it uninitialised if its first step overflows, as is usual in fp16."""
    if not isinstance(optimizer, SGD):
        return
    for group in optimizer.param_groups:
        for weight in group["params"] if group["momentum"] else ():
            optimizer.state[weight].setdefault("momentum_buffer", torch.zeros_like(weight))


def match_layouts(optimizer: Optimizer) -> None:
    """A run may resume on a device that lays its weights out in another order."""
    for weight, state in optimizer.state.items():
        for name, value in state.items():
            if torch.is_tensor(value) and weight.ndim == 4 and value.shape == weight.shape:
                state[name] = torch.empty_like(weight).copy_(value)
