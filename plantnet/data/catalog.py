"""The catalog: a listing's readable photos, with their copies and bursts marked."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from plantnet.console import say
from plantnet.data import embeddings
from plantnet.data.duplicates import (
    DETAIL,
    THUMBNAIL,
    copy_pairs,
    group_bursts,
    group_copies,
    same_in_detail,
)
from plantnet.data.pixels import DECODER_VERSION, pixel_store, store_pixels
from plantnet.data.sources import MOST_LOST, Listing
from plantnet.errors import InputError, require_choice, some
from plantnet.files import cache_dir, digest, read_json, write_json

ID_LENGTH = 16
# Raise this whenever duplicates.py or neighbours.py would find other groups.
GROUPING_VERSION = 2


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
    require_choice("data.grouping", grouping, ("bursts", "copies", "identical"))
    # Sorted by content, so that renaming files changes nothing downstream.
    photos = listing.photos.sort_values(["sha256", "label", "path"], ignore_index=True)
    ids = photos["sha256"].str[:ID_LENGTH]
    known = grouping == "bursts" and known_twins is not None and set(ids) <= set(known_twins)
    sizes = {*sizes, THUMBNAIL, *([embeddings.SIZE] if grouping == "bursts" and not known else [])}
    paths = dict(zip(photos["sha256"], photos["path"], strict=True))
    reasons = photos["sha256"].map(store_pixels(paths, listing.locate, sizes))
    unreadable = dict(zip(photos["path"][reasons.notna()], reasons.dropna(), strict=True))
    photos = photos[reasons.isna()]
    if photos.empty:
        raise _mostly_unreadable(listing, unreadable)
    copies, twins = _group(list(photos["sha256"].unique()), "copies" if known else grouping)
    photos = photos.assign(copy=ids.map(copies), twin=ids.map(known_twins if known else twins))
    return Catalog(photos, unreadable, _conflicts(photos, listing))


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


def settle_letter_case(photos: pd.DataFrame, policy: str) -> pd.DataFrame:
    """`Rust` and `rust` are probably one class, but the genotypes `AA` and `Aa` are two."""
    require_choice("data.letter_case", policy, ("refuse", "merge", "keep"))
    for column, noun in (("label", "class"), ("site", "group")):
        for spellings in [] if policy == "keep" else case_variants(photos[column]):
            if policy == "refuse":
                raise InputError(
                    f"The {noun} names {some(map(repr, spellings))} differ only in letter case; "
                    "spell them alike, or set data.letter_case=merge or data.letter_case=keep."
                )
            photos = photos.assign(**{column: photos[column].replace(spellings, spellings[0])})
    return photos


def case_variants(names: pd.Series) -> list[list[str]]:
    """Names that differ only in letter case, the commonest spelling first."""
    spellings = defaultdict(list)
    for name in names.value_counts().sort_index().sort_values(ascending=False, kind="stable").index:
        spellings[name.casefold()].append(name)
    return [variants for variants in spellings.values() if len(variants) > 1]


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


def _mostly_unreadable(listing: Listing, reasons: dict[str, str]) -> InputError:
    examples = some((f"{path}: {reason}" for path, reason in reasons.items()), 2)
    return InputError(
        f"{len(reasons)} of {len(listing.photos)} photos in {listing.name} cannot be read "
        f"({examples}); repair or remove them."
    )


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
