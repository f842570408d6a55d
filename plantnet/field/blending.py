"""How much of the old head a farm's new one keeps, and how sure it may be, from held-out labels."""

import torch
from torch import Tensor
from torch.nn import functional

from plantnet.scoring.calibration import DISCRIMINANT_RANGE, best_temperature, matching_temperature

MOST_KEPT = 0.4
# The temperature that suits the photos at home counts as this many mistakes on the farm.
HOME_MISTAKES = 2


def old_share(new: Tensor, old: Tensor, targets: Tensor) -> float:
    """The mean of the shares that the `old` logits might have, each as likely as it fits.

    A few labels cannot rule the old head out, so their own accidents do not replace it.
    """
    shares = torch.linspace(0, MOST_KEPT, 6)
    losses = torch.stack([_loss(new.lerp(old, share), targets) for share in shares])
    return float((-losses).softmax(0) @ shares)


def farm_temperature(logits: Tensor, targets: Tensor, at_home: float) -> float:
    """Only mistakes show how sure to be, so with few of them it stays near the one `at_home`."""
    mistakes = int((logits.argmax(1) != targets).sum()) + 0.5
    trust = mistakes / (mistakes + HOME_MISTAKES)
    return matching_temperature(logits, targets) ** trust * at_home ** (1 - trust)


def _loss(logits: Tensor, targets: Tensor) -> Tensor:
    cooled = logits / best_temperature(logits, targets, DISCRIMINANT_RANGE)
    smoothing = 1 / (len(targets) + 2)
    return functional.cross_entropy(cooled, targets, reduction="sum", label_smoothing=smoothing)
