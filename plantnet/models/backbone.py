"""Any timm network as a classifier, with its bottom stages frozen."""

from pathlib import Path
from typing import Any

import timm
from timm.models import group_parameters
from torch import nn

from plantnet.errors import InputError, require_whole
from plantnet.models.classifier import Classifier, Normalize

Freeze = int | str
AUTO_FROZEN_SHARE = 2 / 3


class TimmClassifier(Classifier):
    """`freeze` counts stages above the stem; it may also be `all`, or `auto` for two thirds."""

    def __init__(
        self,
        num_classes: int,
        name: str,
        size: int,
        pretrained: bool | str = True,
        freeze: Freeze = "auto",
        dropout: float = 0.0,
        offline_remedy: str | None = None,
    ) -> None:
        network = create_network(name, size, pretrained, offline_remedy)
        if hasattr(network, "pre_logits"):
            network.pre_logits = nn.Identity()  # VGG's 120 M dense weights, which the papers drop
        if pretrained:
            freeze_stages(network, freeze)
        super().__init__(normalization(network), network, num_classes, size, dropout)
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
        config = timm.get_pretrained_cfg(name)
        if config is not None and config.fixed_input_size:
            options["img_size"] = size
        network = timm.create_model(name, **options)
    except Exception as error:  # the hub's HTTP clients raise errors with no common base
        if not pretrained:
            raise
        remedy = offline_remedy or "or give a weights file with model.pretrained=FILE"
        raise InputError(
            f"Could not get the weights of {name} ({str(error).splitlines()[0][:80]}); "
            f"check the name and the connection to huggingface.co, {remedy}."
        ) from error
    return network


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
