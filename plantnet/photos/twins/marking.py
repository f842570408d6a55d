"""Marks each photo's copies and bursts, and finds those that lie under several labels."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from plantnet.errors import require_choice
from plantnet.files import cache_dir, digest, read_json, write_json
from plantnet.photos.pixels import DECODER_VERSION, pixel_store, store_pixels
from plantnet.photos.sources import Listing
from plantnet.photos.twins import embeddings
from plantnet.photos.twins.duplicates import (
    DETAIL,
    THUMBNAIL,
    copy_pairs,
    group_bursts,
    group_copies,
    same_in_detail,
)

ID_LENGTH = 16
# Raise this whenever duplicates.py or neighbours.py would find other groups.
GROUPING_VERSION = 2


@dataclass(frozen=True)
class TwinSearch:
    """`known` gives each photo's id its twin, and spares the search if it covers them all."""

    grouping: str = "bursts"
    known: Mapping[str, str] | None = None
    device: str = "cpu"
    weights: str | None = None  # the user's own file, for machines with no network

    def __post_init__(self) -> None:
        require_choice("data.grouping", self.grouping, ("bursts", "copies", "identical"))

    def sizes(self, photos: pd.DataFrame) -> set[int]:
        """The sizes at which `mark` needs these photos in the pixel store."""
        searches = self.grouping == "bursts" and not self._covers(photos)
        return {THUMBNAIL, embeddings.SIZE} if searches else {THUMBNAIL}

    def mark(self, photos: pd.DataFrame, listing: Listing) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The photos with `copy` and `twin`, and those among them that are label conflicts."""
        ids, known = photos["sha256"].str[:ID_LENGTH], self._covers(photos)
        copies, twins = _group(
            list(photos["sha256"].unique()), "copies" if known else self.grouping
        )
        photos = photos.assign(copy=ids.map(copies), twin=ids.map(self.known if known else twins))
        return photos, _conflicts(photos, listing)

    def _covers(self, photos: pd.DataFrame) -> bool:
        ids = set(photos["sha256"].str[:ID_LENGTH])
        return self.grouping == "bursts" and self.known is not None and ids <= set(self.known)


def _conflicts(photos: pd.DataFrame, listing: Listing) -> pd.DataFrame:
    """A closer look comes first, as one leaf before and after infection can pass for a copy."""
    mixed = photos[photos.groupby("copy")["label"].transform("nunique") > 1]
    if mixed.empty:
        return mixed
    store_pixels(dict(zip(mixed["sha256"], mixed["path"], strict=True)), listing.locate, [DETAIL])
    detail = pixel_store(DETAIL).rows(mixed["sha256"])
    conflicting = np.array(mixed.groupby("sha256")["label"].transform("nunique") > 1)
    labels, copies = mixed["label"].to_numpy(), mixed["copy"].to_numpy()
    for pair in copy_pairs(pixel_store(THUMBNAIL).rows(mixed["sha256"])[:]):
        first, second = pair
        if labels[first] != labels[second] and copies[first] == copies[second]:
            conflicting[pair] |= same_in_detail(detail[pair[:1]], detail[pair[1:]])
    return mixed[conflicting]


def _group(hashes: list[str], grouping: str) -> tuple[dict[str, str], dict[str, str]]:
    """For each photo's id, the lowest id among its copies, and among its twins."""
    memo = cache_dir("groups") / f"{digest([DECODER_VERSION, GROUPING_VERSION, grouping, hashes])}"
    if not memo.exists():
        copies = np.arange(len(hashes))
        if grouping != "identical":
            copies = group_copies(pixel_store(THUMBNAIL).rows(hashes)[:])
        twins = copies
        if grouping == "bursts":
            twins = group_bursts(embeddings.embeddings(hashes), copies)
        write_json(memo, [copies.tolist(), twins.tolist()])
    ids = [sha256[:ID_LENGTH] for sha256 in hashes]
    copy_of, twin_of = ({a: ids[b] for a, b in zip(ids, f, strict=True)} for f in read_json(memo))
    return copy_of, twin_of
