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
    confidence, predicted = probabilities.max(1)
    doubtful = confidence < models[0].settings["min_confidence"]
    reasons = np.where(novelty > 1, "unfamiliar", np.where(doubtful, "doubtful", ""))
    return photos.assign(
        predicted=np.array(models[0].classes, object)[predicted.numpy()],
        confidence=confidence.double().numpy().round(6),
        novelty=novelty.numpy(),
        uncertain=reasons != "",
        reason=reasons,
    )
