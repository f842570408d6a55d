"""Whether a batch of photos comes from another setting than a run's validation photos.

A single photo seldom shows that it is from another farm, camera or season, but a batch does: its
photos are all a little further from the training photos than the validation photos were.
"""

import math
from collections.abc import Sequence

import numpy as np

# Fewer photos than this, or fewer validation photos, cannot tell.
MIN_PHOTOS = 8
# At home the mean rank is 0.5, but a batch of one class can reach this.
HOME_RANK = 0.65
# Chance adds this many standard errors at most.
STANDARD_ERRORS = 2.0
REFERENCE_VALUES = 200


def reference_values(novelty: Sequence[float] | np.ndarray) -> list[float]:
    """What a run saves of its validation photos' novelty: at most 200 evenly ranked values."""
    count = min(len(novelty), REFERENCE_VALUES)
    levels = (np.arange(count) + 0.5) / count
    return [round(float(value), 5) for value in np.quantile(novelty, levels)]


def mean_rank(novelty: Sequence[float] | np.ndarray, reference: Sequence[float]) -> float:
    """The chance that a photo of the batch is more novel than a validation photo."""
    return float(np.mean(np.greater.outer(novelty, reference)))


def another_setting(
    novelty: Sequence[float] | np.ndarray, reference: Sequence[float]
) -> bool | None:
    """None if there is too little to tell by, as with a run that saved no reference."""
    if min(len(novelty), len(reference)) < MIN_PHOTOS:
        return None
    # That of the Mann-Whitney statistic, which the mean rank is.
    standard_error = math.sqrt((1 / len(novelty) + 1 / len(reference)) / 12)
    return mean_rank(novelty, reference) > HOME_RANK + STANDARD_ERRORS * standard_error
