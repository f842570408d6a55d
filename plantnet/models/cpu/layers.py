"""Stand-ins for PyTorch layers that train slowly on a CPU. Weights, names and results stay."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from plantnet.models.devices import autocasts_to_bf16

SMALL_MAP = 64  # positions
TILE = 3  # the widest depthwise kernel whose weight gradient is fast


class Depthwise(nn.Conv2d):
    """For those that are strided or wider than 3, whose gradients oneDNN has no fast kernel for.

    Its reference code takes about half of a step of MobileNetV2, EfficientNet or ConvNeXt.
    """

    def forward(self, x: Tensor) -> Tensor:
        if _trains_in_bf16_on_cpu(x):
            y = _Convolve.apply(x.bfloat16(), self.weight.bfloat16(), self)
            return y if self.bias is None else y + self.bias.bfloat16()[:, None, None]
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
            elif layer.groups == layer.in_channels == layer.out_channels:
                slow = max(layer.stride) > 1 or max(layer.kernel_size) > TILE
                if slow and layer.dilation == (1, 1):
                    layer.__class__ = Depthwise


def _keeps_its_edges(conv: nn.Conv2d) -> bool:
    margins = tuple((side - 1) / 2 for side in conv.kernel_size)
    return conv.padding_mode == "zeros" and conv.padding == margins


def _trains_in_bf16_on_cpu(x: Tensor) -> bool:
    return x.requires_grad and x.is_cpu and autocasts_to_bf16("cpu")


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, layer: nn.Conv2d) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.layer = layer
        return functional.conv2d(x, weight, None, layer.stride, layer.padding, 1, layer.groups)

    @staticmethod
    def backward(ctx: Any, *outputs: Tensor) -> tuple[Tensor, Tensor, None]:
        (x, weight), (gradient,), layer = ctx.saved_tensors, outputs, ctx.layer
        # The input's gradient is a stride-1 convolution of the output's, spaced out with zeros.
        spread = gradient
        if layer.stride != (1, 1):
            spread = torch.zeros_like(x)
            spread[:, :, :: layer.stride[0], :: layer.stride[1]] = gradient
        flipped = weight.flip(2, 3)
        of_input = functional.conv2d(spread, flipped, None, 1, layer.padding, 1, layer.groups)
        return of_input, _weight_gradient(gradient, x, layer), None


def _weight_gradient(gradient: Tensor, x: Tensor, layer: Any) -> Tensor:
    """A wide kernel's is put together from tiles, each the gradient of a 3 x 3 kernel."""
    tile = x.new_empty(layer.groups, 1, TILE, TILE)

    def of_tile(window: Tensor, padding: tuple[int, int]) -> Tensor:
        # torch.nn.grad.conv2d_weight would lose the channels-last layout.
        layout = (layer.stride, padding, (1, 1), False, (0, 0), layer.groups)
        wanted = (False, True, False)
        return torch.ops.aten.convolution_backward(gradient, window, tile, None, *layout, wanted)[1]

    if layer.kernel_size == (TILE, TILE):
        return of_tile(x, layer.padding)
    (height, width), (above, left) = layer.kernel_size, layer.padding
    padded = functional.pad(x, (left, left + TILE, above, above + TILE))
    rows, columns = (side + TILE - 1 for side in x.shape[2:])
    bands = [padded[:, :, i : i + rows] for i in range(0, height, TILE)]
    tiles = [
        [of_tile(band[..., j : j + columns], (0, 0)) for j in range(0, width, TILE)]
        for band in bands
    ]
    return torch.cat([torch.cat(row, 3) for row in tiles], 2)[:, :, :height, :width]
