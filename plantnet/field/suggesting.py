"""Picks the photos most worth labelling, and writes the table and the page to label them in."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.cluster import KMeans
from torch import Tensor
from torch.nn import functional

from plantnet.console import pasteable
from plantnet.csvfile import write_csv
from plantnet.errors import InputError
from plantnet.field.labelling import TABLE
from plantnet.field.reading import Reader, learned_hashes, one_run, sample_of
from plantnet.files import refuse_inside
from plantnet.outputs import Outputs
from plantnet.photos.catalog import announce, build_catalog
from plantnet.photos.folders import find_photos
from plantnet.photos.sources import Listing, list_folder
from plantnet.reports.review import ReviewPhoto, ReviewSection, write_review
from plantnet.runs.saved_model import load_model
from plantnet.runs.seen import SeenPhotos
from plantnet.scoring.readouts import predict_table

PAGE = "review.html"
# Past this, the page's photos would be too small to judge.
MOST_PHOTOS = 1000


def suggest_into(
    out: Path, path: Path, photos: Path, count: int, device: torch.device
) -> pd.DataFrame:
    """Writes the table and the page, and returns the table: `path`, `label` and `guess`."""
    if not 1 <= count <= MOST_PHOTOS:
        raise InputError(f"--count {count} is not allowed; use a number from 1 to {MOST_PHOTOS}.")
    run = one_run(path)
    refuse_inside(out, photos, "--out DIR")
    outputs = Outputs(out, "suggest", "--out DIR")
    outputs.check([TABLE, PAGE])
    if photos.is_dir() and not find_photos(photos):
        raise InputError(f"{photos} holds no photos; give the folder of the new farm's photos.")
    listing = list_folder(photos, class_folders="outer", keep_unlabelled=True)
    listing.photos = listing.photos.assign(label="", split="")

    model = load_model(run)
    pool, left_out = build_catalog(listing, [model.network.size]).usable()
    announce(left_out)
    candidates = _new_subjects(pool, SeenPhotos.load(run))
    if candidates.empty:
        raise InputError(f"{path} has learned from every photo in {photos}; give other photos.")
    reader = Reader(model, device)
    if len(candidates) > count:
        typical = most_typical(reader.glance(candidates), count, run.read_config()["seed"])
        candidates = candidates.iloc[typical]
    chosen = predict_table([model], candidates, [reader.read(candidates)])
    reader.prepare(sample_of(pool))

    # The guesses take turns, so that whoever stops early has still labelled every class.
    chosen["turn"] = chosen.groupby("predicted").cumcount()
    chosen = chosen.sort_values(["turn", "predicted"], ignore_index=True)
    table = pd.DataFrame({"path": chosen["path"], "label": "", "guess": chosen["predicted"]})
    with outputs.writing(TABLE) as scratch:
        write_csv(scratch, table)
    with outputs.writing(PAGE) as scratch:
        _write_page(scratch, table, listing, model.classes, adapt_command(path, photos, out))
    return table


def adapt_command(run: Path, photos: Path, out: Path) -> str:
    return pasteable("plantnet", "adapt", run, photos, "--labels", out / TABLE, "--out", "NEW_RUN")


def most_typical(embeddings: Tensor, count: int, seed: int = 0) -> list[int]:
    """A photo from the middle of each of `count` clusters, so that together they cover the rest.

    The model's own doubt is no guide here: on another farm it is often sure and wrong.
    """
    points = functional.normalize(embeddings - embeddings.mean(0)).numpy()
    with warnings.catch_warnings(action="ignore"):  # of fewer distinct points than clusters
        distances = KMeans(count, n_init=5, random_state=seed).fit_transform(points)
    chosen: list[int] = []
    for to_centre in distances.T:
        to_centre[chosen] = np.inf
        chosen.append(int(to_centre.argmin()))
    return chosen


def _new_subjects(pool: pd.DataFrame, seen: SeenPhotos) -> pd.DataFrame:
    """One photo from each set of twins that the run has learned nothing from."""
    learned = pool["sha256"].isin(learned_hashes(seen))
    return pool[~pool["twin"].isin(pool.loc[learned, "twin"])].drop_duplicates("twin")


def _write_page(
    page: Path, table: pd.DataFrame, listing: Listing, classes: list[str], command: str
) -> None:
    sets = [
        [ReviewPhoto(path, listing.locate(path), guess, f"The model's guess: {guess}")]
        for path, guess in zip(table["path"], table["guess"], strict=True)
    ]
    note = "On photos from a new setting the guess is often wrong, so judge each for yourself."
    sections = [ReviewSection(f"{len(sets)} photos", note, sets)]
    title = f"Photos to label from {Path(listing.name).absolute().name}"
    write_review(page, title, table, classes, sections, "suggest.html", command=command)
