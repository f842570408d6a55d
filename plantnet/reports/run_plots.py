"""The plots of one run or evaluation."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from plantnet.reports.matrix_plot import confusion_plot
from plantnet.reports.plots import COLOURS, Plot, epoch_curves, new_axes
from plantnet.reports.tables import confusion_table
from plantnet.runs.metrics import Scores
from plantnet.scoring.metrics import reliability

RELIABILITY_BINS = 10
MOST_POINTS = 200


def trust_plots(predictions: pd.DataFrame, scores: Scores) -> list[Plot]:
    return [
        Plot(
            "answered",
            "Accuracy if only the photos of highest confidence are answered. The dot is what the "
            "model does: it also flags photos that look unfamiliar.",
            partial(_answered, predictions, scores),
        ),
        Plot(
            "reliability",
            "Below the diagonal the model is too sure, and above it too modest. Numbers count "
            f"photos. The mean gap (expected calibration error) is {scores.calibration_error:.3f}.",
            partial(_reliability, predictions),
        ),
    ]


def matrix_plot(scores: Scores) -> Plot:
    counts = confusion_table(scores)
    return Plot("confusion", "", partial(confusion_plot, counts), on_page=False)


def training_plots(history: pd.DataFrame) -> list[Plot]:
    def both(measure: str) -> dict[str, pd.DataFrame]:
        return {
            "training": history[[f"train_{measure}"]],
            "validation": history[[f"val_{measure}"]],
        }

    rate = {"": history[["lr"]]}
    return [
        Plot("loss", "Loss.", partial(epoch_curves, "Loss", both("loss"))),
        Plot(
            "accuracy",
            "Training photos are augmented, and so harder.",
            partial(epoch_curves, "Accuracy", both("accuracy")),
        ),
        Plot(
            "learning-rate",
            "The rate at each epoch's first step.",
            partial(epoch_curves, "Learning rate", rate),
        ),
    ]


def accuracy_by_share(predictions: pd.DataFrame) -> pd.Series:
    """The accuracy of the most confident photos, by their share. Ties are answered together."""
    right = predictions["label"] == predictions["predicted"]
    steps = right.groupby(-predictions["confidence"]).agg(["sum", "size"]).cumsum()
    accuracy = steps["sum"] / steps["size"]
    return accuracy.set_axis(steps["size"] / len(predictions))


def _answered(predictions: pd.DataFrame, scores: Scores) -> Figure:
    figure, axes = new_axes("Share of photos answered", "Accuracy of the answers")
    curve = accuracy_by_share(predictions)
    curve = curve.iloc[np.unique(np.linspace(0, len(curve) - 1, MOST_POINTS).astype(int))]
    axes.plot(curve.index, curve.to_numpy(), color=COLOURS[0], label="by confidence")
    if scores.answered and scores.answered.accuracy is not None:
        point = (scores.answered.share, scores.answered.accuracy)
        axes.plot(*point, "o", color=COLOURS[1], markersize=5, label="not flagged as uncertain")
    lowest = min(axes.get_ylim()[0], 0.9)
    axes.set(xlim=(0, 1.02), ylim=(max(lowest, -0.02), 1 + 0.04 * (1 - lowest)))
    axes.legend()
    return figure


def _reliability(predictions: pd.DataFrame) -> Figure:
    figure, axes = new_axes("Confidence", "Accuracy")
    bins = reliability(predictions, RELIABILITY_BINS)
    axes.plot([0, 1], [0, 1], "--", color="#777777", linewidth=0.8, label="as sure as it is right")
    axes.plot(bins["confidence"], bins["accuracy"], "o-", color=COLOURS[0], label="this model")
    for row in bins.itertuples():
        axes.text(row.confidence, row.accuracy + 0.035, row.photos, size=6.5, ha="center")
    axes.set(xlim=(0, 1.05), ylim=(-0.03, 1.1))
    axes.legend(loc="lower right")
    return figure
