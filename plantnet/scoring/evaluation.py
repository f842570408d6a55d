"""Scores a finished run on its own test split, or a run or an ensemble on another labelled set."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from plantnet.data.datamodule import PhotoDataModule
from plantnet.errors import InputError, some
from plantnet.models.calibrated import CalibratedModel
from plantnet.models.devices import full_precision
from plantnet.models.fusion import folded
from plantnet.photos.catalog import announce, with_files
from plantnet.photos.names import match_classes
from plantnet.photos.pixels import pixel_store
from plantnet.photos.sources import Listing
from plantnet.runs.folder import RunFolder
from plantnet.runs.metrics import Scores
from plantnet.runs.photos import seen_by, stored_split, with_originals
from plantnet.runs.saved_model import load_model
from plantnet.scoring.metrics import score_split
from plantnet.scoring.readouts import predict_table, read_rows

SEEN = "the model learned from it or its twin"
REPEAT = "identical to another file, which is scored"


@dataclass
class Evaluation:
    """Every listed file is in `predictions` or in `left_out`."""

    models: list[CalibratedModel]
    predictions: pd.DataFrame
    scores: Scores
    left_out: dict[str, str]  # path: reason

    @property
    def training_copies(self) -> int:
        return sum(reason == SEEN for reason in self.left_out.values())


def on_own_test(
    run: RunFolder, data: PhotoDataModule, moved: bool, device: torch.device
) -> Evaluation:
    """`data` is the run's own set, which with `moved` is checked to be the same photos."""
    original = run.read_metrics().test
    if original is None:
        raise InputError(
            f"{run.path} is a final fit or an adapted run, with no test split; "
            "give new photos with data=folder data.root=PHOTOS."
        )
    model = load_model(run)
    photos = stored_split(run, "test", data, model.network.size)
    if moved and not photos["sha256"].isin(data.listing.photos["sha256"]).all():
        raise InputError(
            f"The run's test photos are changed or missing in {data.listing.name}; "
            "to score another set, add data=folder."
        )
    photos = photos.assign(site=photos["group"] if original.per_group else "")
    return _score([model], with_originals(photos, data), {}, device)


def on_other_photos(
    runs: Sequence[RunFolder], data: PhotoDataModule, device: torch.device
) -> Evaluation:
    """Several runs are averaged, and scored on the photos that none of them learned from."""
    models = [load_model(run) for run in runs]
    listing = data.listing
    listing.photos["label"] = _known_labels(listing, models[0].classes)
    data.size = models[0].network.size
    photos, left_out = data.catalog().usable()

    first, *others = (seen_by(run) for run in runs)
    recognised: np.ndarray = sum(others, first).recognises(list(photos["sha256"]))
    seen = photos["twin"].isin(photos.loc[recognised, "twin"])
    if seen.all():
        raise InputError(f"The model was trained on all of {listing.name}; give other photos.")
    repeated = photos.duplicated("sha256") & ~seen
    left_out |= dict.fromkeys(photos.loc[seen, "path"], SEEN)
    left_out |= dict.fromkeys(photos.loc[repeated, "path"], REPEAT)
    announce(left_out)
    return _score(models, with_files(photos[~seen & ~repeated], listing), left_out, device)


@full_precision()
def _score(
    models: list[CalibratedModel],
    photos: pd.DataFrame,
    left_out: dict[str, str],
    device: torch.device,
) -> Evaluation:
    rows = pixel_store(models[0].network.size).rows(photos["sha256"])
    readouts = []
    for model in models:
        model.to(device).network = folded(model.network)
        readouts.append(read_rows(model.read, rows, device))
    predictions = predict_table(models, photos, readouts)
    scores = score_split(predictions, models[0].classes)
    return Evaluation([model.cpu() for model in models], predictions, scores, left_out)


def _known_labels(listing: Listing, classes: list[str]) -> pd.Series:
    labels = match_classes(listing.photos["label"], classes)
    if unknown := sorted(set(labels) - set(classes)):
        raise InputError(
            f"{listing.name} has classes that the model does not know: {some(map(repr, unknown))}; "
            "remove them, or map them with data.rename=FILE, a table of old and new names. "
            f"It knows {some(map(repr, classes), 10)}."
        )
    return labels
