"""Steps for a lone linear layer, where autograd and the optimiser's checks cost the most."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Adam, AdamW, Optimizer

ADAM_OPTIONS = ("eps", "weight_decay", "amsgrad", "maximize")


class LinearGradients:
    """Sets the layer's gradients to those of a batch's mean cross-entropy, and returns logits."""

    def __init__(self, layer: nn.Linear, label_smoothing: float) -> None:
        self.parameters = layer.weight, layer.bias
        self.weight, self.bias = layer.weight.detach(), layer.bias.detach()[:, None]
        classes = layer.out_features
        certain = torch.eye(classes, device=self.weight.device)
        self.wanted = (1 - label_smoothing) * certain + label_smoothing / classes

    def __call__(self, features: Tensor, targets: Tensor) -> Tensor:
        # A column for each photo, which a CPU multiplies in half the time.
        logits = torch.addmm(self.bias, self.weight, features.T)
        errors = logits.softmax(0).sub_(self.wanted.index_select(1, targets))
        weight, bias = self.parameters
        # With beta=0 this is the product alone, scaled to a mean at no cost.
        weight.grad = torch.addmm(self.weight, errors, features, beta=0, alpha=1 / errors.shape[1])
        bias.grad = errors.mean(1)
        return logits.T


def lean_step(optimizer: Optimizer) -> Callable[[], Any]:
    """`optimizer.step`. Once a fused Adam has its state, it is the kernel behind that."""
    (group,) = optimizer.param_groups
    is_adam = type(optimizer) in (Adam, AdamW) and group["fused"] and not group["amsgrad"]
    if not (is_adam and optimizer.state):
        return optimizer.step
    weights = group["params"]
    means, squares, steps = (
        [optimizer.state[weight][name] for weight in weights]
        for name in ("exp_avg", "exp_avg_sq", "step")
    )
    options = {name: group[name] for name in ADAM_OPTIONS}
    options["beta1"], options["beta2"] = group["betas"]
    kernel = torch._fused_adamw_ if group["decoupled_weight_decay"] else torch._fused_adam_
    values, one = [weight.detach() for weight in weights], torch.ones_like(steps[0])

    def step() -> None:
        for count in steps:
            count.add_(one)
        gradients = [weight.grad for weight in weights]
        kernel(values, gradients, means, squares, [], steps, lr=group["lr"], **options)

    return step
