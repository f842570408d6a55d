"""Run folders with chosen predictions, for tests of figures and reports that need no training."""

import hashlib

import numpy as np
import pandas as pd

from plantnet.csvfile import write_csv
from plantnet.runs.folder import RunFolder
from plantnet.runs.metrics import PhotoCounts, RunMetrics, Timings
from plantnet.runs.records import write_record
from plantnet.runs.tables import write_predictions
from plantnet.scoring.metrics import score_split

CLASSES = ["rust", "spot"]


def predictions(photos, wrong):
    """Photos are numbers: even ones are rust, odd ones spot. Those in `wrong` get the other."""
    numbers = np.array(list(photos))
    hashes = [hashlib.sha256(str(number).encode()).hexdigest() for number in numbers]
    return pd.DataFrame(
        {
            "path": [f"{number}.jpg" for number in numbers],
            "label": np.take(CLASSES, numbers % 2),
            "predicted": np.take(CLASSES, (numbers + np.isin(numbers, list(wrong))) % 2),
            "confidence": 0.9,
            "uncertain": False,
            "reason": "",
            "group": hashes,
            "sha256": hashes,
        }
    )


def run_metrics(table, val=None, classes=CLASSES, seconds=1.0):
    return RunMetrics(
        data="folder",
        subject="leaves",
        classes=classes,
        split="folds",
        photos=PhotoCounts(train=8 * len(table), val=len(table), test=len(table)),
        parameters=1,
        test=score_split(table, classes),
        val=score_split(table if val is None else val, classes),
        test_digest="",
        versions={},
        timings=Timings(train_s=seconds),
    )


def write_run(path, table, val=None, curve=(0.5, 0.8), seconds=1.0):
    run = RunFolder(path)
    write_predictions(run.predictions, table)
    others = ["lr", "mean_lr", "train_loss", "val_loss", "train_accuracy", "val_accuracy"]
    write_csv(run.history, pd.DataFrame({"val_f1": curve, **dict.fromkeys(others, 0.1)}))
    write_record(run.metrics, run_metrics(table, val, seconds=seconds))
    return run
