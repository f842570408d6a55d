"""Arrays kept on disk by key, computed once and shared by every process.

A store is a folder of shards. A shard is raw rows plus an index, and the index is written last,
so a shard that was cut short is never seen. One that is damaged later is computed again.
"""

import math
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from filelock import FileLock

from plantnet.files import PARTIAL, atomic, cache_dir, read_memo, write_memo

SHARD_BYTES = 2**29


class Index(msgspec.Struct):
    dtype: str
    shape: list[int]  # the number of rows, then one array's shape
    keys: list[str]


class Shard(NamedTuple):
    file: Path
    dtype: str
    shape: tuple[int, ...]


class Rows:
    """Stored arrays in a fixed order, paged in from disk as they are indexed."""

    def __init__(self, shards: list[Shard], places: np.ndarray) -> None:
        self._shards = shards
        self._places = places  # a shard number and a row number for each array
        self._maps: dict[int, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: np.ndarray | slice) -> np.ndarray:
        shard_of, row_of = self._places[index].T
        first, *others = np.unique(shard_of)
        if not others:
            return self._map(first)[row_of]
        rows = np.empty((len(row_of), *self._map(first).shape[1:]), self._map(first).dtype)
        for shard in (first, *others):
            rows[shard_of == shard] = self._map(shard)[row_of[shard_of == shard]]
        return rows

    def batches(self, size: int) -> Iterator[np.ndarray]:
        return (self[start : start + size] for start in range(0, len(self), size))

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "_maps": {}}  # a worker maps the files itself

    def _map(self, number: int) -> np.ndarray:
        if number not in self._maps:
            shard = self._shards[number]
            mapped = np.memmap(shard.file, shard.dtype, "r", shape=shard.shape)
            self._maps[number] = np.asarray(mapped)
        return self._maps[number]


class Store:
    """`name` must change with any setting that changes the arrays."""

    def __init__(self, name: str) -> None:
        self.folder = cache_dir("stores", name)
        self._shards: list[Shard] = []
        self._places: dict[str, tuple[int, int]] = {}

    def missing(self, keys: Iterable[str]) -> list[str]:
        self._read_new_indexes()
        return [key for key in dict.fromkeys(keys) if key not in self._places]

    def rows(self, keys: Iterable[str]) -> Rows:
        self._read_new_indexes()
        places = np.array([self._places[key] for key in keys], np.int64)
        return Rows(self._shards, places.reshape(-1, 2))

    def remove_damaged(self) -> None:
        """Only for the holder of the lock, as a shard that is being written looks the same."""
        self._read_new_indexes()
        sound = {shard.file.stem for shard in self._shards}
        for file in self.folder.iterdir():
            if file.suffix in (".bin", ".json", PARTIAL) and file.stem not in sound:
                file.unlink()

    def _read_new_indexes(self) -> None:
        known = {shard.file for shard in self._shards}
        for file in sorted(set(self.folder.glob("*.bin")) - known):
            index = read_memo(file.with_suffix(".json"), Index)
            if index is not None and _describes(index, file):
                number = len(self._shards)
                self._places.update({key: (number, row) for row, key in enumerate(index.keys)})
                self._shards.append(Shard(file, index.dtype, tuple(index.shape)))


def _describes(index: Index, file: Path) -> bool:
    try:
        size = math.prod(index.shape) * np.dtype(index.dtype).itemsize
        return index.shape[:1] == [len(index.keys)] and file.stat().st_size == size
    except TypeError, FileNotFoundError:
        return False


Computed = Iterator[tuple[str, Sequence[np.ndarray]]]


def fill(
    stores: Sequence[Store], keys: Sequence[str], compute: Callable[[list[str]], Computed]
) -> None:
    """Adds what the stores lack. `compute(keys)` yields a key and its array for each store.

    Processes that start together take turns, and the later ones find the work done.
    """
    if not any(store.missing(keys) for store in stores):
        return
    with ExitStack() as locks:
        for store in sorted(stores, key=lambda store: store.folder):
            locks.enter_context(FileLock(store.folder / "lock"))
            store.remove_damaged()
        wanted = {store: set(store.missing(keys)) for store in stores}
        computed = compute(sorted(set().union(*wanted.values())))
        for first in computed:
            _write_shards(wanted, chain([first], computed))


def _write_shards(wanted: dict[Store, set[str]], computed: Computed) -> None:
    """Writes one shard to each store, and leaves the rest of `computed` for the next."""
    name = uuid.uuid4().hex
    indexes: dict[Store, Index] = {}
    with ExitStack() as stack:
        files = {}
        for key, arrays in computed:
            for store, array in zip(wanted, arrays, strict=True):
                if key not in wanted[store]:
                    continue
                if store not in files:
                    scratch = stack.enter_context(atomic(store.folder / f"{name}.bin"))
                    files[store] = stack.enter_context(scratch.open("wb"))
                    indexes[store] = Index(array.dtype.name, [0, *array.shape], [])
                files[store].write(array.tobytes())
                indexes[store].keys.append(key)
            if any(file.tell() >= SHARD_BYTES for file in files.values()):
                break
    for store, index in indexes.items():
        index.shape[0] = len(index.keys)
        write_memo(store.folder / f"{name}.json", index)
