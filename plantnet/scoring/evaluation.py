"""Scores a finished run on its own test split, or on another labelled set."""

from pathlib import Path
from typing import Any

import pandas as pd
import torch

from plantnet.console import say
from plantnet.csvfile import write_csv
from plantnet.data.datamodule import PhotoDataModule
from plantnet.errors import InputError, some
from plantnet.files import refuse_inside, write_json
from plantnet.models.devices import best_accelerator
from plantnet.models.fusion import folded
from plantnet.photos.catalog import announce, build_catalog, left_out, usable_photos
from plantnet.photos.pixels import pixel_store
from plantnet.reports.run_report import write_run_report
from plantnet.runs.folder import FORMAT, RunFolder
from plantnet.runs.photos import data_of, stored_split
from plantnet.runs.saved_model import load_model
from plantnet.runs.seen import SeenPhotos
from plantnet.scoring.readouts import predict_table, read_rows, record_test
from plantnet.training.job import Config, factory


def evaluate(run_path: Path, data_section: Config, out: Path) -> dict[str, Any]:
    """With no `_target_` in `data_section`, the run's own test photos, perhaps at a new root."""
    run, result = RunFolder(run_path), RunFolder(out)
    original = run.read_metrics()
    model = load_model(run)
    size = model.network.size
    own = "_target_" not in data_section
    data = data_of(run, data_section["root"]) if own else factory(data_section)()
    refuse_inside(out, data.location(), "out=FOLDER")
    if result.identity.exists() or (
        out.exists() and any(out.iterdir()) and not result.left_out.exists()
    ):
        raise InputError(f"{out} holds a run or other files; give a new folder with out=FOLDER.")

    reasons: dict[str, str] = {}
    copies = 0
    if own:
        photos = _own_test_photos(run, original, data, size)
        if data_section["root"] and not photos["sha256"].isin(data.listing.photos["sha256"]).all():
            raise InputError(
                f"The run's test photos are changed or missing in {data.listing.name}; "
                "to score another set, add data=folder."
            )
    else:
        photos, reasons, copies = _unseen_photos(run, data, size, model.classes)
    device = torch.device(best_accelerator())
    model.to(device)
    rows = pixel_store(size).rows(photos["sha256"])
    model.network = folded(model.network)
    predictions = predict_table(model, photos, read_rows(model.read, rows, device))

    write_csv(result.left_out, pd.DataFrame(sorted(reasons.items()), columns=["path", "reason"]))
    metrics = {
        "format": FORMAT,
        "run": str(run_path),
        "data": data.name,
        "classes": model.classes,
        "training_copies_left_out": copies,
        "test": record_test(result, predictions, model.classes),
    }
    write_run_report(result, metrics, predictions, model.cpu())
    write_json(result.metrics, metrics)
    return metrics


def _own_test_photos(
    run: RunFolder, metrics: dict[str, Any], data: PhotoDataModule, size: int
) -> pd.DataFrame:
    if not metrics["test"]:
        raise InputError(
            f"{run.path} is a final fit, with no test split; "
            "give new photos with data=folder data.root=PHOTOS."
        )
    photos = stored_split(run, "test", data, size)
    return photos.assign(site=photos["group"] if metrics["test"]["per_group"] else "")


def _unseen_photos(
    run: RunFolder, data: PhotoDataModule, size: int, classes: list[str]
) -> tuple[pd.DataFrame, dict[str, str], int]:
    """The photos to score, why others were left out, and how many of those the model has seen."""
    listing = data.listing
    listing.photos["label"] = _match_classes(listing.photos["label"], classes, listing.name)
    catalog = build_catalog(listing, [size], data.grouping, data.known_twins())
    photos = usable_photos(listing, catalog, keep_test=False)
    reasons = left_out(listing, catalog, photos)
    announce(reasons)
    recognised = SeenPhotos.load(run).recognises(list(photos["sha256"]))
    seen = photos["twin"].isin(photos.loc[recognised, "twin"])
    if seen.all():
        raise InputError(f"{run.path} was trained on all of {listing.name}; give other photos.")
    say(f"Left out {seen.sum()} copies and burst shots of photos that the model learned from.")
    reasons |= dict.fromkeys(photos.loc[seen, "path"], "the model learned from it or its twin")
    photos = photos[~seen].drop_duplicates("sha256")
    groups = photos["site"].where(photos["site"] != "", photos["twin"])
    return photos.assign(group=groups), reasons, int(seen.sum())


def _match_classes(labels: pd.Series, classes: list[str], source: str) -> pd.Series:
    """By name, and ignoring letter case where that leaves one candidate."""
    names = {}
    for label in labels.unique():
        alike = [name for name in classes if name.casefold() == label.casefold()]
        names[label] = label if label in classes or len(alike) != 1 else alike[0]
    if unknown := sorted(set(names.values()) - set(classes)):
        raise InputError(
            f"{source} has classes that the model does not know: {some(map(repr, unknown))}; "
            f"rename or remove them. It knows {some(map(repr, classes), 10)}."
        )
    return labels.map(names)
