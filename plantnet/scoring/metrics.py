"""A run's figures, with intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse, stats
from torchmetrics.functional import classification

from plantnet.runs.metrics import HEADLINE, Answered, ClassScores, GroupScores, Scores

RESAMPLES = 1000
# With fewer groups than this, such as one held-out farm, the photos are resampled instead.
FEWEST_GROUPS = 5
CALIBRATION_BINS = 15

_SCORES: dict[str, Any] = {
    "precision": classification.multiclass_precision,
    "recall": classification.multiclass_recall,
    "f1": classification.multiclass_f1_score,
    "specificity": classification.multiclass_specificity,
}


def headline(predicted: torch.Tensor, targets: torch.Tensor, count: int) -> dict[str, float]:
    """Plain accuracy, and macro averages over the classes that occur or are predicted."""
    accuracy = classification.multiclass_accuracy(predicted, targets, count, average="micro")
    macro = {k: score(predicted, targets, count, average="macro") for k, score in _SCORES.items()}
    return {name: value.item() for name, value in {"accuracy": accuracy, **macro}.items()}


def score_split(predictions: pd.DataFrame, classes: Sequence[str]) -> Scores:
    """Every figure for a table from `predict_table`."""
    index = pd.Index(classes)
    targets = torch.tensor(index.get_indexer(predictions["label"]))
    predicted = torch.tensor(index.get_indexer(predictions["predicted"]))
    count = len(classes)
    figures: dict[str, Any] = headline(predicted, targets, count)
    confusion = classification.multiclass_confusion_matrix(predicted, targets, count)
    per_class = {k: f(predicted, targets, count, average="none") for k, f in _SCORES.items()}
    per_class["photos"] = confusion.sum(1)
    groups = pd.factorize(predictions["group"], sort=True)[0]
    if groups.max() + 1 < FEWEST_GROUPS:
        groups = np.arange(len(groups))
    resampled = _bootstrap(predicted.numpy(), targets.numpy(), groups, count)

    def by(column: str) -> dict[str, GroupScores]:
        if column not in predictions or not predictions[column].any():
            return {}
        return {
            name: GroupScores(photos=len(rows), **headline(predicted[rows], targets[rows], count))
            for name, rows in predictions.groupby(column).indices.items()
        }

    return Scores(
        **figures,
        photos=len(targets),
        intervals={k: _interval(figures[k], resampled[k], len(targets)) for k in HEADLINE},
        calibration_error=calibration_error(predictions),
        per_class={
            name: ClassScores(**{k: values[i].item() for k, values in per_class.items()})
            for i, name in enumerate(classes)
        },
        per_group=by("site"),
        per_source=by("source"),
        confusion=confusion.tolist(),
        answered=_answered(predictions) if "uncertain" in predictions else None,
    )


def _answered(predictions: pd.DataFrame) -> Answered:
    sure = predictions[~predictions["uncertain"]]
    accuracy = float((sure["label"] == sure["predicted"]).mean()) if len(sure) else None
    return Answered(share=len(sure) / len(predictions), accuracy=accuracy)


def calibration_error(predictions: pd.DataFrame) -> float:
    """Expected calibration error: the gap between confidence and accuracy, over equal bins."""
    confidence = torch.tensor(predictions["confidence"].astype(float).to_numpy())
    right = torch.tensor((predictions["label"] == predictions["predicted"]).to_numpy())
    return classification.binary_calibration_error(confidence, right, CALIBRATION_BINS).item()


def _bootstrap(
    predicted: np.ndarray, targets: np.ndarray, groups: np.ndarray, count: int
) -> dict[str, np.ndarray]:
    """The headline figures of resampled groups, all at once rather than by 4,000 library calls."""
    size = groups.max() + 1
    weights = np.random.default_rng(0).multinomial(size, np.full(size, 1 / size), RESAMPLES)

    def tally(classes: np.ndarray, values: np.ndarray) -> np.ndarray:
        return weights @ sparse.csr_array((values, (groups, classes)), (size, count))

    ones = np.ones(len(targets))
    hits = tally(targets, ones * (predicted == targets))
    actual, called = tally(targets, ones), tally(predicted, ones)
    present = (actual + called > 0).sum(1)
    return {
        "accuracy": hits.sum(1) / actual.sum(1),
        "precision": (hits / called.clip(1)).sum(1) / present,
        "recall": (hits / actual.clip(1)).sum(1) / present,
        "f1": (2 * hits / (actual + called).clip(1)).sum(1) / present,
    }


def _interval(value: float, resampled: np.ndarray, photos: int) -> tuple[float, float]:
    """Never narrower than Wilson's interval, as a bootstrap finds no doubt in a perfect score."""
    low, high = np.percentile(resampled, [2.5, 97.5])
    wilson = stats.binomtest(round(value * photos), photos).proportion_ci(method="wilson")
    return float(min(low, wilson.low, value)), float(max(high, wilson.high, value))
