"""Strided depthwise convolutions, with a backward pass that is fast in bf16 on a CPU.

oneDNN has no bf16 kernel for their input gradient, and its reference code takes 40% of a training
step of MobileNetV2. The same gradient is a stride-1 convolution of the output's, padded with zeros.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class StridedDepthwise(nn.Conv2d):
    def forward(self, x: Tensor) -> Tensor:
        if x.requires_grad and x.is_cpu and x.dtype == torch.bfloat16:
            return _Convolve.apply(x, self.weight.to(x.dtype), self)
        return super().forward(x)


def speed_up_depthwise(network: nn.Module) -> None:
    """Weights, names and results stay as they are."""
    for layer in network.modules():
        if (
            type(layer) is nn.Conv2d
            and layer.groups == layer.in_channels == layer.out_channels
            and (layer.stride, layer.dilation, layer.bias) == ((2, 2), (1, 1), None)
            and layer.padding_mode == "zeros"
            and layer.kernel_size == tuple(2 * int(side) + 1 for side in layer.padding)
        ):
            layer.__class__ = StridedDepthwise


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, layer: nn.Conv2d) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.settings = {"padding": layer.padding, "groups": layer.groups}
        return functional.conv2d(x, weight, stride=2, **ctx.settings)

    @staticmethod
    def backward(ctx: Any, *outputs: Tensor) -> tuple[Tensor, Tensor, None]:
        (x, weight), (gradient,) = ctx.saved_tensors, outputs
        spread = torch.zeros_like(x)
        spread[:, :, ::2, ::2] = gradient
        of_input = functional.conv2d(spread, weight.flip(2, 3), **ctx.settings)
        layout = ((2, 2), ctx.settings["padding"], (1, 1), False, (0, 0), ctx.settings["groups"])
        # torch.nn.grad.conv2d_weight would lose the channels-last layout.
        _, of_weight, _ = torch.ops.aten.convolution_backward(
            gradient, x, weight, None, *layout, (False, True, False)
        )
        return of_input, of_weight, None
