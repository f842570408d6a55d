"""Reads a new farm's labels, and refuses those that cannot teach a model."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher, get_close_matches
from pathlib import Path

import pandas as pd

from plantnet.errors import InputError, some
from plantnet.field.reading import sample_of
from plantnet.photos.catalog import build_catalog
from plantnet.photos.names import match_classes, settle_names
from plantnet.photos.pixels import store_pixels
from plantnet.photos.sources import Listing, list_folder
from plantnet.photos.zips import unpacked

TABLE = "labels.csv"
# Of different photos: in all, and of a new class. One is held out, and the others teach.
FEWEST = 3


@dataclass
class Farm:
    """The photos of both tables are in the pixel store."""

    listing: Listing
    labelled: pd.DataFrame
    unlabelled: pd.DataFrame  # a sample
    left_out: dict[str, str]
    added_classes: list[str]


def table_among(photos: Path) -> Path | None:
    """The table at the top of a folder or a zip file, as the app's download has."""
    table = (unpacked(photos) if photos.is_file() else photos) / TABLE
    return table if table.is_file() else None


def read_farm(
    photos: Path,
    labels: Path | None,
    columns: Mapping[str, str | None] | None,
    class_folders: str | None,
    classes: Sequence[str],
    size: int,
) -> Farm:
    listing = list_folder(photos, labels, columns, class_folders, keep_unlabelled=True)
    everything = settle_names(listing.photos.assign(split=""), "merge")
    everything["label"] = match_classes(everything["label"], classes)
    has_label = everything["label"] != ""
    if not has_label.any():
        raise _no_labels(photos, labels)

    listing = replace(listing, photos=everything[has_label])
    labelled, left_out = build_catalog(listing, [size]).usable()
    labelled = labelled.drop_duplicates("sha256", ignore_index=True)
    if (count := labelled["twin"].nunique()) < FEWEST:
        raise InputError(
            f"Only {count} different {'photo has' if count == 1 else 'photos have'} a label, which "
            f"is too few to learn from and check; label at least {FEWEST}, and better 5 a class."
        )
    added = sorted(set(labelled["label"]) - set(classes))
    for name in added:
        _check_new_class(name, labelled.loc[labelled["label"] == name, "twin"].nunique(), classes)

    alone = labelled.groupby("label")["twin"].nunique() == 1
    if alone.sum() > count / 2:
        raise InputError(
            f"{some(map(repr, alone.index[alone]), 3)} have one labelled photo each, so none can "
            "be held out to check the result; label at least 2 a class, and better 5."
        )

    sample = sample_of(everything)
    sample = sample[~sample["sha256"].isin(listing.photos["sha256"])]
    paths = dict(zip(sample["sha256"], sample["path"], strict=True))
    unreadable = store_pixels(paths, listing.locate, [size])
    return Farm(listing, labelled, sample[~sample["sha256"].isin(unreadable)], left_out, added)


def _no_labels(photos: Path, labels: Path | None) -> InputError:
    if labels:
        return InputError(
            f"No photo has a label in {labels}; fill in its label column, or give the table that "
            "review.html downloads."
        )
    return InputError(
        f"No photo in {photos} has a label; give a table with --labels FILE, or put them in one "
        "folder a class. 'plantnet suggest' picks the photos to label."
    )


def _check_new_class(name: str, photos: int, classes: Sequence[str]) -> None:
    slips = [known for known in classes if _nearly(name, known)]
    if len(slips) == 1:  # of several, it is rather the next in a series
        raise InputError(
            f"The model has no class {name!r}; did you mean {slips[0]!r}? Correct the label, or "
            "if it is a new class, give it a name that differs more."
        )
    if photos < FEWEST:
        near = get_close_matches(name, classes, 1)
        hint = f"did you mean {near[0]!r}?" if near else f"it has {some(map(repr, classes), 8)}."
        raise InputError(
            f"The model has no class {name!r}; {hint} Correct the label, or to add the class, "
            f"label at least {FEWEST} different photos of it, not {photos}."
        )


def _nearly(name: str, known: str) -> bool:
    """Cut short, or a letter or two off. Short names and numbers differ on purpose."""
    name, known = (re.sub(r"[\s_-]+", " ", text.casefold()) for text in (name, known))
    longest = max(len(name), len(known))
    if longest < 4 or re.findall(r"\d+", name) != re.findall(r"\d+", known):
        return False
    blocks = SequenceMatcher(None, name, known).get_matching_blocks()
    changed = longest - sum(block.size for block in blocks)
    return known.startswith(name) or changed <= (2 if longest >= 8 else 1)
