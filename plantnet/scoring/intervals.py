"""Accuracy and the macro figures of a test set, with 95% intervals that hold on few photos.

Each figure is a mean of ratios, one for each class. Its variance comes from the groups of related
photos, as in a survey. That alone finds no doubt in three photos that are all right, so each limit
also allows for one more group that goes the other way, in the class where it would count most.
This is Fay and Feuer's (1997) device; for plain accuracy it comes close to Clopper and Pearson.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from plantnet.runs.metrics import HEADLINE

TAIL = 0.025
Z = float(special.ndtri(1 - TAIL))
# Fewer groups than this, such as one held-out farm, say nothing of other groups. The interval is
# then for more photos of the same ones.
FEWEST_GROUPS = 5


class Interval(NamedTuple):
    value: float
    low: float
    high: float


class Difference(NamedTuple):
    value: float
    low: float
    high: float
    p: float  # of a true difference of zero


@dataclass(frozen=True)
class Figure:
    """A score, or a difference of two, with all that its interval needs."""

    value: float
    pulls: np.ndarray  # how far each group moves the value
    fall: float  # the most that one more group could take off
    rise: float  # or add
    bias: np.ndarray  # from having few photos in a class: at its most downward and most upward
    seed_variance: float = 0.0  # of a mean over seeds

    def __sub__(self, other: Figure) -> Figure:
        """For two models on the same photos, so that what both get wrong cancels."""
        return Figure(
            self.value - other.value,
            self.pulls - other.pulls,
            self.fall + other.rise,
            self.rise + other.fall,
            self.bias - other.bias,
            self.seed_variance + other.seed_variance,
        )

    @property
    def variance(self) -> float:
        """Widened by Student's t for the number of groups (Korn and Graubard, 1998)."""
        t = special.stdtrit(max(len(self.pulls) - 1, 1), 1 - TAIL)
        return float(self.pulls @ self.pulls * (t / Z) ** 2) + self.seed_variance

    @property
    def unbiased(self) -> tuple[float, float]:
        """The least and the most that the value would be without its bias."""
        biases = [0, *self.bias.tolist()]
        return self.value - max(biases), self.value - min(biases)

    def interval(self) -> Interval:
        """Of a score, which lies between 0 and 1."""
        least, most = self.unbiased
        variance = self.variance
        low = _beta_quantile(least - self.fall, variance + self.fall**2, TAIL)
        high = _beta_quantile(most + self.rise, variance + self.rise**2, 1 - TAIL)
        return Interval(self.value, min(low, self.value), max(high, self.value))

    def difference(self) -> Difference:
        """Of a difference. Its p is under 0.05 just when the interval leaves out zero."""
        least, most = self.unbiased
        below, above = least - self.fall, most + self.rise
        error_below = math.sqrt(self.variance + self.fall**2)
        error_above = math.sqrt(self.variance + self.rise**2)
        low, high = below - Z * error_below, above + Z * error_above
        z = max(below / max(error_below, 1e-12), -above / max(error_above, 1e-12), 0)
        return Difference(self.value, max(low, -1.0), min(high, 1.0), 2 * float(special.ndtr(-z)))


def figures(
    labels: ArrayLike, predicted: ArrayLike, groups: ArrayLike | None = None
) -> dict[str, Figure]:
    """The `HEADLINE` figures. Classes are names or numbers; those among `labels` are averaged."""
    classes, actual = np.unique(labels, return_inverse=True)
    called = np.searchsorted(classes, predicted).clip(max=len(classes) - 1)
    tested = classes[called] == np.asarray(predicted)
    right = tested & (called == actual)
    group = _number_groups(groups, len(actual))
    # One more group matters on the side of the rarer outcome, so that one sets its size.
    step = min(_typical_count(group, right), _typical_count(group, ~right))

    def ratios(classes: np.ndarray, photos: np.ndarray, weight: float = 1) -> _Ratios:
        return _Ratios(classes, group[photos], right[photos], weight, group.max() + 1)

    every, known = np.arange(len(actual)), np.flatnonzero(tested)
    count = len(classes)
    accuracy = ratios(np.zeros_like(actual), every).mean(1, step)
    recall = ratios(actual, every).mean(count, step)
    # Precision is biased up where hits vary less than false calls, and down where they cluster.
    precision = ratios(called[known], known).mean(count, step, bias_down=1 - 1 / step, bias_up=1)
    # A class's F1 is its hits over the mean of its photos and of those called by its name.
    both = ratios(np.append(actual, called[known]), np.append(every, known), weight=0.5)
    f1 = both.mean(count, step, bias_down=1)
    return {"accuracy": accuracy, "precision": precision, "recall": recall, "f1": f1}


