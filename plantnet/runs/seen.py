"""Fingerprints of the photos a model learned from, so that no later test includes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from plantnet.errors import InputError
from plantnet.files import write_bytes
from plantnet.photos.pixels import pixel_store
from plantnet.photos.twins.duplicates import THUMBNAIL, group_copies
from plantnet.runs.folder import RunFolder


@dataclass
class SeenPhotos:
    """`thumbnails` is empty for sets, such as digits, where only identical images are copies."""

    hashes: np.ndarray  # n x 32 bytes
    thumbnails: np.ndarray

    @classmethod
    def of(cls, hashes: Sequence[str], near_copies: bool) -> Self:
        thumbnails = pixel_store(THUMBNAIL).rows(hashes if near_copies else hashes[:1])[:]
        packed = np.frombuffer(bytes.fromhex("".join(hashes)), np.uint8).reshape(-1, 32)
        return cls(packed, thumbnails if near_copies else thumbnails[:0])

    @classmethod
    def load(cls, run: RunFolder) -> Self:
        try:
            return cls(**load_file(run.seen))
        except (OSError, SafetensorError):
            raise InputError(f"{run.seen} is missing or damaged; copy the run again.") from None

    def save(self, run: RunFolder) -> None:
        write_bytes(run.seen, save(vars(self)))

    def __add__(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*(np.unique(np.concatenate(pair), axis=0) for pair in pairs))

    def recognises(self, hashes: Sequence[str]) -> np.ndarray:
        """For each stored photo, whether it is a seen one or a copy of one."""
        known = {row.tobytes().hex() for row in self.hashes}
        recognised = np.array([sha256 in known for sha256 in hashes], bool)
        if count := len(self.thumbnails) if hashes else 0:
            together = np.concatenate([self.thumbnails, pixel_store(THUMBNAIL).rows(hashes)[:]])
            recognised |= group_copies(together)[count:] < count
        return recognised
