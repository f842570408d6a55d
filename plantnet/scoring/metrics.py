"""A run's figures, from its table of predictions."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from plantnet.runs.folder import RunFolder
from plantnet.runs.metrics import (
    Answered,
    ClassScores,
    EvaluationMetrics,
    GroupScores,
    RunMetrics,
    Scores,
)
from plantnet.runs.tables import read_predictions
from plantnet.scoring.intervals import figures, score_intervals

CALIBRATION_BINS = 15


def score_split(predictions: pd.DataFrame, classes: Sequence[str]) -> Scores:
    """Every figure for a table with `label`, `predicted` and `confidence`.

    It may also have `group`, `site`, `source` and `uncertain`.
    """
    labels, predicted = _numbered(predictions, classes)
    intervals = score_intervals(labels, predicted, predictions.get("group"))
    confusion = _confusion(labels, predicted, len(classes))
    return Scores(
        **vars(_group_scores(predictions, classes)),
        intervals={name: (low, high) for name, (_, low, high) in intervals.items()},
        calibration_error=calibration_error(predictions),
        per_class=dict(zip(classes, _class_scores(confusion), strict=True)),
        per_group=_scores_by("site", predictions, classes),
        per_source=_scores_by("source", predictions, classes),
        confusion=confusion.tolist(),
        answered=_answered(predictions) if "uncertain" in predictions else None,
    )


def current_metrics(run: RunFolder) -> RunMetrics | EvaluationMetrics:
    """The folder's figures. Format 1 has false intervals, so they are computed again."""
    metrics = run.read_any_metrics()
    if metrics.format > 1:
        return metrics
    if run.config.exists() and metrics.data == "folder":
        metrics.subject = Path(run.read_config()["data"]["root"]).name
    if metrics.val:
        metrics.val = _rescored(metrics.val, _as_table(metrics.val), metrics.classes)
    if metrics.test:
        metrics.test = _rescored(metrics.test, read_predictions(run), metrics.classes)
    return metrics


def reliability(predictions: pd.DataFrame, bins: int = CALIBRATION_BINS) -> pd.DataFrame:
    """For each equal range of confidence that has photos: how many, how sure, and how right."""
    table = pd.DataFrame(
        {
            "confidence": predictions["confidence"].astype(float),
            "right": predictions["label"] == predictions["predicted"],
        }
    )
    places = np.minimum(table["confidence"] * bins, bins - 1).to_numpy(int)
    return table.groupby(places).agg(
        photos=("right", "size"), confidence=("confidence", "mean"), accuracy=("right", "mean")
    )


def calibration_error(predictions: pd.DataFrame) -> float:
    """Expected calibration error: the gap between confidence and accuracy, over equal bins."""
    bins = reliability(predictions)
    gaps = (bins["confidence"] - bins["accuracy"]).abs()
    return float(np.average(gaps, weights=bins["photos"]))


def _numbered(predictions: pd.DataFrame, classes: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    index = pd.Index(classes)
    return index.get_indexer(predictions["label"]), index.get_indexer(predictions["predicted"])


def _confusion(labels: np.ndarray, predicted: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(labels * count + predicted, minlength=count**2).reshape(count, count)


def _class_scores(confusion: np.ndarray) -> list[ClassScores]:
    total = int(confusion.sum())
    tallies = np.column_stack([confusion.diagonal(), confusion.sum(1), confusion.sum(0)])
    return [
        ClassScores(
            precision=hits / max(called, 1) if photos else None,
            recall=hits / photos if photos else None,
            f1=2 * hits / (photos + called) if photos else None,
            specificity=1 - (called - hits) / max(total - photos, 1),
            photos=photos,
        )
        for hits, photos, called in tallies.tolist()
    ]


def _group_scores(predictions: pd.DataFrame, classes: Sequence[str]) -> GroupScores:
    labels, predicted = _numbered(predictions, classes)
    each = _class_scores(_confusion(labels, predicted, len(classes)))
    specificity = float(np.mean([scores.specificity for scores in each if scores.photos]))
    headline = {name: figure.value for name, figure in figures(labels, predicted).items()}
    return GroupScores(**headline, specificity=specificity, photos=len(labels))


def _scores_by(
    column: str, predictions: pd.DataFrame, classes: Sequence[str]
) -> dict[str, GroupScores]:
    if column not in predictions or not predictions[column].any():
        return {}
    return {str(name): _group_scores(rows, classes) for name, rows in predictions.groupby(column)}


def _answered(predictions: pd.DataFrame) -> Answered:
    answered = predictions[~predictions["uncertain"]]
    right = answered["label"] == answered["predicted"]
    accuracy = float(right.mean()) if len(right) else None
    return Answered(share=len(answered) / len(predictions), accuracy=accuracy)


def _as_table(scores: Scores) -> pd.DataFrame:
    """The photos behind a confusion matrix."""
    names = np.array(list(scores.per_class), object)
    cells = np.repeat(np.arange(len(names) ** 2), np.ravel(scores.confusion))
    labels, predicted = np.divmod(cells, len(names))
    return pd.DataFrame({"label": names[labels], "predicted": names[predicted], "confidence": 1.0})


def _rescored(old: Scores, predictions: pd.DataFrame, classes: Sequence[str]) -> Scores:
    if old.per_group and "group" in predictions:
        predictions = predictions.assign(site=predictions["group"])
    new = score_split(predictions, classes)
    if "group" not in predictions:  # only the old margins know of the groups
        for name, (low, high) in new.intervals.items():
            shift = getattr(new, name) - getattr(old, name)
            old_low, old_high = np.clip(np.add(old.intervals[name], shift), 0, 1).tolist()
            new.intervals[name] = (min(low, old_low), max(high, old_high))
    per_group = new.per_group or old.per_group
    return replace(new, calibration_error=old.calibration_error, per_group=per_group)
