"""`memory.safetensors`: what `adapt` needs to know of a run's photos, so that it needs no photo."""

from dataclasses import dataclass, fields
from typing import Self

import pandas as pd
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from plantnet.files import write_bytes
from plantnet.models.discriminant import Moments
from plantnet.runs.folder import RunFolder
from plantnet.runs.records import damaged

# Of a held-out split: enough to see a fall of two points, in about a megabyte.
MOST_PHOTOS = 512


@dataclass
class Examples:
    """A row for each photo. `groups` numbers the photos that are related."""

    embeddings: Tensor
    novelty: Tensor
    targets: Tensor
    groups: Tensor

    @classmethod
    def of(cls, photos: pd.DataFrame, classes: list[str], embeddings: Tensor) -> Self:
        """`photos` has `label`, `group` and `novelty`."""
        return cls(
            embeddings.cpu(),
            torch.tensor(photos["novelty"].to_numpy()),
            torch.tensor(pd.Index(classes).get_indexer(photos["label"])),
            torch.tensor(pd.factorize(photos["group"])[0]),
        )

    def sample(self) -> Self:
        order = torch.randperm(len(self.targets), generator=torch.Generator().manual_seed(0))
        return type(self)(*(column[order[:MOST_PHOTOS]] for column in vars(self).values()))


@dataclass
class Taught:
    """The photos that earlier adaptations were given."""

    embeddings: Tensor
    targets: Tensor
    hashes: Tensor  # n x 32 bytes


@dataclass
class Memory:
    """`moments` are of the training photos. A final fit's `test` is its `val` again."""

    moments: Moments
    val: Examples
    test: Examples
    taught: Taught | None = None

    def save(self, run: RunFolder) -> None:
        tensors = {
            f"{part}.{field.name}": _compact(field.name, getattr(record, field.name))
            for part, record in vars(self).items()
            if record is not None
            for field in fields(record)
        }
        write_bytes(run.memory, save(tensors))

    @classmethod
    def load(cls, run: RunFolder) -> Self:
        def columns(part: str, kind: type) -> list[Tensor]:
            stored = [tensors[f"{part}.{field.name}"] for field in fields(kind)]
            return [column.float() if column.is_floating_point() else column for column in stored]

        try:
            tensors = load_file(run.memory)
            return cls(
                Moments(*columns("moments", Moments)),
                Examples(*columns("val", Examples)),
                Examples(*columns("test", Examples)),
                Taught(*columns("taught", Taught)) if "taught.hashes" in tensors else None,
            )
        except OSError, SafetensorError, KeyError:
            raise damaged(run.memory) from None


def _compact(name: str, tensor: Tensor) -> Tensor:
    halved = name in ("embeddings", "spread") and tensor.abs().max() < torch.finfo(torch.half).max
    dtype = torch.half if halved else tensor.dtype
    return tensor.to("cpu", dtype, copy=True, memory_format=torch.contiguous_format)
