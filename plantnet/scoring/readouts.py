"""Runs trained models over stored photos, and tabulates their answers."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from plantnet.console import track
from plantnet.models.calibrated import CalibratedModel, Readout
from plantnet.photos.store import Rows

BATCH = 8  # larger ones are slower on a CPU, as they overflow its cache
# Enough training photos to describe what is familiar, at a small share of one epoch's cost.
FAMILIAR_PHOTOS = 512


def familiar_sample(train: pd.DataFrame) -> pd.DataFrame:
    """Classes take turns, so that rare ones are familiar too."""
    turns = train.groupby("label").cumcount().to_numpy()
    count = max(FAMILIAR_PHOTOS, 4 * train["label"].nunique())
    return train.iloc[np.argsort(turns, kind="stable")[:count]]


@torch.no_grad()
def read_rows(read: Callable[[Tensor], Readout], rows: Rows, device: torch.device) -> Readout:
    batches = track(rows.batches(BATCH), "Scoring", math.ceil(len(rows) / BATCH))
    readouts = [read(torch.from_numpy(batch).to(device)) for batch in batches]
    return Readout(*map(torch.cat, zip(*readouts, strict=True)))


@torch.no_grad()
def predict_table(
    models: Sequence[CalibratedModel], photos: pd.DataFrame, readouts: Sequence[Readout]
) -> pd.DataFrame:
    """`photos` with the models' mean `predicted`, `confidence`, `novelty` and their flag."""
    verdicts = [model.judge(readout) for model, readout in zip(models, readouts, strict=True)]
    probabilities, novelty = (
        torch.stack(part).mean(0).cpu() for part in zip(*verdicts, strict=True)
    )
    return tabulate(models[0], photos, probabilities, novelty)


def tabulate(
    model: CalibratedModel, photos: pd.DataFrame, probabilities: Tensor, novelty: Tensor
) -> pd.DataFrame:
    confidence, predicted = probabilities.max(1)
    doubtful = confidence < model.settings["min_confidence"]
    reasons = np.where(novelty > 1, "unfamiliar", np.where(doubtful, "doubtful", ""))
    return photos.assign(
        predicted=np.array(model.classes, object)[predicted.numpy()],
        confidence=confidence.double().numpy().round(6),
        novelty=novelty.numpy(),
        uncertain=reasons != "",
        reason=reasons,
    )
