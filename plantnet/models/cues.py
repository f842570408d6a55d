"""Where in a network the cue to a photo's novelty is taken."""

from collections.abc import Sequence
from typing import Any

from plantnet.models.backbone import auto_stages, freeze_stages, frozen_stages
from plantnet.models.calibrated import CueSource
from plantnet.models.classifier import Classifier, trainability
from plantnet.models.trunk import last_layer, split_frozen

MOST_STAGES = 3


def choose_cue(network: Classifier, at_trunk: bool) -> CueSource:
    """After the frozen stages. If those are few, it joins several stages, to two thirds up.

    The lowest see little more than colour, and any one trained stage lets some strangers pass.
    With `at_trunk` it stays after the frozen stages, whose outputs are stored.
    """
    backbone = _backbone(network)
    if backbone is None or trainability(network.body) == {False}:
        return CueSource()
    frozen = frozen_stages(backbone)
    last = frozen if at_trunk else max(frozen, auto_stages(backbone))
    return cue_after(network, range(max(frozen, 1), last + 1)[-MOST_STAGES:])


def cue_after(network: Classifier, stages: Sequence[int]) -> CueSource:
    """The layers at which the network would be cut, if that many stages were frozen."""
    trains = {parameter: parameter.requires_grad for parameter in network.parameters()}
    layers = {}
    for stage in stages:
        network.requires_grad_(True)
        freeze_stages(_backbone(network), stage)
        if trunk := split_frozen(network)[0]:
            layers[stage] = last_layer(trunk)
    for parameter, flag in trains.items():
        parameter.requires_grad = flag
    return CueSource(tuple(layers.values()), tuple(layers)) if layers else CueSource()


def _backbone(network: Classifier) -> Any:
    """The timm network inside, if there is one."""
    return next((part for part in network.modules() if hasattr(part, "group_matcher")), None)
