import numpy as np
import pytest
from scipy import stats

from plantnet.scoring.intervals import Figure, figures, mean_of_seeds
from plantnet.scoring.statistics import (
    difference_over_folds,
    epochs_over_folds,
    holm,
    score_over_folds,
)


def exact(values):
    """As if each fold had endless photos, so that only their spread is left."""
    return [Figure(value, np.zeros(9), 1e-9, 1e-9, np.zeros(2)) for value in values]


def accuracy(right, photos):
    return figures(np.zeros(photos), np.arange(photos) >= right)["accuracy"]


def test_the_corrected_test_by_hand():
    # Mean 0.02, variance 1e-4, so the standard error is sqrt(1e-4 * (1/3 + 1/8)) = 0.00677.
    gap = difference_over_folds(exact([0.01, 0.02, 0.03]), 1 / 8)
    assert gap == pytest.approx((0.02, -0.009129, 0.049129, 0.098026), abs=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_it_is_the_plain_t_test_made_more_cautious(seed):
    gaps = np.random.default_rng(seed).normal(0.01, 0.02, 10)
    plain = stats.ttest_1samp(gaps, 0).pvalue
    assert difference_over_folds(exact(gaps), 0).p == pytest.approx(plain)
    assert difference_over_folds(exact(gaps), 1 / 8).p > plain


def test_folds_that_tie_are_as_uncertain_as_their_photos():
    tied = score_over_folds([accuracy(37, 40)] * 3, 1 / 8)
    assert tied[1:] == pytest.approx(tuple(stats.binomtest(111, 120).proportion_ci()), abs=0.005)
    gap = difference_over_folds([accuracy(38, 40) - accuracy(37, 40)] * 3, 1 / 8)
    assert gap.low < 0 < gap.high and gap.p > 0.05


def test_more_seeds_are_not_more_photos():
    one = accuracy(37, 40)
    assert mean_of_seeds([one] * 5).interval() == pytest.approx(one.interval())
    unsteady = mean_of_seeds([accuracy(600, 1000), accuracy(900, 1000)]).interval()
    assert unsteady.low < 0.6 and unsteady.high > 0.9


def test_epochs_stay_within_those_that_were_run():
    assert epochs_over_folds([1, 3, 3], 1, epochs_run=3)[1:] == (1, 3)
    tied = epochs_over_folds([5] * 10, 1 / 8, epochs_run=50)
    assert tied.low < 5 < tied.high


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.6]) == pytest.approx([0.04, 0.09, 0.09, 0.6])
