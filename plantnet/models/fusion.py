"""Copies of a classifier that only predict, with neighbouring layers merged to save passes."""

import copy
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import torch
from torch import nn

from plantnet.models.classifier import Classifier, trainability
from plantnet.models.cpu.fused import FusedConv, can_fuse
from plantnet.models.devices import full_precision


@torch.no_grad()
@full_precision()  # or rounding alone would fail the check below
def folded(network: Classifier, with_activations: bool = False) -> Classifier:
    """A copy with each batch norm folded into the convolution before it.

    `with_activations` merges those in too, for a frozen trunk in training; it has no gradient.
    """
    fast = copy.deepcopy(network).eval()
    pairs = list(_foldable(fast))
    if not pairs:
        return fast
    shape = (1, network.size, network.size, 3)
    probe = torch.randint(256, shape, generator=torch.Generator().manual_seed(0))
    probe = probe.to(network.head.weight.device)
    expected = fast.embed(probe)
    for parent, conv_name, norm_name in pairs:
        conv, norm = getattr(parent, conv_name), getattr(parent, norm_name)
        merged: Any = nn.utils.fuse_conv_bn_eval(conv, norm)
        merged.requires_grad_(conv.weight.requires_grad)
        activation = getattr(norm, "act", nn.Identity())
        if with_activations and can_fuse(conv, activation):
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
