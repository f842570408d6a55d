"""Reads photos' classes and splits from the folders that they lie in."""

import re
from collections import Counter, defaultdict
from pathlib import Path

import pandas as pd

from plantnet.errors import InputError, require_choice, some
from plantnet.photos.spelling import clean_name, words

Folders = tuple[str, ...]  # from the root down to a photo

# The levels of folders that make up a class's name.
CLASS_FOLDERS = {"outer": slice(0, 1), "inner": slice(1, 2), "both": slice(0, 2)}
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
NO_LABEL = {"unlabelled", "unlabeled"}


def split_name(text: str) -> str:
    """`train`, `val` or `test`; empty if `text` names no split."""
    return SPLIT_NAMES.get(re.sub(r"[ _-]?(set|data|images)$", "", text.strip().casefold()), "")


def read_layout(root: Path, paths: list[str], class_folders: str | None = None) -> pd.DataFrame:
    """`path`, `label` and `split` for each photo. A photo in no class folder has no label."""
    if class_folders is not None:
        require_choice("data.class_folders", class_folders, CLASS_FOLDERS)
    splits, folders = _take_splits(root, _unwrapped(paths))
    folders = _without_inner_wrappers(folders)
    if class_folders is None:
        _refuse_two_readings(root, set(folders))
    # One key serves every source, and some of them may have one level only.
    nested = any(len(parts) > 1 for parts in folders)
    reading = class_folders if class_folders and nested else "outer"
    labels = {parts: _label(parts, reading) for parts in set(folders)}
    return pd.DataFrame({"path": paths, "label": map(labels.get, folders), "split": splits})


def read_splits(root: Path, paths: list[str]) -> list[str]:
    """Each photo's split alone, for photos whose labels come from a table."""
    return _take_splits(root, _unwrapped(paths))[0]


def _unwrapped(paths: list[str]) -> list[Folders]:
    return _without_wrappers([tuple(path.split("/")[:-1]) for path in paths])


def _without_wrappers(folders: list[Folders]) -> list[Folders]:
    """A lone folder that mostly holds other folders is no class."""
    while len(_names_at(folders, 0)) == 1:
        inside = [parts for parts in folders if parts]
        if sum(len(parts) > 1 for parts in inside) <= len(inside) / 2:
            break
        folders = [parts[1:] for parts in folders]
    return folders


def _without_inner_wrappers(folders: list[Folders]) -> list[Folders]:
    """Tomato/Tomato/healthy and Tomato/images/healthy are read as Tomato/healthy."""
    by_outer = defaultdict(list)
    for parts in folders:
        by_outer[parts[:1]].append(parts[1:])
    unwrapped = {outer: iter(_without_wrappers(inner)) for outer, inner in by_outer.items()}
    return [parts[:1] + next(unwrapped[parts[:1]]) for parts in folders]


def _names_at(folders: list[Folders], depth: int) -> set[str]:
    return {parts[depth] for parts in folders if len(parts) > depth}


def _take_splits(root: Path, folders: list[Folders]) -> tuple[list[str], list[Folders]]:
    """Each photo's split, and its folders without the one that names the split."""
    names = _names_at(folders, 0)
    splits = _split_folders(names)
    # A lone `test` may be a class, but not if there is a `train` anywhere.
    every_name = {name for parts in set(folders) for name in parts}
    has_train = "train" in {*splits.values(), *map(split_name, every_name)}
    if splits and (len(splits) == len(names) or has_train):
        return _take_outer_splits(root, folders, splits)
    for depth in (1, 2):
        names = _names_at(folders, depth)
        splits = _split_folders(names)
        if len(splits) == len(names) > 1:
            found = [splits[parts[depth]] if parts[depth:] else "train" for parts in folders]
            return found, [parts[:depth] + parts[depth + 1 :] for parts in folders]
    return [""] * len(folders), folders


def _take_outer_splits(
    root: Path, folders: list[Folders], splits: dict[str, str]
) -> tuple[list[str], list[Folders]]:
    below = {parts: _below_split(parts) for parts in set(folders) if parts}
    others = {parts[0] for parts in below} - splits.keys()
    with_classes = {parts[0] for parts, inner in below.items() if inner}
    # Loose photos beside the splits, as in seg_pred/, are merely unlabelled.
    if others & with_classes or (others and not with_classes):
        raise InputError(
            f"{root} mixes split folders ({some(sorted(splits))}) with others "
            f"({some(sorted(others))}); move the others away or into a split."
        )
    found = [splits.get(parts[0], "") if parts else "" for parts in folders]
    return found, _without_wrappers([below.get(parts, ()) for parts in folders])


def _below_split(parts: Folders) -> Folders:
    """Archives often hold train/train/."""
    outer, inner = parts[0], parts[1:]
    while inner and (split_name(inner[0]) or inner[0]) == (split_name(outer) or outer):
        inner = inner[1:]
    return inner


def _split_folders(names: set[str]) -> dict[str, str]:
    """The split of each name that has one. `seg_train` has one only beside a `seg_test`."""
    splits = {name: split_name(name) for name in names if split_name(name)}
    worded, remainders = {}, set()
    for name in names:
        found = [SPLIT_NAMES[word] for word in words(name) if word in SPLIT_NAMES]
        if len(found) == 1:
            worded[name] = found[0]
            rest = [word for word in words(name) if word.isalpha() and word not in SPLIT_NAMES]
            remainders.add(tuple(rest))
    # In train_rust, train_scab and test_rust, the rest of each name is the class.
    one_each = len(set(worded.values())) == len(worded) or len(remainders) == 1
    if "train" in worded.values() and len(set(worded.values())) > 1 and one_each:
        return worded | splits
    return splits


def _refuse_two_readings(root: Path, folders: set[Folders]) -> None:
    """Tomato/{healthy,blight} beside Potato/{healthy,blight} looks just like rust/{may,june}."""
    pairs = sorted({parts[:2] for parts in folders if len(parts) > 1})
    # Tomato/Tomato_healthy repeats Potato/Potato_healthy.
    inner = Counter(
        tuple(word for word in words(name) if word not in words(outer)) for outer, name in pairs
    )
    if len(inner) < 2 or max(inner.values()) < 2:
        return
    choices = [
        f"{reading} ({some(sorted({_label(pair, reading) for pair in pairs}), 4)})"
        for reading in CLASS_FOLDERS
    ]
    raise InputError(
        f"The same sub-folders recur in {root}, so its classes are unclear; set data.class_folders "
        f"(audit: --class-folders) to {choices[0]}, {choices[1]} or {choices[2]}."
    )


def _label(parts: Folders, reading: str) -> str:
    label = clean_name(" ".join(parts[CLASS_FOLDERS[reading]]))
    return "" if label.casefold() in NO_LABEL else label
