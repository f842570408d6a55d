"""Runs a trained model over stored photos, and writes what it predicted and how well."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from plantnet.console import track
from plantnet.csvfile import write_csv
from plantnet.data.datamodule import PhotoDataModule
from plantnet.files import digest
from plantnet.models.calibrated import CalibratedModel, Readout, as_cue, read_out
from plantnet.models.classifier import Classifier
from plantnet.models.fusion import folded
from plantnet.models.trunk import last_layer, split_frozen
from plantnet.photos.pixels import pixel_store
from plantnet.photos.store import Rows
from plantnet.runs.folder import FORMAT, RunFolder
from plantnet.scoring.metrics import score_split

BATCH = 8  # larger ones are slower on a CPU, as they overflow its cache
LIBRARIES = ("plantnet", "torch", "lightning", "timm", "albumentations", "pillow")
# Enough training photos to describe what is familiar, at a small share of one epoch's cost.
FAMILIAR_PHOTOS = 512


def calibrate_and_score(
    network: Classifier, data: PhotoDataModule, run: RunFolder, views: int
) -> tuple[CalibratedModel, dict[str, Any], pd.DataFrame]:
    """Calibrates on the validation split, and only then reads the test split."""
    trunk, top = split_frozen(network.eval())
    cue_layer = "body" if trunk is None else last_layer(trunk)
    device = network.head.weight.device
    fast = cache(lambda: folded(network))

    def readout(photos: pd.DataFrame, views: int = views) -> Readout:
        if data.features and views == 1:
            rows = data.plain_inputs(photos)
            return read_rows(
                lambda stored: Readout(top(stored.clone()), as_cue(stored)), rows, device
            )
        rows = pixel_store(data.size).rows(photos["sha256"])
        return read_rows(partial(read_out, fast(), cue_layer, views), rows, device)

    train, val, test = (data.part(split) for split in ("train", "val", "test"))
    # Classes take turns, so that rare ones are familiar too.
    turns = np.argsort(train.groupby("label").cumcount().to_numpy(), kind="stable")
    familiar = train.iloc[turns[: max(FAMILIAR_PHOTOS, 4 * len(data.classes))]]
    cues = readout(familiar, views=1).cues
    model = CalibratedModel(network, data.classes, cues, cue_layer, views=views).eval()
    validation = readout(val)
    model.calibrate(validation, torch.tensor(data.targets(val)))
    predictions = predict_table(model, val, validation)
    metrics: dict[str, Any] = {
        "format": FORMAT,
        "data": data.name,
        "classes": data.classes,
        "split": data.kind,
        "photos": {"train": len(train), "val": len(val), "test": len(test)},
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "val": score_split(predictions, data.classes),
        "test": None,
        "test_digest": digest(sorted(test["sha256"])),
        "versions": {name: version(name) for name in LIBRARIES},
    }
    if len(test):
        predictions = predict_table(model, test, readout(test))
        metrics["test"] = record_test(run, predictions, data.classes)
    return model, metrics, predictions


@torch.no_grad()
def read_rows(read: Callable[[Tensor], Readout], rows: Rows, device: torch.device) -> Readout:
    batches = track(rows.batches(BATCH), "Scoring", math.ceil(len(rows) / BATCH))
    readouts = [read(torch.from_numpy(batch).to(device)) for batch in batches]
    return Readout(*map(torch.cat, zip(*readouts, strict=True)))


@torch.no_grad()
def predict_table(model: CalibratedModel, photos: pd.DataFrame, readout: Readout) -> pd.DataFrame:
    """`photos` with `predicted` and `confidence`."""
    confidence, predicted = model.judge(readout)[0].cpu().max(1)
    names = np.array(model.classes, object)[predicted.numpy()]
    return photos.assign(predicted=names, confidence=confidence.double().numpy().round(6))


def record_test(
    run: RunFolder, predictions: pd.DataFrame, classes: Sequence[str]
) -> dict[str, Any]:
    columns = ["path", "label", "predicted", "confidence"]
    write_csv(run.predictions, predictions[columns].sort_values("path"))
    return score_split(predictions, classes)
