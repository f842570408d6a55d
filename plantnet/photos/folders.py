"""Finds the photos under a folder, and reads their classes and splits from its layout."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from plantnet.errors import InputError, some

PHOTO_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"),
    *(".avif", ".heic", ".heif"),
}
# Listed so that they are named as unreadable, not passed over in silence.
RAW_SUFFIXES = {".cr2", ".cr3", ".nef", ".arw", ".dng", ".raf", ".orf", ".rw2"}
SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}
INVISIBLE = str.maketrans("", "", "\0\u200b\ufeff")
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def clean_name(text: str) -> str:
    """One spelling for names that differ in spaces, or in how their accents are composed."""
    return " ".join(unicodedata.normalize("NFC", text.translate(INVISIBLE)).split())


def split_name(text: str) -> str:
    """`train`, `val` or `test`; empty if `text` names no split."""
    return SPLIT_NAMES.get(re.sub(r"[ _-]?(set|data|images)$", "", text.strip().casefold()), "")


def find_photos(root: Path) -> list[str]:
    """Sorted paths relative to `root`, following links and skipping hidden files."""
    parts = [os.path.splitext(path) for path in _walk(str(root), "", frozenset())]
    developed = {stem for stem, suffix in parts if suffix.lower() in PHOTO_SUFFIXES}
    # A camera set to RAW+JPEG saves each photo twice.
    return sorted(a + b for a, b in parts if b.lower() in PHOTO_SUFFIXES or a not in developed)


def _walk(folder: str, prefix: str, ancestors: frozenset[str]) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in ancestors:
        return
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(".") or entry.name in SYSTEM_FOLDERS:
                continue
            suffix = os.path.splitext(entry.name)[1].lower()
            if entry.is_dir():
                yield from _walk(entry.path, f"{prefix}{entry.name}/", ancestors | {real})
            elif suffix in PHOTO_SUFFIXES or suffix in RAW_SUFFIXES:
                yield prefix + entry.name


def read_layout(root: Path, paths: list[str]) -> pd.DataFrame:
    """`path`, `label` and `split` for each photo. A photo in no class folder has no label."""
    folders = [path.split("/")[:-1] for path in paths]
    depth = 0
    while len(_names_at(folders, depth)) == 1 and _only_wraps(folders, depth):
        depth += 1
    names = _names_at(folders, depth)
    splits = {name for name in names if split_name(name)}
    if splits != names and "train" in map(split_name, splits):
        raise InputError(
            f"{root} mixes split folders ({some(sorted(splits))}) with others "
            f"({some(sorted(names - splits))}); move the others away or into a split."
        )
    below = _names_at(folders, depth + 1)
    split_below = not splits and len(below) > 1 and all(map(split_name, below))
    rows = []
    for path, parts in zip(paths, folders, strict=True):
        parts, split = parts[depth:], ""
        if splits == names and parts:
            split = split_name(parts[0])
            while parts and split_name(parts[0]) == split:  # archives often hold train/train/
                parts = parts[1:]
        elif split_below and parts:
            split = split_name(parts[1]) if parts[1:] else "train"
        rows.append((path, clean_name(parts[0]) if parts else "", split))
    return pd.DataFrame(rows, columns=["path", "label", "split"])


def _names_at(folders: list[list[str]], depth: int) -> set[str]:
    return {parts[depth] for parts in folders if len(parts) > depth}


def _only_wraps(folders: list[list[str]], depth: int) -> bool:
    """Whether the single folder at `depth` holds class folders, rather than being a class."""
    inside = [parts for parts in folders if len(parts) > depth]
    return sum(len(parts) > depth + 1 for parts in inside) > len(inside) / 2
