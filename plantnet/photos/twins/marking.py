"""Marks each photo's copies and bursts, and finds those that lie under several labels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from plantnet.errors import require_choice
from plantnet.files import cache_dir, digest, read_memo, write_memo
from plantnet.photos.decode import Photo, UnreadablePhoto, stored_size
from plantnet.photos.pixels import DECODER_VERSION, pixel_store, store_pixels
from plantnet.photos.sources import Listing
from plantnet.photos.twins.conflicts import differ_within, find_conflicts
from plantnet.photos.twins.duplicates import THUMBNAIL
from plantnet.photos.twins.grouping import Pixels, find_groups
from plantnet.photos.twins.plates import SOURCE
from plantnet.photos.twins.sketches import sketch_store, store_sketches

ID_LENGTH = 16
# Raise this whenever this package would find other groups or conflicts.
GROUPING_VERSION = 6
SMALLEST_DETAILED = 48  # pixels on the longer side; smaller photos have too few blobs to match


@dataclass(frozen=True)
class TwinSearch:
    """`known` gives each photo's id its twin, and spares the search if it covers them all."""

    grouping: str = "bursts"
    known: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        require_choice("data.grouping", self.grouping, ("bursts", "copies", "identical"))

    def sizes(self, sample: Photo) -> set[int]:
        """The sizes at which `mark` will read photos like this one, to store in one decoding."""
        detailed = self.grouping != "identical" and _is_detailed(sample)
        return {THUMBNAIL, SOURCE} if detailed else {THUMBNAIL}

    def mark(self, photos: pd.DataFrame, listing: Listing) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The photos with `copy` and `twin`, and those among them that are label conflicts."""
        ids = photos["sha256"].str[:ID_LENGTH]
        if self.grouping == "identical":
            photos = photos.assign(copy=ids, twin=ids)
            return photos, photos[differ_within(photos, "sha256", "label")]
        known = self.known if self.grouping == "bursts" else None
        covered = known is not None and ids.isin(known.keys()).all()
        distinct = photos.drop_duplicates("sha256")
        copies, twins, detailed = _search(distinct, listing, plain_only=covered)
        _keep_sketches(distinct[detailed > 0], listing)
        names = ids[distinct.index].to_numpy()
        photos = photos.assign(copy=ids.map(dict(zip(names, names[copies], strict=True))))
        found = names[twins if self.grouping == "bursts" else copies]
        photos["twin"] = ids.map(known if covered else dict(zip(names, found, strict=True)))
        return photos, _conflicts(photos, listing)


def _search(photos: pd.DataFrame, listing: Listing, plain_only: bool) -> np.ndarray:
    """Three rows: the `Groups` of these distinct photos, and which are large enough for detail."""

    def search() -> np.ndarray:
        thumbnails = pixel_store(THUMBNAIL).rows(photos["sha256"])[:]
        detailed = np.array([plain_only or _is_detailed(listing.locate(p)) for p in photos["path"]])
        searched = detailed & (not plain_only)
        pixels = _pixels(photos[searched], listing)
        places = np.cumsum(searched) - 1
        groups = find_groups(thumbnails, lambda index: pixels(int(places[index])), searched)
        return np.vstack([*groups, detailed])

    return _remembered(
        ["groups", bool(plain_only), list(photos["sha256"])], (3, len(photos)), search
    )


def _conflicts(photos: pd.DataFrame, listing: Listing) -> pd.DataFrame:
    mixed = photos[differ_within(photos, "copy", "label")]
    if mixed.empty:
        return mixed

    def check() -> np.ndarray:
        thumbnails = pixel_store(THUMBNAIL).rows(mixed["sha256"])[:]
        return find_conflicts(mixed, thumbnails, _pixels(mixed, listing))

    subject = ["conflicts", mixed[["sha256", "label", "copy"]].to_numpy().tolist()]
    return mixed[_remembered(subject, (len(mixed),), check) > 0]


def _keep_sketches(photos: pd.DataFrame, listing: Listing) -> None:
    missing = photos[photos["sha256"].isin(sketch_store().missing(photos["sha256"]))]
    if len(missing):
        _pixels(missing, listing)
        store_sketches(list(missing["sha256"]))


def _pixels(photos: pd.DataFrame, listing: Listing) -> Pixels:
    """Stores the photos at `SOURCE`, and returns a way to read each by its position."""
    store_pixels(dict(zip(photos["sha256"], photos["path"], strict=True)), listing.locate, [SOURCE])
    rows = pixel_store(SOURCE).rows(photos["sha256"])
    return lambda position: rows[position : position + 1][0]


def _is_detailed(photo: Photo) -> bool:
    try:
        return max(stored_size(photo)) >= SMALLEST_DETAILED
    except UnreadablePhoto:
        return True  # decoding names it


def _remembered(
    subject: object, shape: tuple[int, ...], compute: Callable[[], np.ndarray]
) -> np.ndarray:
    """Whole numbers, computed once for all runs on these photos."""
    memo = cache_dir("groups") / f"{digest([DECODER_VERSION, GROUPING_VERSION, subject])}.json"
    numbers = read_memo(memo, list[int])
    if numbers is None or len(numbers) != np.prod(shape):
        numbers = compute().astype(int).ravel().tolist()
        write_memo(memo, numbers)
    return np.reshape(numbers, shape)
