"""Any timm network as a classifier, with its bottom stages frozen."""

from pathlib import Path
from typing import Any

import timm
from timm.models import group_parameters, is_model_in_modules
from torch import nn

from plantnet.errors import InputError, require_whole
from plantnet.models.classifier import Classifier, Normalize

Freeze = int | str
AUTO_FROZEN_SHARE = 2 / 3
VISION_TRANSFORMERS = ("vision_transformer", "eva")  # timm's modules; DINOv3 is in the second


class TimmClassifier(Classifier):
    """`freeze` counts stages above the stem; it may also be `all`, or `auto` for two thirds.

    A transformer that is tuned needs `zero_head`. A random head's first gradients make it give
    one embedding for every photo, even at a low rate, and it does not recover.
    """

    def __init__(
        self,
        num_classes: int,
        name: str,
        size: int,
        pretrained: bool | str = True,
        freeze: Freeze = "auto",
        dropout: float = 0.0,
        offline_remedy: str | None = None,
        zero_head: bool | None = None,
    ) -> None:
        network = create_network(name, size, pretrained, offline_remedy)
        if hasattr(network, "pre_logits"):
            network.pre_logits = nn.Identity()  # VGG's 120 M dense weights, which the papers drop
        if pretrained:
            freeze_stages(network, freeze)
        super().__init__(normalization(network), network, num_classes, size, dropout)
        if zero_head:
            nn.init.zeros_(self.head.weight)
            nn.init.zeros_(self.head.bias)
        self.architecture = {"name": name, "size": size}


def create_network(
    name: str, size: int, pretrained: bool | str, offline_remedy: str | None = None
) -> Any:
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
        if is_model_in_modules(name, VISION_TRANSFORMERS):
            # Positions are then constants, so the network can be cut between any two blocks.
            options["dynamic_img_size"] = False
        network = timm.create_model(name, **options)
    except Exception as error:  # the hub's HTTP clients raise errors with no common base
        if not pretrained:
            raise
        if "size mismatch" in str(error) and not isinstance(pretrained, str):
            own = timm.get_pretrained_cfg_value(name, "input_size")[-1]
            raise InputError(
                f"{name} has no weights for {size} px; use model.size={own}."
            ) from None
        remedy = offline_remedy or "or give a weights file with model.pretrained=FILE"
        raise InputError(
            f"Could not get the weights of {name} ({str(error).splitlines()[0][:80]}); "
            f"check the name and the connection to huggingface.co, {remedy}."
        ) from error
    return network


def has_one_size(name: str) -> bool:
    """Whether the network is built for one size of input, as most transformers are."""
    config = timm.get_pretrained_cfg(name)
    return config is not None and config.fixed_input_size


def normalization(network: Any) -> Normalize:
    return Normalize(network.pretrained_cfg["mean"], network.pretrained_cfg["std"])


def freeze_stages(network: Any, freeze: Freeze) -> None:
    groups = group_parameters(network, network.group_matcher(coarse=True), return_values=True)
    stages = len(groups) - 1
    count = {"all": stages, "auto": int(stages * AUTO_FROZEN_SHARE)}.get(str(freeze), freeze)
    require_whole("model.freeze", count, 0)
    if freeze != 0:
        for number in sorted(groups)[: int(count) + 1]:
            for parameter in groups[number]:
                parameter.requires_grad = False
        for name, parameter in network.named_parameters():
            if name.startswith(("reg_token", "norm_pre.")):  # older timm omits them from the stem
                parameter.requires_grad = False
