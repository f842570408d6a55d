"""Intervals and tests over folds, which share training photos and so are not independent.

Folds that happen to agree prove no more than their test photos do. So each limit is the wider of
two: that from the spread of the folds, and that from the sampling error of all their photos.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from plantnet.scoring.intervals import TAIL, Difference, Figure, Interval, mean_of_folds

# Epochs are whole numbers, so folds that tie still leave this much doubt in each.
EPOCH_VARIANCE = 0.25


def corrected_error(per_fold: ArrayLike, test_to_train: float, extra_variance: float = 0) -> float:
    """Nadeau and Bengio (2003): the variance is multiplied by `1/k + n_test/n_train`."""
    values = np.asarray(per_fold, float)
    variance = values.var(ddof=1) + extra_variance
    return math.sqrt(variance * (1 / len(values) + test_to_train))


def score_over_folds(folds: Sequence[Figure], test_to_train: float) -> Interval:
    pooled = mean_of_folds(folds)
    value, low, high = pooled.interval()
    if len(folds) > 1:
        margin = _t(len(folds)) * corrected_error([fold.value for fold in folds], test_to_train)
        least, most = pooled.unbiased
        low, high = min(low, least - margin), max(high, most + margin)
    return Interval(value, max(low, 0.0), min(high, 1.0))


def difference_over_folds(gaps: Sequence[Figure], test_to_train: float) -> Difference:
    pooled = mean_of_folds(gaps)
    value, low, high, p = pooled.difference()
    if len(gaps) > 1:
        error = corrected_error([gap.value for gap in gaps], test_to_train)
        margin = _t(len(gaps)) * error
        least, most = pooled.unbiased
        low, high = min(low, least - margin), max(high, most + margin)
        t = max(least, -most, 0) / max(error, 1e-12)
        p = max(p, 2 * float(special.stdtr(len(gaps) - 1, -t)))
    return Difference(value, max(low, -1.0), min(high, 1.0), p)


def epochs_over_folds(epochs: Sequence[float], test_to_train: float, epochs_run: int) -> Interval:
    """Within the epochs that were run. One fold gives no interval, and so NaN."""
    mean = float(np.mean(epochs))
    if len(epochs) < 2:
        return Interval(mean, math.nan, math.nan)
    margin = _t(len(epochs)) * corrected_error(epochs, test_to_train, EPOCH_VARIANCE)
    return Interval(mean, max(mean - margin, 1), min(mean + margin, epochs_run))


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's adjustment for making several tests at once."""
    p = np.asarray(p_values, float)
    order = np.argsort(p)
    scaled = p[order] * np.arange(len(p), 0, -1)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(scaled).clip(max=1)
    return adjusted


def _t(folds: int) -> float:
    return float(special.stdtrit(folds - 1, 1 - TAIL))
