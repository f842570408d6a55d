"""Runs a trained model over stored photos, and writes what it predicted and how well."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from plantnet.console import track
from plantnet.csvfile import write_csv
from plantnet.data.store import Rows
from plantnet.inference.calibration import CalibratedModel
from plantnet.runs.folder import RunFolder
from plantnet.training.metrics import score_split

BATCH = 32


@torch.no_grad()
def embed_rows(embed: Callable[[Tensor], Tensor], rows: Rows, device: torch.device) -> Tensor:
    batches = track(rows.batches(BATCH), "Scoring", math.ceil(len(rows) / BATCH))
    return torch.cat([embed(torch.from_numpy(batch).to(device)) for batch in batches])


@torch.no_grad()
def predict_table(model: CalibratedModel, photos: pd.DataFrame, embeddings: Tensor) -> pd.DataFrame:
    """`photos` with `predicted` and `confidence`."""
    confidence, predicted = model.judge(embeddings)[0].cpu().max(1)
    names = np.array(model.classes, object)[predicted.numpy()]
    return photos.assign(predicted=names, confidence=confidence.double().numpy().round(6))


def record_test(
    run: RunFolder, predictions: pd.DataFrame, classes: Sequence[str]
) -> dict[str, Any]:
    columns = ["path", "label", "predicted", "confidence"]
    write_csv(run.predictions, predictions[columns].sort_values("path"))
    return score_split(predictions, classes)
