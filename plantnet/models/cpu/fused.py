"""A convolution and its activation as one oneDNN kernel, for a frozen trunk in bf16."""

from typing import Any

import torch
from torch import Tensor, nn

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


def can_fuse(conv: nn.Conv2d, activation: nn.Module) -> bool:
    numbered = conv.padding_mode == "zeros" and not isinstance(conv.padding, str)
    plain = type(conv) in (nn.Conv2d, Pointwise, Depthwise)  # others pad or rescale their own way
    return numbered and plain and type(activation) in ACTIVATIONS
