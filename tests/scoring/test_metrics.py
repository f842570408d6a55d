from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn import metrics as reference

from plantnet.scoring.metrics import score_split
from plantnet.training import hardware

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
        labels, predicted, average="macro", zero_division=0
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
    assert figures["intervals"]["accuracy"] == pytest.approx([0.7225, 1], abs=1e-4)
    assert figures["calibration_error"] == pytest.approx(0.1)


def test_precision_follows_the_device(monkeypatch):
    for capability, expected in (((7, 5), "16-mixed"), ((8, 0), "bf16-mixed")):
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda c=capability: c)
        assert hardware.best_precision("cuda") == expected
    for native, expected in ((False, "32-true"), (True, "bf16-mixed")):
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda n=native: n)
        assert hardware.best_precision("cpu") == expected
