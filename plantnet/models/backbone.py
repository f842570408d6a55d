"""Any timm network as a classifier, with its bottom stages frozen."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast
from unittest.mock import patch

import timm
from huggingface_hub import constants as hub
from timm.models import group_parameters, is_model_in_modules
from torch import nn

from plantnet.errors import InputError, require_whole
from plantnet.models.classifier import Classifier, Normalize
from plantnet.models.tokens import ClassAndTextures

Freeze = int | str
AUTO_FROZEN_SHARE = 2 / 3
LONGEST_WAIT_S = 86_400  # mirrors set years to mean no limit, which overflows the hub's client
VISION_TRANSFORMERS = ("vision_transformer", "eva")  # timm's modules; DINOv3 is in the second


class TimmClassifier(Classifier):
    """`freeze` counts stages above the stem; it may also be `all`, or `auto` for two thirds.

    A transformer that is tuned needs `zero_head`. A random head's first gradients make it give
    one embedding for every photo, even at a low rate, and it does not recover. A vision
    transformer may have `textures`: see `ClassAndTextures`.
    """

    def __init__(
        self,
        num_classes: int,
        name: str,
        size: int,
        pretrained: bool | str = True,
        freeze: Freeze = "auto",
        dropout: float = 0.0,
        zero_head: bool | None = None,
        textures: Sequence[int] | None = None,
    ) -> None:
        network = create_network(name, size, pretrained, any_size=bool(textures))
        if hasattr(network, "pre_logits"):
            network.pre_logits = nn.Identity()  # VGG's 120 M dense weights, which the papers drop
        if pretrained:
            freeze_stages(network, freeze)
        body = _with_textures(network, name, textures, size) if textures else network
        super().__init__(normalization(network), body, num_classes, size, dropout)
        if zero_head:
            nn.init.zeros_(self.head.weight)
            nn.init.zeros_(self.head.bias)
        self.architecture = {"name": name, "size": size}
        if textures:
            self.architecture["textures"] = list(textures)


def _with_textures(network: Any, name: str, blocks: Sequence[int], size: int) -> nn.Module:
    if not (_is_vision_transformer(name) and network.cls_token is not None):
        raise InputError(f"{name} has no class token; use model.textures=null, or a DINOv2.")
    depth = len(network.blocks)
    if not (isinstance(blocks, list | tuple) and set(blocks) <= set(range(1, depth + 1))):
        raise InputError(f"model.textures is {blocks}; give a list of blocks from 1 to {depth}.")
    return ClassAndTextures(network, sorted(set(blocks)), size)


def _is_vision_transformer(name: str) -> bool:
    return is_model_in_modules(name, VISION_TRANSFORMERS)


def create_network(name: str, size: int, pretrained: bool | str, any_size: bool = False) -> Any:
    """A timm network without its classifier. `pretrained` may be the path of a weights file."""
    if not timm.is_model(str(name)):
        near = timm.list_models(f"{str(name)[:6]}*")[:3] or ["resnet18"]
        raise InputError(f"timm has no model named {name}; try {', '.join(near)}.")
    options: dict[str, Any] = {"num_classes": 0, "pretrained": bool(pretrained)}
    if isinstance(pretrained, str):
        if not Path(pretrained).expanduser().is_file():
            raise InputError(f"{pretrained} is not a file; use model.pretrained=true or a path.")
        options["pretrained_cfg_overlay"] = {"file": str(Path(pretrained).expanduser())}
    try:
        if has_one_size(name):
            options["img_size"] = size
        if _is_vision_transformer(name):
            # Without it positions are constants, so the network can be cut between any two blocks.
            options["dynamic_img_size"] = any_size
        with patch.object(hub, "HF_HUB_ETAG_TIMEOUT", min(hub.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT_S)):
            network = timm.create_model(name, **options)
    except Exception as error:  # the hub's HTTP clients raise errors with no common base
        if not pretrained:
            raise
        if "size mismatch" in str(error) and not isinstance(pretrained, str):
            own = cast(tuple[int, ...], timm.get_pretrained_cfg_value(name, "input_size"))[-1]
            raise InputError(
                f"{name} has no weights for {size} px; use model.size={own}."
            ) from None
        raise InputError(
            f"Could not get the weights of {name} ({str(error).splitlines()[0][:80]}); "
            "check the name and the connection to huggingface.co, "
            "or give a weights file with model.pretrained=FILE."
        ) from error
    return network


def has_one_size(name: str) -> bool:
    """Whether the network is built for one size of input, as most transformers are."""
    config = timm.get_pretrained_cfg(name)
    return config is not None and config.fixed_input_size


def normalization(network: Any) -> Normalize:
    return Normalize(network.pretrained_cfg["mean"], network.pretrained_cfg["std"])


def freeze_stages(network: Any, freeze: Freeze) -> None:
    stages = _stem_and_stages(network)
    count = {"all": len(stages) - 1, "auto": auto_stages(network)}.get(str(freeze), freeze)
    require_whole("model.freeze", count, 0)
    if freeze != 0:
        for stage in stages[: int(count) + 1]:
            for parameter in stage:
                parameter.requires_grad = False


def auto_stages(network: Any) -> int:
    return int((len(_stem_and_stages(network)) - 1) * AUTO_FROZEN_SHARE)


def frozen_stages(network: Any) -> int:
    _, *stages = _stem_and_stages(network)
    return sum(not any(parameter.requires_grad for parameter in stage) for stage in stages)


def _stem_and_stages(network: Any) -> list[list[nn.Parameter]]:
    groups = group_parameters(network, network.group_matcher(coarse=True), return_values=True)
    return [groups[number] for number in sorted(groups)]
