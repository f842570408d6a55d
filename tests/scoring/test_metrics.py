import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

from plantnet.files import read_json, write_json
from plantnet.runs.folder import RunFolder
from plantnet.scoring.metrics import current_metrics, score_split

CLASSES = ["a", "b", "c", "absent"]


def table(labels, predicted, groups=None, confidence=0.9):
    groups = range(len(labels)) if groups is None else groups
    columns = {"label": labels, "predicted": predicted, "group": groups}
    return pd.DataFrame(columns).assign(site="", confidence=confidence)


@pytest.mark.parametrize("seed", range(4))
def test_figures_equal_scikit_learn_on_unequal_and_absent_classes(seed):
    random = np.random.default_rng(seed)
    labels = random.choice(["a", "b"], 200, p=[0.9, 0.1])
    predicted = np.where(
        random.random(200) < 0.2, random.choice(CLASSES[: 2 + seed % 2], 200), labels
    )
    figures = asdict(score_split(table(labels, predicted), CLASSES))
    macro = reference.precision_recall_fscore_support(
        labels, predicted, labels=["a", "b"], average="macro", zero_division=0
    )
    assert [figures[key] for key in ("precision", "recall", "f1")] == pytest.approx(macro[:3])
    assert figures["accuracy"] == pytest.approx(reference.accuracy_score(labels, predicted))
    assert (
        figures["confusion"]
        == reference.confusion_matrix(labels, predicted, labels=CLASSES).tolist()
    )
    specificity = reference.recall_score(labels != "b", predicted != "b")
    assert figures["per_class"]["b"]["specificity"] == pytest.approx(specificity)
    assert all(low < figures[key] < high for key, (low, high) in figures["intervals"].items())


def test_related_photos_widen_the_interval():
    labels, predicted = ["a", "b"] * 100, ["a", "b"] * 80 + ["b", "a"] * 20
    alone, grouped = (
        np.ptp(score_split(table(labels, predicted, groups), CLASSES).intervals["accuracy"])
        for groups in (np.arange(200), np.arange(200) // 10)
    )
    assert alone == pytest.approx(2 * 1.96 * np.sqrt(0.8 * 0.2 / 200), rel=0.15)
    assert grouped > 2.5 * alone


def test_a_perfect_score_on_few_photos_still_has_doubt():
    figures = asdict(score_split(table(["a", "b"] * 5, ["a", "b"] * 5), CLASSES))
    low, high = figures["intervals"]["accuracy"]
    assert 0.65 < low <= 0.025**0.1 and high == 1  # ten of ten is not rare for a model that good
    assert figures["calibration_error"] == pytest.approx(0.1)


def test_a_class_with_no_photo_is_not_tested_and_not_averaged():
    scores = score_split(table(["a", "a", "b", "b"], ["a", "c", "b", "b"]), CLASSES)
    assert scores.f1 == pytest.approx((2 / 3 + 1) / 2)
    assert scores.not_tested == ["c", "absent"] and scores.per_class["c"].f1 is None


def test_sources_and_answers_get_figures_of_their_own():
    photos = table(list("aabb"), list("abbb"))
    photos = photos.assign(source=list("xxyy"), uncertain=[False, True, False, False])
    scores = score_split(photos, CLASSES)
    assert {name: own.accuracy for name, own in scores.per_source.items()} == {"x": 0.5, "y": 1}
    assert asdict(scores.answered) == {"share": 0.75, "accuracy": 1}


@pytest.mark.parametrize(
    ("labels", "predicted", "at_chance"),
    [
        ("a" * 95 + "b" * 5, "a" * 100, True),
        ("ab" * 50, "aabb" * 25, True),
        ("ab", "ab", False),
        ("a" * 200 + "b" * 20, "a" * 170 + "b" * 50, False),  # below the commonest class's share
        ("a" * 40, "aaab" * 10, False),
        ("a" * 40, "abcb" * 10, True),
    ],
)
def test_chance(labels, predicted, at_chance):
    assert score_split(table(list(labels), list(predicted)), CLASSES).at_chance == at_chance


def test_the_false_intervals_of_format_1_are_computed_again(tmp_path):
    old = next(Path(__file__).parents[1].glob("runs/format1/*/metrics.json")).parent
    run = RunFolder(shutil.copytree(old, tmp_path / "run"))
    record = read_json(run.metrics)
    for split in ("val", "test"):
        record[split]["intervals"]["recall"] = [0.24, 0.26]
    write_json(run.metrics, record)
    metrics = current_metrics(run)
    assert (metrics.val.recall, metrics.test.recall) == (0.25, 0.25)
    assert min(metrics.val.intervals["recall"][1], metrics.test.intervals["recall"][1]) > 0.7
    assert read_json(run.metrics) == record
