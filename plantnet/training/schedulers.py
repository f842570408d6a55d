"""The learning-rate policies of Daphal and Koli (2024), for any PyTorch loop.

Call `step()` after each optimiser step. The rate follows from the step count alone, so a resumed
run cannot drift. In the equations `e` is the epoch, `E` the number of epochs and `p = e / E`.
Arguments left as None scale with `E`, which gives a short run the shape of a 50-epoch one.
"""

import math
from typing import Any

from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from plantnet.errors import require_between, require_choice, require_flag, require_whole


class Policy(LRScheduler):
    """The optimiser's rate times `factor(e)`, but never below `min_lr`.

    With `per_epoch` the rate is held through each epoch; otherwise `e` is fractional.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        epochs: int,
        steps_per_epoch: int = 1,
        per_epoch: bool = False,
        min_lr: float = 1e-6,
    ) -> None:
        require_whole("epochs", epochs, 1)
        require_whole("steps_per_epoch", steps_per_epoch, 1)
        require_flag("scheduler.per_epoch", per_epoch)
        require_between("scheduler.min_lr", min_lr, 0, math.inf)
        self.epochs = epochs
        self.steps_per_epoch = steps_per_epoch
        self.per_epoch = per_epoch
        self.min_lr = min_lr
        super().__init__(optimizer)

    def factor(self, e: float) -> float:
        raise NotImplementedError

    def rates_at(self, step: int) -> list[float | Tensor]:
        e = step // self.steps_per_epoch if self.per_epoch else step / self.steps_per_epoch
        return [max(float(base) * self.factor(e), self.min_lr) for base in self.base_lrs]

    def get_lr(self) -> list[float | Tensor]:
        return self.rates_at(self.last_epoch)  # torch's name for the step count


class ConstantRate(Policy):
    def factor(self, e: float) -> float:
        return 1.0


class StepDecay(Policy):
    """Eq. 1."""

    def __init__(
        self, *args: Any, drop: float = 0.5, epochs_per_drop: float | None = None, **kwargs: Any
    ) -> None:
        require_between("scheduler.drop", drop, 0, 1)
        if epochs_per_drop is not None:
            require_between("scheduler.epochs_per_drop", epochs_per_drop, 0.001, math.inf)
        self.drop = drop
        self.epochs_per_drop = epochs_per_drop
        super().__init__(*args, **kwargs)

    def factor(self, e: float) -> float:
        epochs_per_drop = self.epochs_per_drop or self.epochs / 5
        # The nudge keeps 4.8 / 1.6, which is 2.999... in floating point, from dropping late.
        return self.drop ** math.floor(e / epochs_per_drop + 1e-9)


class ExponentialDecay(Policy):
    """Eq. 2."""

    def __init__(self, *args: Any, k: float | None = None, **kwargs: Any) -> None:
        self.k = k
        super().__init__(*args, **kwargs)

    def factor(self, e: float) -> float:
        k = 5 / self.epochs if self.k is None else self.k
        return math.exp(-k * e)


class CosineDecay(Policy):
    """Eq. 3, run `restarts + 1` times over the epochs."""

    def __init__(self, *args: Any, alpha: float = 0.01, restarts: int = 0, **kwargs: Any) -> None:
        require_whole("scheduler.restarts", restarts, 0)
        self.alpha = alpha
        self.restarts = restarts
        super().__init__(*args, **kwargs)

    def factor(self, e: float) -> float:
        p = (e * (self.restarts + 1) / self.epochs + 1e-12) % 1 if e < self.epochs else 1
        return (1 - self.alpha) * (1 + math.cos(math.pi * p)) / 2 + self.alpha


class SineDecay(Policy):
    """Eq. 4, the policy of An et al. (2017). One cycle lasts `4 pi^2 / beta` epochs."""

    def __init__(
        self, *args: Any, alpha: float = 0.5, beta: float | None = None, **kwargs: Any
    ) -> None:
        self.alpha = alpha
        self.beta = beta
        super().__init__(*args, **kwargs)

    def factor(self, e: float) -> float:
        d = math.exp(-self.alpha * e / self.epochs)
        return d * (self.wave(e) + d + 0.5)

    def wave(self, e: float) -> float:
        beta = 200 / self.epochs if self.beta is None else self.beta
        return math.sin(beta * e / (2 * math.pi))


class ProposedDecay(SineDecay):
    """Our reconstruction of the paper's new policy, as our copy of the paper lacks its Eq. 5.

    The paper adds one exponential term to Eq. 4 to limit its swings. We multiply the sine by
    `exp(-gamma * p)`; `damp="all"` multiplies the whole of Eq. 4 instead. Any verdict is on this
    reconstruction, not on the authors' formula.
    """

    def __init__(self, *args: Any, gamma: float = 3, damp: str = "sine", **kwargs: Any) -> None:
        require_choice("scheduler.damp", damp, ("sine", "all"))
        self.gamma = gamma
        self.damp = damp
        super().__init__(*args, **kwargs)

    def factor(self, e: float) -> float:
        p = e / self.epochs
        d = math.exp(-self.alpha * p)
        if self.damp == "all":
            return math.exp(-self.gamma * p) * super().factor(e)
        return d * (math.exp(-self.gamma * p) * self.wave(e) + d + 0.5)
