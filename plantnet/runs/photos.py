"""Finds a run's own photos again."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from plantnet.console import say
from plantnet.data.datamodule import PhotoDataModule
from plantnet.data.datasets import Folder
from plantnet.errors import InputError, some
from plantnet.photos.catalog import with_files
from plantnet.photos.pixels import pixel_store, store_pixels
from plantnet.runs.classes import class_named
from plantnet.runs.folder import RunFolder
from plantnet.runs.records import damaged
from plantnet.runs.seen import SeenPhotos
from plantnet.runs.tables import read_splits


def data_of(run: RunFolder, root: str | Path | Sequence[str] | None = None) -> PhotoDataModule:
    """The run's data set, where it was or at `root`, for finding its photos by content."""
    section = dict(run.read_config()["data"])
    if root:
        section["root"] = str(root) if isinstance(root, str | Path) else list(root)
    try:
        kind = class_named(section.pop("class"), PhotoDataModule, run.config)
        data = kind(**section)
    except KeyError, TypeError:
        raise damaged(run.config) from None
    # The labels are those in splits.csv, so doubts about folders and names do not matter.
    data.letter_case, data.rename = "keep", None
    if isinstance(data, Folder):
        data.class_folders = section.get("class_folders") or "outer"
    return data


def stored_split(run: RunFolder, split: str, data: PhotoDataModule, size: int) -> pd.DataFrame:
    """The split's rows, with their pixels in the store. Photos are found by content, not name."""
    photos = read_splits(run)
    photos = photos[photos["split"] == split]
    if missing := pixel_store(size).missing(photos["sha256"]):
        listed = data.listing.photos
        wanted = listed[listed["sha256"].isin(missing)]
        paths = dict(zip(wanted["sha256"], wanted["path"], strict=True))
        store_pixels(paths, data.listing.locate, [size])
    if lost := pixel_store(size).missing(photos["sha256"]):
        names = some(photos.loc[photos["sha256"].isin(lost), "path"], 3)
        raise InputError(
            f"{len(lost)} {split} photos ({names}) are changed or missing in {data.listing.name}; "
            "give the photos that the run was trained with."
        )
    return photos


def with_originals(photos: pd.DataFrame, data: PhotoDataModule) -> pd.DataFrame:
    """`with_files`, for the photos that are still where the run found them."""
    return with_files(photos, data.listing if _at_hand(data) else None)


def seen_by(run: RunFolder) -> SeenPhotos:
    """Format 1 kept too little to know edited copies by, so its photos are looked at again."""
    seen = SeenPhotos.load(run)
    if run.read_metrics().format > 1 or not len(seen.thumbnails):
        return seen
    data = data_of(run)
    if not _at_hand(data):
        say(
            f"{run.path} is of version 0.2.0 and its photos are not where they were, so turned "
            "or cropped copies of them go unnoticed."
        )
        return seen
    catalogued = set(data.catalog().photos["sha256"])
    found = [sha256 for row in seen.hashes if (sha256 := row.tobytes().hex()) in catalogued]
    return seen + SeenPhotos.of(found, near_copies=True)


def _at_hand(data: PhotoDataModule) -> bool:
    """Whether the photos can be listed with no download."""
    try:
        return all(location.exists() for location in data.locations()) and bool(data.listing)
    except InputError:
        return False
