"""What predicting gives for one photo."""

import math
from dataclasses import dataclass
from typing import Literal

Reason = Literal["doubtful", "unfamiliar"]


@dataclass(frozen=True)
class Prediction:
    """If `reason` is `unfamiliar`, `label` is only the nearest class, and no diagnosis."""

    path: str | None
    label: str
    confidence: float
    uncertain: bool
    probabilities: dict[str, float]
    reason: Reason | None = None
    novelty: float = 0.0


@dataclass(frozen=True)
class Failure:
    path: str | None
    error: str


def as_json(result: Prediction | Failure) -> dict[str, object]:
    """An entry of `predict --json` and of `POST /predict`."""
    return {key: value for key, value in vars(result).items() if key != "novelty"}


def chance(probability: float) -> str:
    """Rounded down, and never 100%: a model is not certain, whatever its arithmetic gives."""
    tenths = math.floor(round(1000 * probability, 3))
    return f"{min(tenths, 999) / 10:.1f}%"


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if 0 < share < 0.005:
        return "<1%"
    rounded = math.floor(100 * share + 0.5)
    return f"{min(rounded, 99) if share < 1 else rounded}%"
