"""A run's CSV files, which are named with a remedy if they are damaged."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from plantnet.csvfile import read_csv, write_csv
from plantnet.runs.folder import RunFolder
from plantnet.runs.records import damaged

SPLIT_COLUMNS = ["path", "label", "group", "split", "sha256"]
PREDICTION_COLUMNS = ["path", "label", "predicted", "confidence"]
# Format 1 lacks these. Its splits.csv has the last two.
LATER_PREDICTION_COLUMNS = ["uncertain", "reason", "group", "sha256"]


def read_splits(run: RunFolder) -> pd.DataFrame:
    photos = _read(run.splits, SPLIT_COLUMNS)
    expected = run.read_identity().photos if run.identity.exists() else None
    if expected is None and run.finished:
        counts = run.read_metrics().photos
        expected = counts.train + counts.val + counts.test
    if expected not in (None, len(photos)) or not (photos["sha256"].str.len() == 64).all():
        raise damaged(run.splits)
    return photos


def write_splits(run: RunFolder, photos: pd.DataFrame) -> None:
    write_csv(run.splits, photos[SPLIT_COLUMNS + _source_column(photos)])


def read_left_out(run: RunFolder) -> dict[str, str]:
    table = _read(run.left_out, ["path", "reason"])
    return dict(zip(table["path"], table["reason"], strict=True))


def write_left_out(file: Path, reasons: Mapping[str, str]) -> None:
    write_csv(file, pd.DataFrame(sorted(reasons.items()), columns=["path", "reason"]))


def read_predictions(run: RunFolder) -> pd.DataFrame:
    """`confidence` is a number, and `uncertain`, if it is there, a truth value."""
    table = _read(run.predictions, PREDICTION_COLUMNS)
    table["confidence"] = pd.to_numeric(table["confidence"], errors="coerce")
    if table["confidence"].isna().any() or len(table) != run.read_any_metrics().held_out.photos:
        raise damaged(run.predictions)
    if "uncertain" in table:
        table["uncertain"] = table["uncertain"].str.lower() == "true"
    elif run.splits.exists():
        table = table.merge(read_splits(run)[["path", "group", "sha256"]], on="path", how="left")
    return table


def write_predictions(file: Path, predictions: pd.DataFrame) -> None:
    columns = PREDICTION_COLUMNS + LATER_PREDICTION_COLUMNS + _source_column(predictions)
    write_csv(file, predictions[columns].sort_values("path"))


def read_history(run: RunFolder) -> pd.DataFrame:
    history = _read(run.history, ["mean_lr", "val_f1"]).apply(pd.to_numeric, errors="coerce")
    if history.isna().any(axis=None) or len(history) < _fewest_epochs(run):
        raise damaged(run.history)
    return history


def _fewest_epochs(run: RunFolder) -> int:
    if not (run.finished and run.config.exists()):
        return 1
    config = run.read_config()
    return 1 if config["fit"]["patience"] else config["trainer"]["max_epochs"]


def _source_column(photos: pd.DataFrame) -> list[str]:
    return ["source"] if "source" in photos and photos["source"].any() else []


def _read(file: Path, columns: Sequence[str]) -> pd.DataFrame:
    try:
        table = read_csv(file)
    except OSError, ValueError, TypeError, AttributeError:
        raise damaged(file) from None
    if not set(columns) <= set(table.columns):
        raise damaged(file)
    return table
