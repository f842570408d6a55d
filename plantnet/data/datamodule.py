"""The LightningDataModule that every data set shares. A data set adds only `list_photos`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from lightning.pytorch import LightningDataModule
from torch.utils.data import DataLoader

from plantnet.console import say
from plantnet.data.augment import Augment
from plantnet.data.batches import Chunk, Requests, Samples, epoch_rows
from plantnet.data.features import FeatureStore, view_seed
from plantnet.data.splits import SplitRule, held_back_by_pinning, split_photos
from plantnet.errors import InputError, require_whole, some
from plantnet.files import digest
from plantnet.parallel import cores
from plantnet.photos.catalog import (
    announce,
    build_catalog,
    left_out,
    usable_photos,
)
from plantnet.photos.names import settle_names
from plantnet.photos.pixels import pixel_store
from plantnet.photos.sources import Listing
from plantnet.photos.store import Rows

# A step on stored features takes less time than Lightning spends on handing over one batch.
FEATURE_CHUNK_BYTES = 2**23
# Augmenting is faster in long stretches, between which the model flushes the CPU's caches.
AUGMENTED_CHUNK_BYTES = 2**25


def loader_processes(on_cuda: bool) -> int:
    """On a CPU, the cores are better spent on the model."""
    return min(8, cores() - 1) if on_cuda else 0


@dataclass(eq=False, repr=False)
class PhotoDataModule(LightningDataModule):
    """The fields are the `data.*` keys, which docs/training.md describes."""

    name = "photos"  # no annotation, so that it is not a field

    root: str | None = None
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
    features: FeatureStore | None = field(default=None, init=False)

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
        self._samples: dict[str, Samples] = {}

    def list_photos(self) -> Listing:
        raise NotImplementedError

    def known_twins(self) -> Mapping[str, str] | None:
        return None

    def location(self) -> Path | None:
        """Where the photos lie, if in files."""
        return Path(str(self.root)).expanduser() if self.root else None

    @cached_property
    def listing(self) -> Listing:
        listing = self.list_photos()
        listing.photos = settle_names(listing.photos, self.letter_case)
        if self.limit:
            order = listing.photos["sha256"].map(lambda sha256: digest(["limit", sha256]))
            given_test = (listing.photos["split"] == "test") & (self.split in (None, "given"))
            kept = order[~given_test].sort_values().index[: self.limit]
            listing.photos = listing.photos[given_test | listing.photos.index.isin(kept)]
        return listing

    def check(self) -> None:
        """Refuses what can be refused without decoding a photo."""
        self._require_two_classes(self.listing.photos)
        self.rule.kind(self.listing.photos)

    def setup(self, stage: str = "fit") -> None:
        if hasattr(self, "photos"):
            return
        self.check()
        self.kind = self.rule.kind(self.listing.photos)
        catalog = build_catalog(self.listing, [self.size], self.grouping, self.known_twins())
        usable = usable_photos(self.listing, catalog, keep_test=self.kind == "given")
        self.left_out = left_out(self.listing, catalog, usable)
        if self.kind == "pinned":
            usable = self._pin(usable)
        announce(self.left_out)
        self._require_two_classes(usable)
        self.photos, leaked = split_photos(usable, self.rule)
        leaks = dict.fromkeys(leaked["path"], "a twin or its group is held out, so it would leak")
        announce(leaks)
        self.left_out |= leaks
        self.repeats = len(usable) - len(self.photos) - len(leaked)
        self.classes = sorted(set(self.photos["label"]))

    def use_features(self, features: FeatureStore) -> None:
        """From here on, inputs are a frozen trunk's stored outputs rather than pixels."""
        self.features = features
        self._samples = {split: self._make_samples(split) for split in ("train", "val")}

    def part(self, split: str) -> pd.DataFrame:
        return self.photos[self.photos["split"] == split]

    def targets(self, photos: pd.DataFrame) -> np.ndarray:
        return pd.Index(self.classes).get_indexer(photos["label"]).astype(np.int64)

    def plain_inputs(self, photos: pd.DataFrame) -> Rows:
        """The photos with no augmentation."""
        return (self.features or pixel_store(self.size)).rows(list(photos["sha256"]))

    @property
    def steps_per_epoch(self) -> int:
        return Requests(self._training_rows(), self.batch_size).batches

    def train_dataloader(self) -> DataLoader[Chunk]:
        requests = Requests(self._training_rows(), self.batch_size, seed=self.seed)
        requests.epoch = count().__next__  # in a plain PyTorch loop, each pass is an epoch
        if trainer := self.trainer:
            # After a resume, workers fetch before Lightning has moved its epoch counter on.
            requests.epoch = lambda: max(
                trainer.current_epoch, trainer.global_step // requests.batches
            )
            requests.rank, requests.devices = trainer.global_rank, trainer.world_size
        return self._loader("train", requests)

    def val_dataloader(self) -> DataLoader[Chunk]:
        rows = np.arange(len(self.part("val")))
        # Shared out without padding. Too few to share are scored by all, which averages the same.
        if self.trainer and len(rows) >= self.trainer.world_size:
            rows = rows[self.trainer.global_rank :: self.trainer.world_size]
        return self._loader("val", Requests(rows, self.batch_size))

    def test_dataloader(self) -> DataLoader[Chunk]:
        return self._loader("test", Requests(np.arange(len(self.part("test"))), self.batch_size))

    def __getstate__(self) -> dict[str, Any]:
        """For processes on other devices, which need the stored rows but not their source."""
        return {key: value for key, value in self.__dict__.items() if key != "listing"}

    def _pin(self, photos: pd.DataFrame) -> pd.DataFrame:
        earlier = self.rule.earlier_splits()
        held_back = held_back_by_pinning(photos, earlier)
        reason = "a new test photo, but the test set is pinned"
        self.left_out |= dict.fromkeys(photos.loc[held_back, "path"], reason)
        present = earlier["sha256"].isin(photos["sha256"]) | earlier["path"].isin(photos["path"])
        if len(lost := earlier.loc[(earlier["split"] == "test") & ~present, "path"]):
            say(f"The pinned test set has lost {len(lost)}, now gone or unusable: {some(lost)}")
        return photos[~held_back]

    def _require_two_classes(self, photos: pd.DataFrame) -> None:
        if photos["label"].nunique() < 2:
            found = f"only the class {photos['label'].iloc[0]!r}" if len(photos) else "no photo"
            raise InputError(
                f"{self.listing.name} has {found} to use; give a folder that holds one folder "
                "for each of at least two classes."
            )

    def _training_rows(self) -> np.ndarray:
        return epoch_rows(self._samples_of("train").labels, self.balance, self.min_epoch)

    def _samples_of(self, split: str) -> Samples:
        if split not in self._samples:
            self._samples[split] = self._make_samples(split)
        return self._samples[split]

    def _make_samples(self, split: str) -> Samples:
        photos = self.part(split)
        augment = self.augment if split == "train" else None
        if not (augment and augment.fixed):
            return Samples(self.plain_inputs(photos), self.targets(photos), augment)
        views = list(range(len(augment.pipelines))) * len(photos)
        photos = photos.loc[photos.index.repeat(len(augment.pipelines))]
        if self.features:
            return Samples(self.features.rows(list(photos["sha256"]), views), self.targets(photos))
        draws = [
            (view_seed(h, view), view) for h, view in zip(photos["sha256"], views, strict=True)
        ]
        return Samples(self.plain_inputs(photos), self.targets(photos), augment, draws)

    def _loader(self, split: str, requests: Requests) -> DataLoader[Chunk]:
        samples = self._samples_of(split)
        on_cuda = self.trainer is not None and self.trainer.strategy.root_device.type == "cuda"
        workers = loader_processes(on_cuda) if self.workers is None else self.workers
        workers = workers if samples.augment else 0
        if self.features or (self.trainer and samples.augment and not workers):
            most = FEATURE_CHUNK_BYTES if self.features else AUGMENTED_CHUNK_BYTES
            batch_bytes = samples.inputs[:1].nbytes * self.batch_size
            requests.batches_per_chunk = max(1, most // batch_bytes)
        return DataLoader(
            samples,
            batch_size=None,
            sampler=requests,
            num_workers=workers,
            persistent_workers=workers > 0,
            pin_memory=on_cuda,
            generator=torch.Generator(),  # or each new loader would shift dropout's random stream
        )
