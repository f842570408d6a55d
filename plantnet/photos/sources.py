"""Where labelled images come from. Any number of sources end as one table, a `Listing`."""

import hashlib
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

from plantnet.errors import InputError, some
from plantnet.files import digest
from plantnet.photos.decode import Photo
from plantnet.photos.folders import find_photos
from plantnet.photos.hashes import content_hashes
from plantnet.photos.labels import read_labels
from plantnet.photos.layout import read_layout, read_splits
from plantnet.photos.zips import unpacked

# Past this share of missing or unreadable photos, the input is more likely wrong than dirty.
MOST_LOST = 0.2


@dataclass
class Listing:
    """`photos` has `path`, `label` and `sha256`, and `split`, `site` and `source` or empty text."""

    name: str
    photos: pd.DataFrame
    locate: Callable[[str], Photo]
    left_out: dict[str, str] = field(default_factory=dict)  # path: reason

    def content_digest(self) -> str:
        """Changes with any photo, label, split, site or source, and not with paths."""
        # A listing that a user's own data set made may have no `source`.
        sources = self.photos.groupby("source") if "source" in self.photos else [("", self.photos)]
        digests = [
            digest(sorted(photos[["sha256", "label", "split", "site"]].values.tolist()))
            for _, photos in sources
        ]
        return digests[0] if len(digests) == 1 else digest(sorted(digests))


@dataclass(frozen=True)
class Source:
    name: str  # empty if it is the only one
    root: Path  # as the user gave it
    folder: Path  # where its files lie, which for a zip file is in the cache

    @property
    def prefix(self) -> str:
        return f"{self.name}/" if self.name else ""

    def inner(self, paths: pd.Series) -> list[str]:
        return [path.removeprefix(self.prefix) for path in paths]


def list_folder(
    root: Path | Sequence[Path],
    labels: Path | None = None,
    columns: Mapping[str, str | None] | None = None,
    class_folders: str | None = None,
    keep_unlabelled: bool = False,
) -> Listing:
    """Photos in folders or zip files, labelled by their folders or by one table."""
    if not labels and any((columns or {}).values()):
        raise InputError("A column is named, but no table; add data.labels=FILE (audit: --labels).")
    sources = _open_sources([root] if isinstance(root, Path) else root)
    name = ", ".join(str(source.root) for source in sources)
    photos, left_out = _find(sources)
    if labels:
        photos, reasons = _label_by_table(photos, name, labels, columns or {})
        left_out |= reasons
    splits_by_folder = labels is not None and not photos["split"].any()
    parts = []
    for source in sources:
        part = photos[photos["source"] == source.name]
        if not labels:
            layout = read_layout(source.root, source.inner(part["path"]), class_folders)
            part = part.assign(label=list(layout["label"]), split=list(layout["split"]), site="")
        elif splits_by_folder:
            part = _with_folder_splits(source, part)
        if not keep_unlabelled:
            reason = "no label in the table" if labels else "in no class folder"
            left_out |= dict.fromkeys(part.loc[part["label"] == "", "path"], reason)
            part = _labelled(source, part)
        inner = source.inner(part["path"])
        hashes = content_hashes(source.folder, inner)
        parts.append(part.assign(sha256=[hashes.get(path, "") for path in inner]))
    photos = _rest_to_training(pd.concat(parts))
    lost = photos["sha256"] == ""
    left_out |= dict.fromkeys(photos.loc[lost, "path"], "cannot be opened; check its permissions")
    return Listing(name, photos[~lost], partial(_locate, sources), left_out)


def list_arrays(name: str, images: np.ndarray, labels: list[str], splits: list[str]) -> Listing:
    """Images that are already in memory. Each one's path ends in its position."""
    photos = pd.DataFrame({"label": labels, "split": splits, "site": "", "source": ""})
    photos["path"] = [f"{label}/{position}" for position, label in enumerate(labels)]
    photos["sha256"] = [hashlib.sha256(image.tobytes()).hexdigest() for image in images]
    return Listing(name, photos, lambda path: images[int(path.rpartition("/")[2])])


