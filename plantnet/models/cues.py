"""Where in a network the cue to a photo's novelty is taken."""

from typing import Any

from plantnet.models.backbone import auto_stages, freeze_stages, frozen_stages
from plantnet.models.calibrated import CueSource
from plantnet.models.classifier import Classifier, trainability
from plantnet.models.trunk import last_layer, split_frozen


def choose_cue(network: Classifier, at_trunk: bool) -> CueSource:
    """After the frozen stages, or else two thirds up: the lowest see little more than colour.

    With `at_trunk` it stays after the frozen stages, whose outputs are stored.
    """
    backbone = _backbone(network)
    if backbone is None or trainability(network.body) == {False}:
        return CueSource()
    frozen = frozen_stages(backbone)
    return cue_after(network, frozen if at_trunk else max(frozen, auto_stages(backbone)))


def cue_after(network: Classifier, stage: int) -> CueSource:
    """The layer at which the network would be cut if that many stages were frozen."""
    if stage == 0:
        return CueSource()
    trains = {parameter: parameter.requires_grad for parameter in network.parameters()}
    network.requires_grad_(True)
    freeze_stages(_backbone(network), stage)
    trunk, _ = split_frozen(network)
    for parameter, flag in trains.items():
        parameter.requires_grad = flag
    return CueSource() if trunk is None else CueSource(last_layer(trunk), stage)


def _backbone(network: Classifier) -> Any:
    """The timm network inside, if there is one."""
    return next((part for part in network.modules() if hasattr(part, "group_matcher")), None)
