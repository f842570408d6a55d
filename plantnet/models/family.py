"""What kind of network a timm name stands for, found without its weights."""

import re
from enum import Enum, auto
from functools import cache

import timm
import torch
from timm.models import is_model_in_modules

BATCH_NORMED_MODULES = ("efficientnet", "mobilenetv3", "resnet")  # known, so they need no building


class Family(Enum):
    """Batch norm undoes a step that shifts all photos alike. Layer norm does not."""

    CLASSIC = auto()
    LAYER_NORMED = auto()  # such as ConvNeXt
    TRANSFORMER = auto()  # layer norm and attention


@cache
def family_of(name: str) -> Family:
    if not timm.is_model(name) or is_model_in_modules(name, BATCH_NORMED_MODULES):
        return Family.CLASSIC
    network = _outline(name.partition(".")[0])
    layers = " ".join({type(layer).__name__ for layer in network.modules()})
    if not re.search("LayerNorm|RmsNorm", layers, re.IGNORECASE):
        return Family.CLASSIC
    return Family.TRANSFORMER if "Attention" in layers else Family.LAYER_NORMED


def _outline(architecture: str) -> torch.nn.Module:
    try:
        with torch.device("meta"):
            return timm.create_model(architecture)
    except RuntimeError:  # a few compute their widths with tensors, which must then be real
        with torch.random.fork_rng([]):
            return timm.create_model(architecture)
