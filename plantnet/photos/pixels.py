"""The pixel store: each photo decoded once, and found again by the hash of its content."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from itertools import takewhile

import numpy as np

from plantnet.console import track
from plantnet.errors import InputError
from plantnet.parallel import in_parallel
from plantnet.photos.decode import File, Photo, UnreadablePhoto, read_content, read_sizes
from plantnet.photos.hashes import forget_hash
from plantnet.photos.store import Computed, Store, fill

# Raise this whenever decode.py would give other pixels for the same file.
DECODER_VERSION = 2


def pixel_store(size: int) -> Store:
    return Store(f"pixels-v{DECODER_VERSION}-{size}")


def store_pixels(
    paths: Mapping[str, str],
    locate: Callable[[str], Photo],
    sizes: Iterable[int],
    enough: Callable[[], bool] = lambda: False,
) -> dict[str, str]:
    """Stores the photos (hash: path) at each size. Returns why the unreadable ones failed."""
    ordered = sorted(set(sizes))
    failures = {}

    def read(sha256: str) -> tuple[str, list[np.ndarray]]:
        try:
            return sha256, read_sizes(_as_hashed(locate(paths[sha256]), sha256), ordered)
        except UnreadablePhoto as error:
            failures[sha256] = str(error)
            return sha256, []

    def decode(hashes: list[str]) -> Computed:
        decoded = track(in_parallel(read, hashes), "Reading photos", len(hashes))
        wanted = takewhile(lambda _: not enough(), decoded)
        return ((sha256, arrays) for sha256, arrays in wanted if arrays)

    fill([pixel_store(size) for size in ordered], list(paths), decode)
    return failures


def _as_hashed(photo: Photo, sha256: str) -> Photo:
    """The very bytes that have this hash. Any others would poison the store for all later runs."""
    if not isinstance(photo, File):
        return photo
    content = read_content(photo)
    if hashlib.sha256(content).hexdigest() != sha256:
        forget_hash(sha256)
        raise InputError(
            f"{photo!s} changed while the photos were being read; run the command again "
            "once nothing is renaming or editing them."
        )
    return content
