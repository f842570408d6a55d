"""What a plot's photos say together. The page's summary.js follows the same rule."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from plantnet.inference.results import Prediction
from plantnet.inference.setting import another_setting, reference_values
from plantnet.runs.description import read_description
from plantnet.runs.folder import RunFolder

Z = 1.96


@dataclass(frozen=True)
class Share:
    name: str
    count: int
    low: float
    high: float


@dataclass(frozen=True)
class Summary:
    """Shares are of the `counted` photos, which are those that are not uncertain."""

    counted: int
    shares: list[Share]  # the largest first
    doubtful: int
    unfamiliar: int
    another_setting: bool | None  # None if there is no telling


def novelty_reference(runs: Sequence[RunFolder]) -> list[float]:
    """The novelty of the runs' validation photos. Format 1 did not save it."""
    calibrations = [read_description(run).calibration for run in runs]
    joined = [value for calibration in calibrations for value in calibration.validation_novelty]
    return reference_values(joined) if len(runs) > 1 and joined else joined


def summarise(
    predictions: Sequence[Prediction], classes: Sequence[str], reference: Sequence[float]
) -> Summary:
    counts = Counter(result.label for result in predictions if not result.uncertain)
    counted = counts.total()
    # Sick leaves are the likeliest to be uncertain, so a minority does not speak for the plot.
    enough = counted and 2 * counted >= len(predictions)
    ordered = sorted(classes, key=lambda name: -counts[name]) if enough else []
    reasons = Counter(result.reason for result in predictions)
    return Summary(
        counted=counted,
        shares=[Share(name, counts[name], *interval(counts[name], counted)) for name in ordered],
        doubtful=reasons["doubtful"],
        unfamiliar=reasons["unfamiliar"],
        another_setting=another_setting([result.novelty for result in predictions], reference),
    )


def interval(count: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval, with the continuity correction that a rare class needs."""
    return _lower_limit(count, total), 1 - _lower_limit(total - count, total)


def _lower_limit(count: int, total: int) -> float:
    if count == 0:
        return 0.0
    corrected = count - 0.5
    spread = Z * math.sqrt(corrected * (1 - corrected / total) + Z**2 / 4)
    return (corrected + Z**2 / 2 - spread) / (total + Z**2)
