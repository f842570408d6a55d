"""Where labelled images come from. Every source ends as one table, a `Listing`."""

import hashlib
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock

from plantnet.console import track
from plantnet.errors import InputError, some
from plantnet.files import cache_dir, digest, file_sha256, read_json, write_json
from plantnet.parallel import in_parallel
from plantnet.photos.decode import Photo
from plantnet.photos.folders import find_photos, read_layout
from plantnet.photos.labels import read_labels

# Past this share of missing or unreadable photos, the input is more likely wrong than dirty.
MOST_LOST = 0.2


@dataclass
class Listing:
    """`photos` has `path`, `label`, `sha256`, and the user's `split` and `site` or empty text."""

    name: str
    photos: pd.DataFrame
    locate: Callable[[str], Photo]
    left_out: dict[str, str] = field(default_factory=dict)  # path: reason

    def content_digest(self) -> str:
        """Changes with any photo, label, split or site, and not with paths."""
        return digest(sorted(self.photos[["sha256", "label", "split", "site"]].values.tolist()))


def list_folder(
    root: Path, labels: Path | None = None, columns: Mapping[str, str | None] | None = None
) -> Listing:
    """Photos in a folder or a zip file, labelled by their folders or by a table."""
    if not labels and any((columns or {}).values()):
        raise InputError("A column is named, but no table; add data.labels=FILE (audit: --labels).")
    folder = open_root(root)
    paths = find_photos(folder)
    if not paths:
        raise InputError(f"{root} holds no photos; give the folder that holds one folder a class.")
    left_out = {
        os.fsencode(path).decode(errors="replace"): "its name is not valid text; rename it"
        for path in paths
        if os.fsencode(path).decode(errors="replace") != path
    }
    paths = [path for path in paths if os.fsencode(path).decode(errors="replace") == path]
    if labels:
        photos, unmatched = read_labels(labels, paths, columns or {})
        if len(unmatched) > MOST_LOST * (len(unmatched) + (photos["label"] != "").sum()):
            raise InputError(
                f"{len(unmatched)} rows of {labels} match no photo in {root} "
                f"({some(unmatched, 3)}); check that the table and the folder belong together."
            )
        left_out |= dict.fromkeys(unmatched, "in the table, but no such photo")
        if not photos["split"].any():
            photos["split"] = photos["path"].map(_splits_by_folder(root, photos)).fillna("")
    else:
        photos = read_layout(root, paths).assign(site="")
    unlabelled = photos["label"] == ""
    if unlabelled.all():
        raise InputError(
            f"No photo in {root} has a label; put them in one folder a class, "
            "or give a table of labels."
        )
    reason = "no label in the table" if labels else "in no class folder"
    left_out |= dict.fromkeys(photos.loc[unlabelled, "path"], reason)
    photos = photos[~unlabelled]
    photos = photos.assign(sha256=photos["path"].map(_hashes(folder, list(photos["path"]))))
    lost = photos["sha256"].isna()
    left_out |= dict.fromkeys(photos.loc[lost, "path"], "cannot be opened; check its permissions")
    return Listing(str(root), photos[~lost], folder.joinpath, left_out)


def list_arrays(name: str, images: np.ndarray, labels: list[str], splits: list[str]) -> Listing:
    """Images that are already in memory. Each one's path ends in its position."""
    photos = pd.DataFrame({"label": labels, "split": splits, "site": ""})
    photos["path"] = [f"{label}/{position}" for position, label in enumerate(labels)]
    photos["sha256"] = [hashlib.sha256(image.tobytes()).hexdigest() for image in images]
    return Listing(name, photos, lambda path: images[int(path.rpartition("/")[2])])


def open_root(root: Path) -> Path:
    """The folder itself, or where a zip file is unpacked in the cache."""
    if root.is_dir():
        return root
    if not root.exists():
        raise InputError(f"{root} does not exist; give the folder or zip file of photos.")
    folder = cache_dir("zips") / digest([str(root.resolve()), _stamp(root)])
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                unzip(root, Path(scratch, "photos")).rename(folder)
    return folder


def unzip(file: Path, folder: Path) -> Path:
    folder.mkdir()
    try:
        # macOS writes UTF-8 names without flagging them.
        with zipfile.ZipFile(file, metadata_encoding="utf-8") as archive:
            members = archive.infolist()
            if sum(member.file_size for member in members) > shutil.disk_usage(folder).free:
                raise InputError(f"{file} does not fit in {folder.parent} unpacked; free space.")
            for member in members:
                member.filename = member.filename.replace("\\", "/")
                archive.extract(member, folder)
    except UnicodeDecodeError:
        raise InputError(
            f"The names in {file} are not UTF-8; unpack it and give the folder."
        ) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"{file} cannot be read as a zip file ({error}); unpack it and give the folder."
        ) from None
    return folder


def _splits_by_folder(root: Path, photos: pd.DataFrame) -> pd.Series:
    """Labels in a table do not undo the train/ and test/ folders that the photos lie in."""
    paths = list(photos.loc[photos["label"] != "", "path"])
    return read_layout(root, paths).set_index("path")["split"]


def _stamp(file: Path) -> list[int]:
    status = file.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _hashes(folder: Path, paths: list[str]) -> dict[str, str]:
    """Content hashes, remembered until a file's size or times change."""
    memo = cache_dir("hashes") / f"{digest(str(folder.resolve()))}.json"
    known = read_json(memo) if memo.exists() else {}
    entries, stale = {}, []
    for path in paths:
        try:
            stamp = _stamp(folder / path)
        except OSError:
            continue
        if known.get(path, [None])[0] == stamp:
            entries[path] = known[path]
        elif os.access(folder / path, os.R_OK):
            stale.append((path, stamp))
    fresh = in_parallel(lambda item: file_sha256(folder / item[0]), stale)
    for sha256, (path, stamp) in zip(
        track(fresh, "Listing photos", len(stale)), stale, strict=True
    ):
        entries[path] = [stamp, sha256]
    if stale:
        write_json(memo, entries)
    return {path: sha256 for path, (_, sha256) in entries.items()}
