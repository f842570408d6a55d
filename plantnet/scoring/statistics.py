"""Intervals and tests over folds, which share training photos and so are not independent."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float
    p: float  # of a true mean of zero


def corrected_estimate(per_fold: ArrayLike, test_to_train: float) -> Estimate:
    """Nadeau and Bengio (2003): the variance is multiplied by `1/k + n_test/n_train`."""
    values = np.asarray(per_fold, float)
    mean, k = float(values.mean()), len(values)
    if k < 2:
        return Estimate(mean, math.nan, math.nan, math.nan)
    error = math.sqrt(values.var(ddof=1) * (1 / k + test_to_train))
    if error < 1e-12:  # equal values leave no spread to judge by
        return Estimate(mean, mean, mean, 1.0 if abs(mean) < 1e-12 else 0.5 ** (k - 1))
    margin = float(stats.t.ppf(0.975, k - 1)) * error
    p = 2 * float(stats.t.sf(abs(mean) / error, k - 1))
    return Estimate(mean, mean - margin, mean + margin, p)


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's adjustment for making several tests at once."""
    p = np.asarray(p_values, float)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted
