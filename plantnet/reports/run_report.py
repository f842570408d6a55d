"""A run's report.html."""

import numpy as np
import pandas as pd
import torch
from markupsafe import Markup

from plantnet.inference.explain import overlay
from plantnet.models.calibrated import CalibratedModel
from plantnet.photos.pixels import pixel_store
from plantnet.reports.pages import write_page
from plantnet.reports.plots import curves
from plantnet.reports.tables import Table, breakdown_table, confusion_view, headline_table
from plantnet.runs.folder import RunFolder
from plantnet.runs.metrics import EvaluationMetrics, Metrics, RunMetrics
from plantnet.runs.tables import read_history, read_left_out

MOST_PHOTOS = 18
MOST_LEFT_OUT = 50


def write_run_report(
    run: RunFolder, metrics: Metrics, predictions: pd.DataFrame, model: CalibratedModel
) -> None:
    """`predictions` are those of the test split, or of validation for a final fit."""
    split = "test" if metrics.test else "val"
    figures = metrics.held_out
    write_page(
        run.report,
        "run.html",
        title=run.path.resolve().name,
        summary=_summary(run, metrics, model),
        metrics=metrics,
        split=split,
        headline=headline_table(metrics),
        curves=_curves(read_history(run)) if run.history.exists() else None,
        confusion=confusion_view(metrics.classes, figures.confusion),
        per_class=breakdown_table("Class", figures.per_class),
        per_group=breakdown_table("Group", figures.per_group),
        mistakes=captioned_mistakes(predictions, model.network.size),
        attention=_attention(predictions, model),
        left_out=Table(
            ["File", "Why"], list(map(list, read_left_out(run).items()))[:MOST_LEFT_OUT]
        ),
    )


def captioned_mistakes(predictions: pd.DataFrame, size: int) -> list[tuple[np.ndarray, str]]:
    wrong = predictions[predictions["label"] != predictions["predicted"]]
    return _captioned(wrong.nlargest(MOST_PHOTOS, "confidence"), size)


def _captioned(photos: pd.DataFrame, size: int) -> list[tuple[np.ndarray, str]]:
    captions = [
        f"{row.label}, called {row.predicted} ({row.confidence:.0%}): {row.path}"
        for row in photos.itertuples()
    ]
    return (
        list(zip(pixel_store(size).rows(photos["sha256"])[:], captions, strict=True))
        if captions
        else []
    )


@torch.no_grad()
def _attention(predictions: pd.DataFrame, model: CalibratedModel) -> list[tuple[np.ndarray, str]]:
    photos = _captioned(predictions.drop_duplicates("label")[:MOST_PHOTOS], model.network.size)
    maps = model.network.attention_map(torch.from_numpy(np.stack([pixels for pixels, _ in photos])))
    if maps is None:
        return []
    return [(overlay(x, heat), text) for (x, text), heat in zip(photos, maps.numpy(), strict=True)]


def _curves(history: pd.DataFrame) -> Markup:
    return curves(
        {
            "Loss": {"training": history["train_loss"], "validation": history["val_loss"]},
            "Accuracy": {
                "training": history["train_accuracy"],
                "validation": history["val_accuracy"],
            },
            "Learning rate at the first step": {"": history["lr"]},
        }
    )


def _summary(run: RunFolder, metrics: Metrics, model: CalibratedModel) -> str:
    network = f"{model.network.architecture['name']} at {model.network.size} px"
    if isinstance(metrics, EvaluationMetrics):
        return f"{metrics.run} ({network}), evaluated on {metrics.subject}."
    assert isinstance(metrics, RunMetrics)
    config = run.read_config()
    counts = ", ".join(f"{count} {split}" for split, count in vars(metrics.photos).items())
    return (
        f"{network} with scheduler {config['scheduler']['name']}, on {metrics.subject}, "
        f"fold {config['fold']} (split: {metrics.split}). Photos: {counts}."
    )
