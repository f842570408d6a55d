import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference

from benchmarks.intervals import Curve, World, epochs, measure, runs, sweeps
from plantnet.scoring.intervals import (
    paired_differences,
    score_intervals,
)

CASES = [
    (runs, World(30, 2, 20, 0.93, rare_errors=8)),
    (runs, World(100, 2, 20, 0.93, rare_errors=8, grouping="bursts")),
    (runs, World(250, 5, 20, 0.99, rare_errors=8, grouping="sites")),
    (runs, World(30, 24, 1, 0.4, stratified=False)),
    (runs, World(300, 100, 1, 0.75)),
    (sweeps, World(30, 2, 20, 0.99)),
    (epochs, Curve(8, 0.03, 30, 0.99)),
]


@pytest.mark.parametrize(("simulate", "case"), CASES)
def test_intervals_cover_the_truth(simulate, case):
    results = measure(simulate, case, 200)
    assert results["coverage"].min() >= 0.93, results
    assert results["holds_estimate"].all()


def test_intervals_are_not_needlessly_wide():
    assert measure(runs, World(250, 5, 1, 0.75), 200)["width"].max() < 1.4


@pytest.mark.parametrize("seed", range(20))
def test_values_equal_scikit_learn_over_the_tested_classes(seed):
    random = np.random.default_rng(seed)
    photos = random.integers(1, 60)
    labels = random.choice(["b", "c", "d"], photos, p=[0.8, 0.15, 0.05])
    predicted = np.where(random.random(photos) < 0.3, random.choice(list("abcde"), photos), labels)
    scores = score_intervals(labels, predicted, random.integers(0, 12, photos))
    macro = reference.precision_recall_fscore_support(
        labels, predicted, labels=np.unique(labels), average="macro", zero_division=0
    )
    expected = [reference.accuracy_score(labels, predicted), *macro[:3]]
    assert [score.value for score in scores.values()] == pytest.approx(expected)
    assert all(
        0 <= low <= value <= high <= 1 and low < high for value, low, high in scores.values()
    )


@pytest.mark.parametrize(("right", "photos"), [(0, 30), (20, 30), (30, 30), (224, 231)])
def test_plain_accuracy_is_close_to_clopper_and_pearson(right, photos):
    accuracy = score_intervals(np.zeros(photos), np.arange(photos) >= right)["accuracy"]
    exact = stats.binomtest(right, photos).proportion_ci()
    assert accuracy[1:] == pytest.approx(tuple(exact), abs=1 / photos)  # within one photo


def test_three_rare_photos_that_are_all_right_leave_much_doubt():
    labels = ["common"] * 97 + ["rare"] * 3
    # A rare class with a recall of 0.3 gives three out of three more than once in forty times.
    assert 0.5 < score_intervals(labels, labels)["recall"].low < (1 + 0.3) / 2


def test_pairing_finds_a_lead_that_separate_intervals_hide():
    labels = np.arange(200) % 2
    before = np.where(np.arange(200) < 50, 1 - labels, labels)
    after = np.where(np.arange(200) < 38, 1 - labels, labels)
    assert score_intervals(labels, after)["f1"].low < score_intervals(labels, before)["f1"].value
    gain = paired_differences(labels, before, after)["f1"]
    assert gain.value == pytest.approx(0.06) and gain.low > 0 and gain.p < 0.05
    loss = paired_differences(labels, after, before)["f1"]
    assert loss == pytest.approx((-gain.value, -gain.high, -gain.low, gain.p))


def test_models_that_agree_on_every_photo_may_still_differ():
    labels = np.arange(30) % 2
    same = paired_differences(labels, labels, labels)["accuracy"]
    assert (same.value, same.p) == (0, 1) and same.low < -0.05 < 0.05 < same.high
