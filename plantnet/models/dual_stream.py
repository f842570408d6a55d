"""The dual-stream soft-attention network of Khan et al. (2024), and its three ablations.

The paper gives no widths, depths or dilation rates: those are ours.
"""

from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from plantnet.errors import InputError, require_choice, require_whole
from plantnet.models.backbone import Freeze, create_network, freeze_stages, normalization
from plantnet.models.blocks import (
    ChannelGate,
    InceptionBlock,
    ResidualBlock,
    SoftAttention,
    conv_bn_relu,
)
from plantnet.models.classifier import IMAGENET_MEAN, IMAGENET_STD, MIN_SIZE, Classifier, Normalize

STEM_WIDTH = 64
VARIANTS = {  # name: streams, attention
    "inc_res": (1, None),
    "inc_res_sam": (1, "gate"),
    "dual_inc_res": (2, None),
    "dual_stream": (2, "soft"),
}


class DualStreamNet(Classifier):
    """Each stream has one block for each of `widths`. A timm `trunk` replaces the paper's stem."""

    def __init__(
        self,
        num_classes: int,
        name: str = "dual_stream",
        size: int = 224,
        widths: Sequence[int] = (32, 96, 192),
        dilations: Sequence[int] = (1, 2, 1),
        dense: int = 512,
        dropout: float = 0.3,
        trunk: str | None = None,
        pretrained: bool | str = True,
        freeze: Freeze = "auto",
    ) -> None:
        require_choice("model.name", name, VARIANTS)
        require_whole("model.size", size, MIN_SIZE)
        if not widths or len(widths) != len(dilations) or min(widths) < 8 or min(dilations) < 1:
            raise InputError("Give one of model.dilations (1 up) for each of model.widths (8 up).")
        streams, attention = VARIANTS[name]
        layers: OrderedDict[str, nn.Module] = OrderedDict()

        if trunk:
            network = create_network(trunk, size, pretrained)
            normalize = normalization(network)
            layers["stem"] = _TrunkFeatures(network, freeze if pretrained else 0)
            channels = network.num_features
        else:
            normalize = Normalize(IMAGENET_MEAN, IMAGENET_STD)
            # Dilated at the paper's 224 px; a smaller input has no pixels to spare.
            layers["stem"] = conv_bn_relu(3, STEM_WIDTH, 7, max(1, size // 112), stride=2)
            layers["stem_pool"] = nn.MaxPool2d(2)
            channels = STEM_WIDTH

        stages = list(zip([channels, *widths[:-1]], widths, dilations, strict=True))
        if streams == 2:
            layers["streams"] = _TwoStreams(stages)
        else:
            layers["streams"] = _one_stream(stages)
        channels = streams * widths[-1]

        if attention == "soft":
            layers["attention"] = SoftAttention(channels, dropout)
            channels *= 2
        elif attention == "gate":
            layers["attention"] = ChannelGate(channels)

        layers["pool"] = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
        layers["dense"] = nn.Sequential(
            nn.Linear(channels, dense, bias=False), nn.BatchNorm1d(dense), nn.ReLU()
        )
        super().__init__(normalize, nn.Sequential(layers), num_classes, size, dropout)
        self.architecture = {
            "name": name,
            "size": size,
            "widths": list(widths),
            "dilations": list(dilations),
            "dense": dense,
            "trunk": trunk,
        }

    def attention_map(self, pixels: Tensor) -> Tensor | None:
        body: Any = self.body
        if not isinstance(getattr(body, "attention", None), SoftAttention):
            return None
        features = body[:-3](self.normalize(pixels))
        # With its scale, which can turn negative: the maps then mark what to ignore.
        return body.attention.a * body.attention.maps(body.attention.enter(features)).sum(1)


Stage = tuple[int, int, int]  # channels in, channels out, dilation


class _TwoStreams(nn.Module):
    def __init__(self, stages: list[Stage]) -> None:
        super().__init__()
        self.residual = _pool_between([ResidualBlock(*stage) for stage in stages], nn.MaxPool2d)
        self.inception = _pool_between([InceptionBlock(*stage) for stage in stages], nn.MaxPool2d)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.residual(x), self.inception(x)], 1)


def _one_stream(stages: list[Stage]) -> nn.Module:
    pairs = [
        nn.Sequential(
            ResidualBlock(inputs, width, dilation), InceptionBlock(width, width, dilation)
        )
        for inputs, width, dilation in stages
    ]
    return _pool_between(pairs, nn.AvgPool2d)


def _pool_between(blocks: Sequence[nn.Module], pool: type[nn.Module]) -> nn.Sequential:
    """The last block is pooled after the attention, which needs positions to choose among."""
    layers = [layer for block in blocks for layer in (block, pool(2, ceil_mode=True))]
    return nn.Sequential(*layers[:-1])


class _TrunkFeatures(nn.Module):
    def __init__(self, network: Any, freeze: Freeze) -> None:
        super().__init__()
        if hasattr(network, "num_prefix_tokens") or getattr(network, "output_fmt", "") == "NHWC":
            raise InputError("model.trunk must be a convolutional timm model, such as resnet18.")
        freeze_stages(network, freeze)
        for unused in ("head", "pre_logits"):
            setattr(network, unused, nn.Identity())
        self.network = network

    def forward(self, x: Tensor) -> Tensor:
        return self.network.forward_features(x)
