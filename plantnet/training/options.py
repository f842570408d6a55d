"""The `fit.*` keys."""

import math
from dataclasses import dataclass

from plantnet.errors import InputError, require_between, require_choice, require_whole

# The last third of the epochs see one size, so that the model settles on it.
GROWN_AT = 0.67
SIDE_STEP = 32  # the stride of most networks
SMALLEST_SIDE = 64


@dataclass(frozen=True)
class FitOptions:
    label_smoothing: float = 0.1
    average_weights: bool = True
    keep: str = "last"
    patience: int | None = None
    flipped_views: bool = False
    grow_from: float = 1.0
    grow_to: float | None = None
    discriminant: bool = False

    def __post_init__(self) -> None:
        require_between("fit.label_smoothing", self.label_smoothing, 0, 0.9)
        require_choice("fit.keep", self.keep, ("last", "best"))
        if self.grow_to is not None:
            require_between("fit.grow_to", self.grow_to, 0.1, 1)
        require_between("fit.grow_from", self.grow_from, 0.1, 1)
        if (self.grow_to or 1) < self.grow_from < 1:
            raise InputError(
                f"Photos cannot grow from {self.grow_from} to {self.grow_to}; lower fit.grow_from."
            )
        if self.patience is not None:
            require_whole("fit.patience", self.patience, 1)

    def side(self, size: int, epoch: int, epochs: int) -> int:
        """The side that training photos are shrunk to in that epoch."""
        grown = min(epoch / (epochs * GROWN_AT), 1) if epoch < epochs - 1 else 1
        last = max(self.grow_from, self.grow_to or 1)
        share = last - (last - self.grow_from) * (1 - grown)
        steps = math.floor(size * share / SIDE_STEP + 0.5)
        return size if share >= 1 else min(size, max(SMALLEST_SIDE, steps * SIDE_STEP))

    def last_side(self, size: int) -> int:
        return self.side(size, 0, 1)
