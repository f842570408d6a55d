"""The catalog: one row for each readable photo of a listing, with its twins marked."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pandas as pd

from plantnet.console import say
from plantnet.errors import InputError, some
from plantnet.photos.pixels import store_pixels
from plantnet.photos.sources import MOST_LOST, Listing
from plantnet.photos.twins.marking import TwinSearch

CONFLICT = "the same photo is also under another label"


@dataclass
class Catalog:
    """`photos` adds `copy` (shared by copies of a photo), `twin` (by copies and bursts) and
    `group`, which is the user's own if there is one, and else the twin.
    """

    listing: Listing
    photos: pd.DataFrame
    unreadable: dict[str, str]  # path: reason
    conflicts: pd.DataFrame  # copies of one photo under several labels

    def usable(self, keep_test: bool = False) -> tuple[pd.DataFrame, dict[str, str]]:
        """The photos without label conflicts, and why each other file is left out.

        With `keep_test`, a given test set stays whole.
        """
        if len(self.unreadable) > max(1, MOST_LOST * len(self.listing.photos)):
            raise _mostly_unreadable(self.listing, self.unreadable)
        dropped = self.conflicts
        if keep_test:
            dropped = dropped[dropped["split"] != "test"]
        reasons = self.listing.left_out | self.unreadable | dict.fromkeys(dropped["path"], CONFLICT)
        return self.photos.drop(dropped.index), reasons


def build_catalog(
    listing: Listing,
    sizes: Iterable[int],
    grouping: str = "bursts",
    known_twins: Mapping[str, str] | None = None,
) -> Catalog:
    """Fills the pixel stores at `sizes`, and groups the photos. Every command starts from this."""
    search = TwinSearch(grouping, known_twins)
    # Sorted by content, so that renaming files changes nothing downstream.
    photos = listing.photos.sort_values(["sha256", "label", "path"], ignore_index=True)
    if "source" not in photos:  # a listing that a user's own data set made
        photos["source"] = ""
    paths = dict(zip(photos["sha256"], photos["path"], strict=True))
    sizes = {*sizes, *search.sizes(listing.locate(photos["path"][0]))}
    failures = store_pixels(paths, listing.locate, sizes)
    failed = photos["sha256"].isin(failures)
    unreadable = {row.path: failures[row.sha256] for row in photos[failed].itertuples()}
    if failed.all():
        raise _mostly_unreadable(listing, unreadable)
    photos, conflicts = search.mark(photos[~failed], listing)
    return Catalog(listing, with_groups(photos), unreadable, conflicts)


def with_groups(photos: pd.DataFrame) -> pd.DataFrame:
    return photos.assign(group=photos["site"].where(photos["site"] != "", photos["twin"]))


def with_files(photos: pd.DataFrame, listing: Listing | None) -> pd.DataFrame:
    """Adds each photo's original as `file`, found by content, or None if it is not there."""
    paths = {}
    if listing is not None:
        paths = dict(zip(listing.photos["sha256"], listing.photos["path"], strict=True))
    files = [listing.locate(paths[h]) if listing and h in paths else None for h in photos["sha256"]]
    return photos.assign(file=pd.Series(files, photos.index, object))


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
