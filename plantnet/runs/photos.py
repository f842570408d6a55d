"""Finds a run's own photos again."""

import pkgutil
from pathlib import Path
from typing import Any

import pandas as pd

from plantnet.csvfile import read_csv
from plantnet.data.datamodule import PhotoDataModule
from plantnet.errors import InputError, some
from plantnet.photos.pixels import pixel_store, store_pixels
from plantnet.runs.folder import RunFolder


def data_of(run: RunFolder, root: str | Path | None = None) -> PhotoDataModule:
    """The run's data set, where it was or at `root`."""
    section: dict[str, Any] = run.read_config()["data"] | ({"root": str(root)} if root else {})
    kind = pkgutil.resolve_name(section.pop("_target_"))
    if not (isinstance(kind, type) and issubclass(kind, PhotoDataModule)):
        raise InputError(f"{run.config} names no plantnet data set; copy the run again.")
    return kind(**section)


def stored_split(run: RunFolder, split: str, data: PhotoDataModule, size: int) -> pd.DataFrame:
    """The split's rows, with their pixels in the store. Photos are found by content, not name."""
    photos = read_csv(run.splits)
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
