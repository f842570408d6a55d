"""A catalog divided into train, val and test: decided once, and restored ever after."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from plantnet.console import say
from plantnet.data.splits import SplitRule, held_back_by_pinning, split_photos
from plantnet.errors import InputError, some
from plantnet.photos.catalog import Catalog

LEAK = "a twin or its group is held out, so it would leak"


@dataclass
class Partition:
    """`photos` has `path`, `label`, `sha256`, `site`, `source`, `group` and `split`."""

    photos: pd.DataFrame
    kind: str
    left_out: dict[str, str]  # path: reason
    repeats: int = 0  # identical files that count once

    @cached_property
    def classes(self) -> list[str]:
        return sorted(set(self.photos["label"]))

    def part(self, split: str) -> pd.DataFrame:
        return self.photos[self.photos["split"] == split]

    def targets(self, photos: pd.DataFrame) -> np.ndarray:
        return pd.Index(self.classes).get_indexer(photos["label"]).astype(np.int64)


def divide(catalog: Catalog, rule: SplitRule) -> Partition:
    kind = rule.kind(catalog.listing.photos)
    usable, left_out = catalog.usable(keep_test=kind == "given")
    if kind == "pinned":
        usable, held_back = _pin(usable, rule.earlier_splits())
        left_out |= held_back
    require_two_classes(usable, catalog.listing.name)
    return _split(usable, rule, kind, left_out)


def restore(
    catalog: Catalog, rule: SplitRule, saved: pd.DataFrame, left_out: dict[str, str]
) -> Partition:
    """A run's own split, from its `splits.csv`, whatever the catalog would give today."""
    found = _find_again(catalog, saved)
    photos = saved.assign(site=found["site"].to_numpy(), source=saved.get("source", ""))
    kind = rule.kind(catalog.listing.photos)
    if kind == "groups":
        photos = photos.assign(site=photos["group"])
    return Partition(photos, kind, left_out)


def divide_like(
    catalog: Catalog, rule: SplitRule, saved: pd.DataFrame, left_out: dict[str, str]
) -> Partition:
    """Another fold of the photos and groups that an earlier run saved."""
    kind = rule.kind(catalog.listing.photos)
    found = _find_again(catalog, saved)
    reasons = {path: reason for path, reason in left_out.items() if reason != LEAK}
    photos = catalog.photos
    if "source" in saved:  # folds are numbered by the names that the sources had then
        photos = _with_sources(photos, dict(zip(found["source"], saved["source"], strict=True)))
    leaked_then = left_out.keys() - reasons.keys()
    if lost := leaked_then - set(photos["path"]):
        raise _changed(catalog, sorted(lost))
    photos = photos[photos["sha256"].isin(saved["sha256"]) | photos["path"].isin(leaked_then)]
    if kind == "folds" and not photos["site"].any():
        groups = dict(zip(saved["sha256"], saved["group"], strict=True))
        photos = photos.assign(twin=photos["sha256"].map(groups))
    return _split(photos, rule, kind, reasons)


def twins_in_training(catalog: Catalog, partition: Partition) -> int:
    """How many test photos have one, as a split saved by an earlier version may."""
    twins = dict(zip(catalog.photos["sha256"], catalog.photos["twin"], strict=True))
    train, test = (partition.part(split)["sha256"].map(twins) for split in ("train", "test"))
    return int(test.isin(train).sum())


def require_two_classes(photos: pd.DataFrame, name: str) -> None:
    if photos["label"].nunique() < 2:
        found = f"only the class {photos['label'].iloc[0]!r}" if len(photos) else "no photo"
        raise InputError(
            f"{name} has {found} to use; give a folder that holds one folder "
            "for each of at least two classes."
        )


def _split(usable: pd.DataFrame, rule: SplitRule, kind: str, left_out: dict[str, str]) -> Partition:
    photos, leaked = split_photos(usable, rule)
    repeats = len(usable) - len(photos) - len(leaked)
    return Partition(photos, kind, left_out | dict.fromkeys(leaked["path"], LEAK), repeats)


def _pin(photos: pd.DataFrame, earlier: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    present = earlier["sha256"].isin(photos["sha256"]) | earlier["path"].isin(photos["path"])
    lost = earlier.loc[(earlier["split"] == "test") & ~present, "path"]
    if len(lost):
        say(f"The pinned test set has lost {len(lost)}, now gone or unusable: {some(lost)}")
    held_back = held_back_by_pinning(photos, earlier)
    reason = "a new test photo, but the test set is pinned"
    return photos[~held_back], dict.fromkeys(photos.loc[held_back, "path"], reason)


def _find_again(catalog: Catalog, saved: pd.DataFrame) -> pd.DataFrame:
    """The catalog's row for each saved one: by path, or by content if the file was renamed."""
    photos = catalog.photos
    lost = saved.loc[~saved["sha256"].isin(photos["sha256"]), "path"]
    if len(lost):
        raise _changed(catalog, list(lost))
    by_content = dict(zip(photos["sha256"][::-1], photos.index[::-1], strict=True))
    by_both = {(row.path, row.sha256): row.Index for row in photos.itertuples()}
    rows = [
        by_both.get((row.path, row.sha256), by_content[row.sha256]) for row in saved.itertuples()
    ]
    return photos.loc[rows]


def _with_sources(photos: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    """With each source, which also starts its photos' paths, under another name."""
    sources = photos["source"].map(lambda source: names.get(source, source))
    inner = photos["path"].str.partition("/")[2]
    return photos.assign(source=sources, path=sources + "/" + inner)


def _changed(catalog: Catalog, paths: list[str]) -> InputError:
    return InputError(
        f"The saved split needs {some(paths, 3)}, which cannot be read under that name in "
        f"{catalog.listing.name} now; restore the photos, or choose another out."
    )
