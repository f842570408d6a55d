"""Heat maps from the forward pass alone, so that an exported graph can hold them."""

import math
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from plantnet.models.calibrated import CalibratedModel
from plantnet.models.classifier import Classifier

NUDGE = 0.1


def expose_last_map(network: Classifier) -> None:
    """Passes a timm body's last feature map through a layer, which a hook can listen to."""
    body: Any = network.body
    if hasattr(body, "forward_features"):
        body.last_map = nn.Identity()
        body.forward = partial(_through_last_map, body)


def _through_last_map(body: Any, x: Tensor) -> Tensor:
    return body.forward_head(body.last_map(body.forward_features(x)))


def run_with_heat(model: CalibratedModel, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Probabilities, novelty, and photos x classes x h x w maps: 1 x 1 if the network has none."""
    network = model.network
    classes = len(model.classes)
    if (attention := network.attention_map(pixels)) is not None:
        probabilities, novelty = model(pixels)
        return probabilities, novelty, attention[:, None].expand(-1, classes, -1, -1)

    tap = getattr(network.body, "last_map", None) or getattr(network.body, "pool", nn.Identity())
    maps, thread = [], threading.get_ident()

    def keep(_: nn.Module, inputs: tuple[Tensor]) -> None:
        if threading.get_ident() == thread:  # other threads may be using the network too
            maps.append(inputs[0])

    with tap.register_forward_pre_hook(keep):
        readout = model.read(pixels)
    probabilities, novelty = model.judge(readout)
    try:
        heat = _evidence(network, maps[0], model.classifier_for(readout.embeddings, novelty))
    except IndexError, RuntimeError, AssertionError:  # no such map, or a head tied to its size
        heat = torch.zeros_like(probabilities)[:, :, None, None]
    return probabilities, novelty, heat


def _evidence(
    network: Classifier, features: Tensor, classify: Callable[[Tensor], Tensor]
) -> Tensor:
    """How much each class gains if the pooled features move a little towards one place's.

    This is Grad-CAM (Selvaraju et al. 2017) with a finite difference for its gradient. A class
    token, where there is one, moves as the mean of the patches does.
    """
    body: Any = network.body
    prefix = getattr(body, "num_prefix_tokens", 0)
    channels_first = features.ndim == 4 and getattr(body, "output_fmt", None) != "NHWC"
    tokens = features.flatten(2).transpose(1, 2) if channels_first else features.flatten(1, -2)
    places = tokens[:, prefix:]
    count, width = int(places.shape[1]), int(places.shape[2])
    mean = places.mean(1, keepdim=True)
    pooled = torch.cat([tokens[:, :prefix], mean], 1) if prefix else mean

    nudged = pooled[:, None] + NUDGE * (places - mean)[:, :, None]
    if features.ndim == 3:
        nudged = nudged.reshape(-1, prefix + 1, width)
    else:
        nudged = nudged.reshape((-1, width, 1, 1) if channels_first else (-1, 1, 1, width))
    tail = body.forward_head if hasattr(body, "forward_head") else body[-2:]
    logits = classify(tail(nudged).reshape(-1, count, network.head.in_features))

    side = math.isqrt(count)
    logits = logits.reshape(-1, side, side, int(logits.shape[2]))
    lead = logits - logits.mean(3, keepdim=True)
    gain = (lead - lead.mean((1, 2), keepdim=True)).permute(0, 3, 1, 2)
    if not _looks_at_corners(body):
        return gain
    centres = (np.arange(2 * side) + 0.5) / 2
    blends = [np.interp(centres, range(side), unit) for unit in np.eye(side)]
    recentre = gain.new_tensor(np.array(blends))
    return recentre.T @ gain @ recentre


def _looks_at_corners(body: nn.Module) -> bool:
    """A padded odd kernel with a stride centres each place on the top left corner of its cell.

    Drawn as it is, such a map marks a lesion half a cell too far right and down.
    """
    kinds = (nn.Conv2d, nn.MaxPool2d, nn.AvgPool2d)
    layers: list[Any] = [layer for layer in body.modules() if isinstance(layer, kinds)]
    strided = [layer for layer in layers if np.max(layer.stride) > 1]
    if not strided:
        return False
    return bool(np.max(strided[-1].kernel_size) == 2 * np.max(strided[-1].padding) + 1)
