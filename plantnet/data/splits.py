"""Assigns a catalog's photos to train, val and test so that no subject is on two sides."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from plantnet.csvfile import read_csv
from plantnet.errors import InputError, require_between, require_choice, require_whole, some
from plantnet.files import digest
from plantnet.photos.catalog import with_groups

SPLITS = ("test", "val", "train")  # in order of who keeps a photo that two of them hold
DEFAULT_VAL_FRACTION = 0.1


@dataclass(frozen=True)
class SplitRule:
    """The `data.*` keys that decide the split; docs/data.md describes each."""

    split: str | None = None
    fold: int = 0
    folds: int = 10
    val_fraction: float | None = None
    splits_from: str | None = None
    final: bool = False

    def __post_init__(self) -> None:
        require_choice("data.split", self.split or "folds", ("folds", "given", "groups", "random"))
        require_whole("fold", self.fold, 0)
        require_whole("data.folds", self.folds, 2 if self.val_fraction else 3)
        if self.val_fraction is not None:
            require_between("data.val_fraction", self.val_fraction, 0.01, 0.5)

    def kind(self, photos: pd.DataFrame) -> str:
        """How these photos are to be split. Needs no pixels, so that mistakes fail early."""
        has_own = bool(photos["split"].isin(["val", "test"]).any())
        kind = "pinned" if self.splits_from else self.split or ("given" if has_own else "folds")
        if kind == "given" and not has_own:
            raise InputError("data.split=given, but the set has no split; use data.split=folds.")
        if kind == "groups" and not _held_out_units(photos).any():
            raise InputError(
                "data.split=groups needs a group column in the data.labels table, "
                "or several folders in data.root."
            )
        if kind in ("given", "pinned") and self.fold:
            remedy = "data.split=folds" if kind == "given" else "no data.splits_from"
            raise InputError(f"fold={self.fold}, but the split is fixed; use fold=0 or {remedy}.")
        count = _held_out_units(photos).nunique() if kind == "groups" else self.folds
        if self.fold >= count:
            raise InputError(f"fold={self.fold} is out of range; use 0 to {count - 1}.")
        return kind

    def earlier_splits(self) -> pd.DataFrame:
        file = Path(str(self.splits_from)).expanduser() / "splits.csv"
        if not file.exists():
            raise InputError(f"{file} does not exist; set data.splits_from to a run folder.")
        return read_csv(file)


def split_photos(photos: pd.DataFrame, rule: SplitRule) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The photos with `group` and `split` filled in, and those that had to leave to stop a leak."""
    kind = rule.kind(photos)
    if kind == "groups":
        photos = photos.assign(site=_held_out_units(photos))
    photos = with_groups(photos)
    shared: set[str] = set()  # groups that an earlier run was told to both train and validate on
    if kind == "random":
        repeat = photos.groupby("sha256").cumcount()
        own = [digest(pair) for pair in zip(photos["sha256"], repeat, strict=True)]
        photos = photos.assign(group=own, twin=own)
    elif kind == "pinned":
        earlier = rule.earlier_splits()
        photos = photos.assign(split=_pinned(photos, earlier))
        train, val = (set(earlier.loc[earlier["split"] == s, "group"]) for s in ("train", "val"))
        shared = train & val
    elif kind == "given" and not (photos["split"] == "test").any():
        photos = photos.assign(split=photos["split"].replace("val", "test"))
    if kind in ("given", "pinned"):
        photos = photos[(photos["split"] == "test") | ~photos.duplicated(["sha256", "split"])]
    else:
        photos = photos if kind == "random" else photos.drop_duplicates("sha256")
        photos = photos.assign(split=_rotated(photos, rule, kind))

    # Before carving, so that validation is not spent on photos that must leave anyway.
    shared -= set(photos.loc[photos["split"] == "test", "group"])
    leaks = _leaks(photos, "twin") | (_leaks(photos, "group") & ~photos["group"].isin(shared))
    photos, leaked = photos[~leaks], photos[leaks]
    if not (photos["split"] == "val").any():
        by = "twin" if kind == "groups" else "group"
        photos = _carve_validation(photos, rule.val_fraction or DEFAULT_VAL_FRACTION, by)
        leaks = _leaks(photos, "twin")
        photos, leaked = photos[~leaks], pd.concat([leaked, photos[leaks]])
    _check_usable(photos, set(photos["label"]) | set(leaked["label"]))
    if rule.final:
        photos = photos.assign(split=photos["split"].replace("test", "train"))
    return photos.reset_index(drop=True), leaked


