"""A partition's DataLoaders, over stored pixels or a frozen trunk's stored features."""

import signal
import sys
from dataclasses import dataclass, field
from itertools import count

import cv2
import numpy as np
import pandas as pd
import torch
from lightning.pytorch import Trainer
from torch.utils.data import DataLoader

from plantnet.data.augment import Augment
from plantnet.data.batches import Chunk, Requests, Samples, epoch_rows
from plantnet.data.features import FeatureStore, view_seed
from plantnet.data.partition import Partition
from plantnet.parallel import cores
from plantnet.photos.pixels import pixel_store
from plantnet.photos.store import Rows

# A step on stored features takes less time than Lightning spends on handing over one batch.
FEATURE_CHUNK_BYTES = 2**23
# Augmenting is faster in long stretches, between which the model flushes the CPU's caches.
AUGMENTED_CHUNK_BYTES = 2**25
# Python's default imports torch again in each loader process, and runs the caller's script again.
LOADER_START = "fork" if sys.platform == "linux" else None


def loader_processes(on_cuda: bool) -> int:
    """On a CPU, the cores are better spent on the model."""
    return min(8, cores() - 1) if on_cuda else 0


def _start_loader_process(_: int) -> None:
    cv2.setNumThreads(0)  # its threads do not survive a fork
    # With submitit's handler for Slurm's warning, each would requeue the job once more.
    if sys.platform != "win32":
        signal.signal(signal.SIGUSR2, signal.SIG_IGN)


@dataclass(eq=False, repr=False, kw_only=True)
class Loaders:
    partition: Partition
    features: FeatureStore | None
    size: int
    augment: Augment | None
    batch_size: int
    balance: bool
    min_epoch: int
    workers: int | None
    seed: int
    _samples: dict[str, Samples] = field(init=False)

    def __post_init__(self) -> None:
        # The test photos wait until they are asked for.
        self._samples = {split: self._make_samples(split) for split in ("train", "val")}

    def plain_inputs(self, photos: pd.DataFrame) -> Rows:
        """The photos with no augmentation."""
        return (self.features or pixel_store(self.size)).rows(list(photos["sha256"]))

    @property
    def steps_per_epoch(self) -> int:
        return Requests(self._training_rows(), self.batch_size).batches

    def train(self, trainer: Trainer | None) -> DataLoader[Chunk]:
        requests = Requests(self._training_rows(), self.batch_size, seed=self.seed)
        requests.epoch = count().__next__  # in a plain PyTorch loop, each pass is an epoch
        if trainer:
            # After a resume, workers fetch before Lightning has moved its epoch counter on.
            requests.epoch = lambda: max(
                trainer.current_epoch, trainer.global_step // requests.batches
            )
            requests.rank, requests.devices = trainer.global_rank, trainer.world_size
        return self._loader(self._samples["train"], requests, trainer)

    def val(self, trainer: Trainer | None) -> DataLoader[Chunk]:
        samples = self._samples["val"]
        rows = np.arange(len(samples.labels))
        # Shared out without padding. Too few to share are scored by all, which averages the same.
        if trainer and len(rows) >= trainer.world_size:
            rows = rows[trainer.global_rank :: trainer.world_size]
        return self._loader(samples, Requests(rows, self.batch_size), trainer)

    def test(self, trainer: Trainer | None) -> DataLoader[Chunk]:
        samples = self._make_samples("test")
        rows = np.arange(len(samples.labels))
        return self._loader(samples, Requests(rows, self.batch_size), trainer)

    def _training_rows(self) -> np.ndarray:
        return epoch_rows(self._samples["train"].labels, self.balance, self.min_epoch)

    def _make_samples(self, split: str) -> Samples:
        photos = self.partition.part(split)
        augment = self.augment if split == "train" else None
        if not (augment and augment.fixed):
            return Samples(self.plain_inputs(photos), self.partition.targets(photos), augment)
        views = list(range(len(augment.pipelines))) * len(photos)
        photos = photos.loc[photos.index.repeat(len(augment.pipelines))]
        hashes, targets = list(photos["sha256"]), self.partition.targets(photos)
        if self.features:
            return Samples(self.features.rows(hashes, views), targets)
        draws = [(view_seed(h, view), view) for h, view in zip(hashes, views, strict=True)]
        return Samples(self.plain_inputs(photos), targets, augment, draws)

    def _loader(
        self, samples: Samples, requests: Requests, trainer: Trainer | None
    ) -> DataLoader[Chunk]:
        on_cuda = trainer is not None and trainer.strategy.root_device.type == "cuda"
        workers = loader_processes(on_cuda) if self.workers is None else self.workers
        workers = workers if samples.augment else 0
        if self.features or (trainer and samples.augment and not workers):
            most = FEATURE_CHUNK_BYTES if self.features else AUGMENTED_CHUNK_BYTES
            batch_bytes = samples.inputs[:1].nbytes * self.batch_size
            requests.batches_per_chunk = max(1, most // batch_bytes)
        return DataLoader(
            samples,
            batch_size=None,
            sampler=requests,
            num_workers=workers,
            multiprocessing_context=LOADER_START if workers else None,
            persistent_workers=workers > 0,
            worker_init_fn=_start_loader_process,
            pin_memory=on_cuda,
            generator=torch.Generator(),  # or each new loader would shift dropout's random stream
        )
