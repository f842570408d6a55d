"""Shares work among this process's cores."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor


def cores() -> int:
    """Those that this process may use, which on a cluster are not all that the node has."""
    return os.process_cpu_count() or 1


def in_parallel[T, R](work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """`map` on threads, as Pillow and hashlib release the GIL. Few results wait at a time."""
    pool = ThreadPoolExecutor(min(cores(), 16))
    try:
        ahead: Iterable[R] = ()
        for start in range(0, len(items), 64):
            ready, ahead = ahead, pool.map(work, items[start : start + 64])
            yield from ready
        yield from ahead
    finally:
        pool.shutdown(cancel_futures=True)  # whoever stops early wants none of what is queued