def deal(labels: pd.Series, groups: pd.Series, folds: int) -> np.ndarray:
    """A fold for each photo: whole groups, largest first, go where their classes are scarcest.

    Integer arithmetic and no random numbers, so every machine and version deals alike.
    """
    classes = pd.factorize(labels, sort=True)[0]
    members = pd.Series(classes).groupby(groups.to_numpy()).indices
    counts = np.zeros((classes.max() + 1, folds), np.int64)
    sizes = np.zeros(folds, np.int64)
    fold_of = np.empty(len(labels), np.int64)
    for _, rows in sorted(members.items(), key=lambda item: (-len(item[1]), digest(item[0]))):
        fold = np.argmin(counts[classes[rows]].sum(0) * len(labels) + sizes)
        np.add.at(counts[:, fold], classes[rows], 1)
        sizes[fold] += len(rows)
        fold_of[rows] = fold
    return fold_of


def _held_out_units(photos: pd.DataFrame) -> pd.Series:
    """What `data.split=groups` leaves out in turn: the user's groups, or else the sources."""
    return photos["site"] if photos["site"].any() else photos.get("source", photos["site"])


def _rotated(photos: pd.DataFrame, rule: SplitRule, kind: str) -> np.ndarray:
    if kind == "groups":
        fold_of, sites = pd.factorize(photos["site"], sort=True)
        count = len(sites)
    else:
        _check_enough_groups(photos, rule.folds)
        fold_of, count = deal(photos["label"], photos["group"], rule.folds), rule.folds
    split = np.where(fold_of == rule.fold, "test", "train")
    if not rule.val_fraction and count > 2:
        split[fold_of == (rule.fold + 1) % count] = "val"
    return split


def held_back_by_pinning(photos: pd.DataFrame, earlier: pd.DataFrame) -> pd.Series:
    """New photos that the user marked as test: they may neither join the test set nor train."""
    known = photos["sha256"].isin(earlier["sha256"]) | photos["path"].isin(earlier["path"])
    return (photos["split"] == "test") & ~known


def _pinned(photos: pd.DataFrame, earlier: pd.DataFrame) -> pd.Series:
    """Photos keep their split by content, or by path if edited since; new ones train."""
    if not (earlier["split"] == "test").any():
        raise InputError("data.splits_from names a final fit, with no test set; name another run.")
    edited = earlier[~earlier["sha256"].isin(photos["sha256"])]
    by_path = photos["path"].map(dict(zip(edited["path"], edited["split"], strict=True)))
    by_content = photos["sha256"].map(dict(zip(earlier["sha256"], earlier["split"], strict=True)))
    for_new = photos["split"].where(photos["split"] == "val", "train")
    split = by_content.astype(object).fillna(by_path.astype(object)).fillna(for_new)
    # A further copy of a test photo must not make the test set grow.
    allowed = photos["sha256"].map(earlier["sha256"].value_counts()).fillna(1)
    return split.where(photos.groupby("sha256").cumcount() < allowed, "train")


def _leaks(photos: pd.DataFrame, column: str) -> pd.Series:
    """Photos that share the column's value with a split that comes earlier in `SPLITS`."""
    rank = photos["split"].map(SPLITS.index)
    return rank > rank.groupby(photos[column]).transform("min")


def _carve_validation(photos: pd.DataFrame, fraction: float, by: str) -> pd.DataFrame:
    train = photos[photos["split"] == "train"]
    if train.empty:
        return photos
    slices = deal(train["label"], train[by], 100)
    # Slices fill in order, so evenly spaced ones take a share of small classes too.
    chosen = np.isin(slices, np.linspace(99, 0, round(100 * fraction), endpoint=False).astype(int))
    if not chosen.any():
        chosen = slices == slices.max()
    lost = set(train["label"]) - set(train["label"][~chosen])
    chosen &= ~train[by].isin(train.loc[train["label"].isin(lost), by]).to_numpy()
    return photos.assign(split=photos["split"].mask(photos.index.isin(train.index[chosen]), "val"))


def _check_enough_groups(photos: pd.DataFrame, folds: int) -> None:
    counts = photos.groupby("label")["group"].nunique().sort_values(kind="stable")
    if counts.iloc[0] < folds:
        small = some(f"{label!r} has {n}" for label, n in counts[counts < folds].items())
        fewer = f"set data.folds={counts.iloc[0]}" if counts.iloc[0] >= 3 else "remove the class"
        raise InputError(
            f"{folds} folds need {folds} unrelated photos or groups in each class, but {small}; "
            f"add photos, or {fewer}."
        )


def _check_usable(photos: pd.DataFrame, classes: set[str]) -> None:
    if untrained := classes - set(photos.loc[photos["split"] == "train", "label"]):
        raise InputError(
            f"No training photo is left for class {some(map(repr, sorted(untrained)))}; "
            "check its spelling in each split, add photos, or use data.split=folds."
        )
    for split in SPLITS:
        if not (photos["split"] == split).any():
            raise InputError(f"No photo is left for the {split} split; add photos or groups.")
