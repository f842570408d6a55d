"""Turns stored rows into batches that depend on the seed and the epoch alone."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch.utils.data import Dataset, Sampler

from plantnet.data.augment import Augment
from plantnet.photos.store import Rows


class Request(NamedTuple):
    rows: np.ndarray
    seeds: np.ndarray
    sizes: list[int]  # the rows are several batches, of these sizes, one after another


Chunk = tuple[torch.Tensor, torch.Tensor, list[int]]  # inputs, labels, batch sizes


@dataclass
class Samples(Dataset[Chunk]):
    """`fixed_views` holds a seed and a view for each row, where views do not change."""

    inputs: Rows
    labels: np.ndarray
    augment: Augment | None = None
    fixed_views: list[tuple[int, int]] | None = None

    def __getitem__(self, request: Request) -> Chunk:
        inputs = self.inputs[request.rows]
        if self.augment:
            draws = (
                [self.fixed_views[row] for row in request.rows]
                if self.fixed_views
                else [(seed, None) for seed in request.seeds.tolist()]
            )
            inputs = np.stack([self.augment(x, *d) for x, d in zip(inputs, draws, strict=True)])
        return torch.from_numpy(inputs), torch.from_numpy(self.labels[request.rows]), request.sizes


@dataclass
class Requests(Sampler[Request]):
    """Each epoch's batches. They are equal to within one, so none is dropped or holds one sample.

    Each of `devices` takes its share of every batch. Without `epoch`, rows stay in order.
    """

    rows: np.ndarray
    batch_size: int
    batches_per_chunk: int = 1
    seed: int = 0
    epoch: Callable[[], int] | None = None
    rank: int = 0
    devices: int = 1

    @property
    def batches(self) -> int:
        return math.ceil(len(self.rows) / self.batch_size)

    def __len__(self) -> int:
        return math.ceil(self.batches / self.batches_per_chunk)

    def __iter__(self) -> Iterator[Request]:
        random = np.random.default_rng([self.seed, self.epoch() if self.epoch else 0])
        rows = random.permutation(self.rows) if self.epoch else self.rows
        seeds = random.integers(2**48, size=len(rows))
        batches = np.array_split(np.arange(len(rows)), self.batches)
        for start in range(0, len(batches), self.batches_per_chunk):
            chunk = batches[start : start + self.batches_per_chunk]
            shares = [batch[self.rank :: self.devices] for batch in chunk]
            taken = np.concatenate(shares)
            yield Request(rows[taken], seeds[taken], [len(share) for share in shares])


def epoch_rows(labels: np.ndarray, balance: bool, least: int) -> np.ndarray:
    """The rows of one epoch, with rare classes repeated, and all repeated to reach `least`."""
    counts = np.bincount(labels)
    # The square root helps rare classes without drilling their few photos.
    repeats = np.rint(np.sqrt(counts.mean() / counts[labels])).clip(1).astype(int)
    rows = np.repeat(np.arange(len(labels)), repeats if balance else 1)
    return np.tile(rows, max(1, math.ceil(least / len(rows))))
