"""Stand-ins for PyTorch layers that train slowly on a CPU. Weights, names and results stay."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

SMALL_MAP = 64  # positions


class StridedDepthwise(nn.Conv2d):
    """oneDNN has no bf16 kernel for its input gradient, which takes 40% of a MobileNetV2 step.

    The same gradient is a stride-1 convolution of the output's, padded with zeros.
    """

    def forward(self, x: Tensor) -> Tensor:
        if _trains_in_bf16_on_cpu(x):
            return _Convolve.apply(x, self.weight.to(x.dtype), self)
        return super().forward(x)


class Pointwise(nn.Conv2d):
    """On a small map, one matrix product beats a 1 x 1 convolution, which goes photo by photo."""

    def forward(self, x: Tensor) -> Tensor:
        if _trains_in_bf16_on_cpu(x) and x.shape[2] * x.shape[3] <= SMALL_MAP:
            product = functional.linear(x.permute(0, 2, 3, 1), self.weight.flatten(1), self.bias)
            return product.permute(0, 3, 1, 2)
        return super().forward(x)


class GlobalAverage(nn.AdaptiveAvgPool2d):
    """PyTorch's gradient is channels-first, which slows the layers below it tenfold."""

    def forward(self, x: Tensor) -> Tensor:
        if _trains_in_bf16_on_cpu(x):
            return x.permute(0, 2, 3, 1).mean((1, 2))[:, :, None, None]
        return super().forward(x)


def use_fast_layers(network: nn.Module) -> None:
    for layer in network.modules():
        if type(layer) is nn.AdaptiveAvgPool2d and layer.output_size in (1, (1, 1)):
            layer.__class__ = GlobalAverage
        elif type(layer) is nn.Conv2d and _keeps_its_edges(layer):
            if (layer.kernel_size, layer.stride, layer.groups) == ((1, 1), (1, 1), 1):
                layer.__class__ = Pointwise
            elif layer.groups == layer.in_channels == layer.out_channels and (
                (layer.stride, layer.dilation, layer.bias) == ((2, 2), (1, 1), None)
            ):
                layer.__class__ = StridedDepthwise


def _keeps_its_edges(conv: nn.Conv2d) -> bool:
    margins = tuple((side - 1) / 2 for side in conv.kernel_size)
    return conv.padding_mode == "zeros" and conv.padding == margins


def _trains_in_bf16_on_cpu(x: Tensor) -> bool:
    return x.requires_grad and x.is_cpu and x.dtype == torch.bfloat16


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
