"""The LightningDataModule that every data set shares. A data set adds only `list_photos`.

It holds the `data.*` keys, and joins the steps: listing, catalog, partition, loaders.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from lightning.pytorch import LightningDataModule
from torch.utils.data import DataLoader

from plantnet.data.augment import Augment
from plantnet.data.batches import Chunk
from plantnet.data.features import FeatureStore
from plantnet.data.loaders import Loaders
from plantnet.data.partition import Partition, divide, require_two_classes
from plantnet.data.splits import SplitRule
from plantnet.errors import require_whole
from plantnet.files import digest, refuse_inside
from plantnet.photos.catalog import Catalog, announce, build_catalog
from plantnet.photos.names import settle_names
from plantnet.photos.sources import Listing


@dataclass(eq=False, repr=False)
class PhotoDataModule(LightningDataModule):
    """The fields are the `data.*` keys, which docs/training.md describes."""

    name = "photos"  # no annotation, so that it is not a field

    root: str | list[str] | None = None
    size: int = 128
    augment: Augment | None = None
    split: str | None = None
    fold: int = 0
    folds: int = 10
    val_fraction: float | None = None
    splits_from: str | None = None
    final: bool = False
    grouping: str = "bursts"
    letter_case: str = "refuse"
    limit: int | None = None
    batch_size: int = 32
    balance: bool = True
    min_epoch: int = 512
    workers: int | None = None
    store_features: bool = True
    seed: int = 0
    rename: str | None = None

    def __post_init__(self) -> None:
        super().__init__()
        require_whole("data.batch_size", self.batch_size, 4)
        require_whole("data.min_epoch", self.min_epoch, 0)
        require_whole("data.workers", self.workers or 0, 0)
        require_whole("seed", self.seed, 0)
        if self.limit is not None:
            require_whole("data.limit", self.limit, 10)
        self.rule = SplitRule(
            self.split, self.fold, self.folds, self.val_fraction, self.splits_from, self.final
        )

    def list_photos(self) -> Listing:
        raise NotImplementedError

    def known_twins(self) -> Mapping[str, str] | None:
        return None

    def locations(self) -> list[Path]:
        """Where the photos lie, if in files."""
        roots = self.root if isinstance(self.root, list | tuple) else [self.root]
        return [Path(str(root)).expanduser() for root in roots if root]

    @property
    def subject(self) -> str:
        """The photos' name in a report. It gives away no more of their path."""
        if self.name != "folder":
            return self.name
        return ", ".join(root.resolve().name for root in self.locations())

    def refuse_inside(self, out: Path) -> None:
        for location in self.locations():
            refuse_inside(out, location, "out=FOLDER")

    @cached_property
    def listing(self) -> Listing:
        listing = self.list_photos()
        rename = Path(self.rename).expanduser() if self.rename else None
        listing.photos = settle_names(listing.photos, self.letter_case, rename)
        if self.limit:
            listing.photos = self._limited(listing.photos)
        return listing

    def check(self) -> None:
        """Refuses what can be refused without decoding a photo."""
        require_two_classes(self.listing.photos, self.listing.name)
        self.rule.kind(self.listing.photos)

    def catalog(self) -> Catalog:
        return build_catalog(self.listing, [self.size], self.grouping, self.known_twins())

    def feed(self, partition: Partition, features: FeatureStore | None = None) -> None:
        """Loaders give these photos, as pixels or as a frozen trunk's stored outputs."""
        self.partition = partition
        self.loaders = Loaders(
            partition=partition,
            features=features,
            size=self.size,
            augment=self.augment,
            batch_size=self.batch_size,
            balance=self.balance,
            min_epoch=self.min_epoch,
            workers=self.workers,
            seed=self.seed,
        )

    def setup(self, stage: str = "fit") -> None:
        if not hasattr(self, "partition"):
            self.check()
            self.feed(divide(self.catalog(), self.rule))
            announce(self.partition.left_out)

    @property
    def photos(self) -> pd.DataFrame:
        return self.partition.photos

    @property
    def classes(self) -> list[str]:
        return self.partition.classes

    def train_dataloader(self) -> DataLoader[Chunk]:
        return self.loaders.train(self.trainer)

    def val_dataloader(self) -> DataLoader[Chunk]:
        return self.loaders.val(self.trainer)

    def test_dataloader(self) -> DataLoader[Chunk]:
        return self.loaders.test(self.trainer)

    def __getstate__(self) -> dict[str, Any]:
        """For processes on other devices, which need the stored rows but not their source."""
        return {key: value for key, value in self.__dict__.items() if key != "listing"}

    def _limited(self, photos: pd.DataFrame) -> pd.DataFrame:
        given_test = (photos["split"] == "test") & (self.split in (None, "given"))
        order = photos.loc[~given_test, "sha256"].map(lambda sha256: digest(["limit", sha256]))
        kept = order.sort_values().index[: self.limit]
        return photos[given_test | photos.index.isin(kept)]