def _open_sources(roots: Sequence[Path]) -> list[Source]:
    if not roots:
        raise InputError("The list of folders is empty; give the folder or zip file of photos.")
    by_place: dict[Path, Path] = {}
    for root in roots:
        if not os.path.exists(root):
            raise InputError(f"{root} does not exist; give the folder or zip file of photos.")
        by_place.setdefault(root.resolve(), root)
    for inner, outer in permutations(by_place, 2):
        if inner.is_dir() and inner.is_relative_to(outer):
            raise InputError(
                f"{by_place[inner]} is inside {by_place[outer]}, so its photos would count twice; "
                "give only one of them, or move it out."
            )
    distinct = list(by_place.values())
    return [
        Source(name, root, root if root.is_dir() else unpacked(root))
        for name, root in zip(_source_names(distinct), distinct, strict=True)
    ]


def _source_names(roots: list[Path]) -> list[str]:
    """Each root's own name, with as many of the folders above as it takes to tell them apart."""
    if len(roots) == 1:
        return [""]
    places = [Path(os.path.abspath(root)) for root in roots]
    names = [place.name if place.is_dir() else place.stem for place in places]
    for depth in range(1, max(len(place.parts) for place in places) + 1):
        if len(set(names)) == len(names):
            break
        names = [Path(*place.parts[-depth:]).as_posix().strip("/") for place in places]
    return names


def _locate(sources: list[Source], path: str) -> Path:
    source = next(source for source in sources if path.startswith(source.prefix))
    return source.folder / path.removeprefix(source.prefix)


def _find(sources: list[Source]) -> tuple[pd.DataFrame, dict[str, str]]:
    """`path` and `source` for each photo, and the reason for each that is left out."""
    rows, left_out = [], {}
    for source in sources:
        paths = [source.prefix + path for path in find_photos(source.folder)]
        if not paths:
            raise InputError(f"{source.root} holds no photos; give the folder that holds them.")
        for path in paths:
            shown = os.fsencode(path).decode(errors="replace")
            if shown == path:
                rows.append((path, source.name))
            else:
                left_out[shown] = "its name is not valid text; rename it"
    return pd.DataFrame(rows, columns=["path", "source"]), left_out


def _label_by_table(
    photos: pd.DataFrame, name: str, file: Path, columns: Mapping[str, str | None]
) -> tuple[pd.DataFrame, dict[str, str]]:
    table, unmatched = read_labels(file, list(photos["path"]), columns)
    if table.empty and not unmatched:
        raise InputError(f"{file} has a header but no rows; add a row for each photo.")
    if len(unmatched) > MOST_LOST * (len(unmatched) + len(table)):
        raise InputError(
            f"{len(unmatched)} rows of {file} match no photo in {name} "
            f"({some(unmatched, 3)}); check that the table and the folder belong together."
        )
    disputed = table.loc[table["disputed"], "path"]
    left_out = dict.fromkeys(unmatched, "in the table, but no such photo")
    left_out |= dict.fromkeys(disputed, "the table gives it several labels; keep one")
    photos = photos[~photos["path"].isin(disputed)]
    return photos.merge(table.drop(columns="disputed"), how="left").fillna(""), left_out


def _with_folder_splits(source: Source, photos: pd.DataFrame) -> pd.DataFrame:
    """Labels in a table do not undo the train/ and test/ folders that the photos lie in."""
    paths = photos.loc[photos["label"] != "", "path"]
    splits = dict(zip(paths, read_splits(source.root, source.inner(paths)), strict=True))
    return photos.assign(split=[splits.get(path, "") for path in photos["path"]])


def _rest_to_training(photos: pd.DataFrame) -> pd.DataFrame:
    """Where only some photos have a split, as when one source has no split folders."""
    if not photos["split"].any():
        return photos
    unplaced = (photos["split"] == "") & (photos["label"] != "")
    return photos.assign(split=photos["split"].mask(unplaced, "train"))


def _labelled(source: Source, photos: pd.DataFrame) -> pd.DataFrame:
    labelled = photos[photos["label"] != ""]
    if labelled.empty:
        raise InputError(
            f"No photo in {source.root} has a label; put them in one folder a class, "
            "or give a table of labels."
        )
    return labelled
