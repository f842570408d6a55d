import numpy as np
import pytest
from scipy import stats

from plantnet.scoring.statistics import corrected_estimate, holm


def test_the_corrected_test_by_hand():
    # Mean 0.02, variance 1e-4, so the standard error is sqrt(1e-4 * (1/3 + 1/8)) = 0.00677.
    estimate = corrected_estimate([0.01, 0.02, 0.03], 1 / 8)
    assert estimate == pytest.approx((0.02, -0.009129, 0.049129, 0.098026), abs=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_it_is_the_plain_t_test_made_more_cautious(seed):
    gaps = np.random.default_rng(seed).normal(0.01, 0.02, 10)
    plain = stats.ttest_1samp(gaps, 0).pvalue
    assert corrected_estimate(gaps, 0).p == pytest.approx(plain)
    assert corrected_estimate(gaps, 1 / 8).p > plain


def test_equal_values_prove_no_more_than_a_sign_test():
    assert corrected_estimate([0, 0, 0], 0.1).p == 1
    assert corrected_estimate([0.1, 0.1, 0.1], 0.1).p == 0.25


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.6]) == pytest.approx([0.04, 0.09, 0.09, 0.6])
