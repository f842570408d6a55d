"""The catalog: a listing's readable photos, with their copies and bursts marked."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pandas as pd

from plantnet.console import say
from plantnet.errors import InputError, some
from plantnet.photos.pixels import store_pixels
from plantnet.photos.sources import MOST_LOST, Listing
from plantnet.photos.twins.marking import TwinSearch


@dataclass
class Catalog:
    """`photos` adds `copy` (shared by copies of a photo) and `twin` (by copies and bursts)."""

    photos: pd.DataFrame
    unreadable: dict[str, str]  # path: reason
    conflicts: pd.DataFrame  # copies of one photo under several labels


def build_catalog(
    listing: Listing,
    sizes: Iterable[int],
    grouping: str = "bursts",
    known_twins: Mapping[str, str] | None = None,
) -> Catalog:
    """Fills the pixel stores and groups the photos, by `known_twins` if that covers them all."""
    search = TwinSearch(grouping, known_twins)
    # Sorted by content, so that renaming files changes nothing downstream.
    photos = listing.photos.sort_values(["sha256", "label", "path"], ignore_index=True)
    sizes = {*sizes, *search.sizes(photos)}
    paths = dict(zip(photos["sha256"], photos["path"], strict=True))
    reasons = photos["sha256"].map(store_pixels(paths, listing.locate, sizes))
    unreadable = dict(zip(photos["path"][reasons.notna()], reasons.dropna(), strict=True))
    photos = photos[reasons.isna()]
    if photos.empty:
        raise _mostly_unreadable(listing, unreadable)
    photos, conflicts = search.mark(photos, listing)
    return Catalog(photos, unreadable, conflicts)


def usable_photos(listing: Listing, catalog: Catalog, keep_test: bool) -> pd.DataFrame:
    """The catalog without its label conflicts. With `keep_test`, a given test set stays whole."""
    if len(catalog.unreadable) > max(1, MOST_LOST * len(listing.photos)):
        raise _mostly_unreadable(listing, catalog.unreadable)
    conflicts = catalog.conflicts
    return catalog.photos.drop(conflicts.index[~((conflicts["split"] == "test") & keep_test)])


def left_out(listing: Listing, catalog: Catalog, usable: pd.DataFrame) -> dict[str, str]:
    """The reason for each file that cannot be used."""
    dropped = catalog.conflicts.loc[~catalog.conflicts.index.isin(usable.index), "path"]
    conflicts = dict.fromkeys(dropped, "the same photo is also under another label")
    return listing.left_out | catalog.unreadable | conflicts


def announce(reasons: Mapping[str, str]) -> None:
    by_reason = defaultdict(list)
    for path, reason in reasons.items():
        by_reason[reason].append(path)
    for reason, paths in by_reason.items():
        say(f"Left out {len(paths)} ({reason}): {some(sorted(paths))}")


def _mostly_unreadable(listing: Listing, reasons: dict[str, str]) -> InputError:
    examples = some((f"{path}: {reason}" for path, reason in reasons.items()), 2)
    return InputError(
        f"{len(reasons)} of {len(listing.photos)} photos in {listing.name} cannot be read "
        f"({examples}); repair or remove them."
    )
