"""Fingerprints of the photos a model learned from, so that no later test includes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from plantnet.errors import InputError
from plantnet.files import write_bytes
from plantnet.photos.pixels import pixel_store
from plantnet.photos.twins.duplicates import THUMBNAIL
from plantnet.photos.twins.grouping import find_plain_groups
from plantnet.photos.twins.sketches import stored_sketches, twins_among
from plantnet.runs.folder import RunFolder

NO_THUMBNAILS = np.empty((0, THUMBNAIL, THUMBNAIL, 3), np.uint8)


@dataclass
class SeenPhotos:
    """A photo has a sketch, or a thumbnail if it is tiny or the run is of format 1.

    It has neither in sets, such as digits, where only identical images are copies.
    """

    hashes: np.ndarray  # n x 32 bytes
    thumbnails: np.ndarray
    sketches: list[bytes]

    @classmethod
    def of(cls, hashes: Sequence[str], near_copies: bool) -> Self:
        """The photos must have been catalogued."""
        packed = np.frombuffer(bytes.fromhex("".join(hashes)), np.uint8).reshape(-1, 32)
        if not near_copies:
            return cls(packed, NO_THUMBNAILS, [])
        sketches = stored_sketches(hashes)
        tiny = [sha256 for sha256 in hashes if sha256 not in sketches]
        return cls(packed, _thumbnails(tiny), list(sketches.values()))

    @classmethod
    def load(cls, run: RunFolder) -> Self:
        try:
            arrays = load_file(run.seen)
            hashes, thumbnails = arrays["hashes"], arrays["thumbnails"]
        except OSError, SafetensorError, KeyError:
            raise InputError(f"{run.seen} is missing or damaged; copy the run again.") from None
        edges = pairwise(arrays.get("sketch_edges", []))
        return cls(hashes, thumbnails, [arrays["sketches"][a:b].tobytes() for a, b in edges])

    def save(self, run: RunFolder) -> None:
        arrays = {
            "hashes": self.hashes,
            "thumbnails": self.thumbnails,
            "sketches": np.frombuffer(b"".join(self.sketches), np.uint8),
            "sketch_edges": np.cumsum([0, *map(len, self.sketches)]),
        }
        write_bytes(run.seen, save(arrays))

    def __add__(self, other: Self) -> Self:
        return type(self)(
            np.unique(np.concatenate([self.hashes, other.hashes]), axis=0),
            np.unique(np.concatenate([self.thumbnails, other.thumbnails]), axis=0),
            sorted({*self.sketches, *other.sketches}),
        )

    def recognises(self, hashes: Sequence[str]) -> np.ndarray:
        """For each catalogued photo, whether it is a seen one or the twin of one."""
        seen = {row.tobytes().hex() for row in self.hashes}
        new = sorted(set(hashes) - seen)
        if new and (count := len(self.thumbnails)):
            groups = find_plain_groups(np.concatenate([self.thumbnails, _thumbnails(new)]))
            seen.update(np.array(new)[groups[count:] < count])
        if self.sketches and (sketches := stored_sketches(new)):
            twins = twins_among(self.sketches, list(sketches.values()))
            seen.update(np.array(list(sketches))[twins])
        return np.array([sha256 in seen for sha256 in hashes], bool)


def _thumbnails(hashes: Sequence[str]) -> np.ndarray:
    return pixel_store(THUMBNAIL).rows(hashes)[:] if hashes else NO_THUMBNAILS