def score_intervals(
    labels: ArrayLike, predicted: ArrayLike, groups: ArrayLike | None = None
) -> dict[str, Interval]:
    """Accuracy, and macro precision, recall and F1, each as value, low and high."""
    return {name: own.interval() for name, own in figures(labels, predicted, groups).items()}


def paired_differences(
    labels: ArrayLike, before: ArrayLike, after: ArrayLike, groups: ArrayLike | None = None
) -> dict[str, Difference]:
    """Each figure of `after` minus that of `before`: two models' predictions of the same photos."""
    old, new = figures(labels, before, groups), figures(labels, after, groups)
    return {name: (new[name] - old[name]).difference() for name in HEADLINE}


def mean_of_seeds(seeds: Sequence[Figure]) -> Figure:
    """Of runs that were tested on the same photos, which do not count again for each."""
    values = np.array([seed.value for seed in seeds])
    return Figure(
        float(values.mean()),
        np.mean([seed.pulls for seed in seeds], axis=0),
        float(np.mean([seed.fall for seed in seeds])),
        float(np.mean([seed.rise for seed in seeds])),
        np.mean([seed.bias for seed in seeds], axis=0),
        float(values.var(ddof=1)) / len(seeds) if len(seeds) > 1 else 0.0,
    )


def mean_of_folds(folds: Sequence[Figure]) -> Figure:
    """Of runs that were each tested on other photos."""
    count = len(folds)
    return Figure(
        float(np.mean([fold.value for fold in folds])),
        np.concatenate([fold.pulls for fold in folds]) / count,
        max(fold.fall for fold in folds) / count,
        max(fold.rise for fold in folds) / count,
        np.mean([fold.bias for fold in folds], axis=0),
        sum(fold.seed_variance for fold in folds) / count**2,
    )


class _Ratios(NamedTuple):
    """Photos, each counted with `weight` towards the ratio of one class."""

    classes: np.ndarray
    groups: np.ndarray
    right: np.ndarray
    weight: float
    group_count: int

    def mean(self, count: int, step: float, bias_down: float = 0, bias_up: float = 0) -> Figure:
        sizes = np.bincount(self.classes, minlength=count)
        ratios = np.bincount(self.classes, self.right, count) / sizes.clip(1)
        empty = sizes == 0
        typical = ratios.sum() / max(int(np.count_nonzero(sizes)), 1)

        # A cell is one group's photos of one class.
        cells, cell_of = np.unique(self.groups * count + self.classes, return_inverse=True)
        group, own = np.divmod(cells, count)
        photos, hits = np.bincount(cell_of), np.bincount(cell_of, self.right)
        others = sizes[own] - photos
        # A class with one group has no spread of its own, so it is held against the other classes.
        expected = photos * np.where(others > 0, ratios[own], typical)
        # With `others`, the variance is unbiased in small classes too (Bell and McCaffrey, 2002).
        pulls = (hits - expected) / np.sqrt(sizes[own] * np.where(others > 0, others, photos))

        # A ratio whose denominator is random is biased by up to about its own variance.
        variance = pulls @ pulls / count
        bias = [-bias_down * variance - typical * empty.mean(), bias_up * variance]
        # What one more group would weigh: in its class, and at least as much as among all photos.
        totals = sizes * self.weight
        share = np.maximum(step / (totals + step) / count, step / (totals.sum() + step))
        share = share.clip(max=1 / count)
        return Figure(
            float(ratios.mean()),
            np.bincount(group, pulls, self.group_count) / count,
            float(np.max(ratios * share)),
            float(np.max((1 - ratios) * share)),
            np.array(bias),
        )


def _number_groups(groups: ArrayLike | None, photos: int) -> np.ndarray:
    if groups is not None:
        names, numbers = np.unique(groups, return_inverse=True)
        if len(names) >= FEWEST_GROUPS:
            return numbers
    return np.arange(photos)


def _typical_count(groups: np.ndarray, chosen: np.ndarray) -> float:
    """How many chosen photos a group has if it has any; with none to go by, a whole group."""
    sizes = np.bincount(groups)
    whole_group = sizes @ sizes / sizes.sum()
    counts = np.bincount(groups, chosen)
    return float((counts.sum() + whole_group) / (np.count_nonzero(counts) + 1))


def _beta_quantile(mean: float, variance: float, share: float) -> float:
    if not 1e-9 < mean < 1 - 1e-9:
        return float(mean > 0.5)
    trials = mean * (1 - mean) / variance
    return float(special.betaincinv(mean * trials, (1 - mean) * trials, share))
