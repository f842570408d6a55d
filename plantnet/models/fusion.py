"""Copies of a classifier that only predict, with neighbouring layers merged to save passes."""

import copy
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from plantnet.models.classifier import Classifier, trainability
from plantnet.models.cpu.layers import Depthwise, Pointwise
from plantnet.models.devices import autocasts_to_bf16, has_native_bf16

# oneDNN's name and arguments for each activation that it can apply within a convolution.
ACTIVATIONS: dict[type, tuple[str, list[float]]] = {
    nn.Identity: ("none", []),
    nn.ReLU: ("relu", []),
    nn.ReLU6: ("hardtanh", [0.0, 6.0]),
    nn.SiLU: ("swish", []),
    nn.Hardswish: ("hardswish", []),
}
PACKINGS = 3  # the best layout depends on the input's shape, of which an epoch has a few


class FusedConv(nn.Module):
    """A convolution and its activation, which in bf16 on a CPU are one kernel."""

    def __init__(self, conv: nn.Conv2d, activation: nn.Module) -> None:
        super().__init__()
        self.conv = conv
        self.activation = activation
        self._packed: dict[torch.Size, tuple[Tensor, Tensor]] = {}

    def forward(self, x: Tensor) -> Tensor:
        if not (x.is_cpu and autocasts_to_bf16("cpu") and has_native_bf16()):
            return self.activation(self.conv(x))
        conv: Any = self.conv
        layout = (conv.padding, conv.stride, conv.dilation, conv.groups)
        if x.shape not in self._packed:
            if len(self._packed) == PACKINGS:
                del self._packed[next(iter(self._packed))]
            pack = torch.ops.mkldnn._reorder_convolution_weight
            weight = pack(conv.weight.bfloat16(), *layout, x.shape)
            self._packed[x.shape] = weight, conv.bias.bfloat16()
        activation = ACTIVATIONS[type(self.activation)]
        return torch.ops.mkldnn._convolution_pointwise(
            x.bfloat16(), *self._packed[x.shape], *layout, *activation, ""
        )


@torch.no_grad()
def folded(network: Classifier, with_activations: bool = False) -> Classifier:
    """A copy with each batch norm folded into the convolution before it.

    `with_activations` merges those in too, for a frozen trunk in training; it has no gradient.
    """
    fast = copy.deepcopy(network).eval()
    shape = (1, network.size, network.size, 3)
    probe = torch.randint(256, shape, generator=torch.Generator().manual_seed(0))
    probe = probe.to(network.head.weight.device)
    expected = fast.embed(probe)
    for parent, conv_name, norm_name in list(_foldable(fast)):
        conv, norm = getattr(parent, conv_name), getattr(parent, norm_name)
        merged: Any = nn.utils.fuse_conv_bn_eval(conv, norm)
        merged.requires_grad_(conv.weight.requires_grad)
        activation = getattr(norm, "act", nn.Identity())
        if with_activations and _is_plain(conv) and type(activation) in ACTIVATIONS:
            merged, activation = FusedConv(merged, activation), nn.Identity()
        setattr(parent, conv_name, merged)
        setattr(parent, norm_name, activation)
    # Neighbours in a module's definition need not be neighbours in its forward pass.
    same = (expected - fast.embed(probe)).norm() <= 0.005 * expected.norm()
    return fast if same else copy.deepcopy(network).eval()


def _foldable(network: nn.Module) -> Iterator[tuple[nn.Module, str, str]]:
    for parent in network.modules():
        for (conv_name, conv), (norm_name, norm) in pairwise(parent.named_children()):
            if (
                isinstance(conv, nn.Conv2d)
                and isinstance(norm, nn.BatchNorm2d)
                and conv.out_channels == norm.num_features
                and trainability(conv) == trainability(norm)
            ):
                yield parent, conv_name, norm_name


def _is_plain(conv: nn.Conv2d) -> bool:
    """Subclasses pad or rescale in ways of their own."""
    numbered = conv.padding_mode == "zeros" and not isinstance(conv.padding, str)
    return numbered and type(conv) in (nn.Conv2d, Pointwise, Depthwise)
