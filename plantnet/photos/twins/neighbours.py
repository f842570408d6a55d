"""Each vector's nearest others, in time that grows about linearly with their number.

Vectors hold small whole numbers, so every sum is exact, whatever the machine or its threads.
"""

from collections.abc import Iterator

import numpy as np

BRANCHES = 16
SAMPLE = 512
BLOCK = 65536
NORM = 240


def as_directions(arrays: np.ndarray) -> np.ndarray:
    """Each array as one int8 vector of length `NORM`."""
    vectors = arrays.reshape(len(arrays), -1)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    return np.rint(vectors / lengths * NORM).clip(-127, 127).astype(np.int8)


def nearest(
    vectors: np.ndarray, owners: np.ndarray, count: int, cell_size: int, tries: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each vector, `count` near ones of other owners and their squared distances (or inf).

    `owners` must be sorted. Only vectors that share a cell are compared, so each try cuts anew.
    """
    others = np.full((len(vectors), count), -1, np.int32)
    distances = np.full((len(vectors), count), np.inf, np.float32)
    random = np.random.RandomState(0)  # unlike default_rng, the same in every NumPy
    for _ in range(tries if len(vectors) > cell_size else 1):
        for cell in _cells(vectors, np.arange(len(vectors)), cell_size, random):
            found, gaps = _nearest_within(vectors[cell], owners[cell], count)
            found = cell[found]
            gaps[(found[:, :, None] == others[cell, None]).any(2)] = np.inf  # found before
            found = np.hstack([others[cell], found])
            gaps = np.hstack([distances[cell], gaps])
            best = np.argsort(gaps, axis=1, kind="stable")[:, :count]
            others[cell] = np.take_along_axis(found, best, 1)
            distances[cell] = np.take_along_axis(gaps, best, 1)
    return others, distances


def nearest_pairs(vectors: np.ndarray, count: int, radius: float) -> np.ndarray:
    """Index pairs (n x 2) of each vector with its nearest few within `radius`, closest first."""
    others, distances = nearest(vectors, np.arange(len(vectors)), count, cell_size=1024, tries=4)
    rows, ranks = np.nonzero(distances <= radius**2)
    order = np.argsort(distances[rows, ranks], kind="stable")
    return each_once(np.column_stack([rows, others[rows, ranks]])[order])


def each_once(pairs: np.ndarray) -> np.ndarray:
    """The pairs in their order, with the lower index first and no repeats."""
    ordered = np.sort(pairs, axis=1)
    firsts = np.unique(ordered, axis=0, return_index=True)[1]
    return ordered[np.sort(firsts)]


def _nearest_within(
    vectors: np.ndarray, owners: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    points = _exact(vectors)
    squares = (points * points).sum(1)
    gaps = _gaps(points, points)
    rows = np.arange(len(points))
    gaps[rows, rows] = np.inf
    # Owners come in order, so a vector's fellows are next to it, and no full mask is needed.
    step = 1
    while len(fellows := np.flatnonzero(owners[step:] == owners[:-step])):
        gaps[fellows, fellows + step] = gaps[fellows + step, fellows] = np.inf
        step += 1
    found = np.empty((len(points), count), np.int64)
    distances = np.empty((len(points), count), np.float32)
    for rank in range(count):
        found[:, rank] = closest = gaps.argmin(1)
        distances[:, rank] = gaps[rows, closest] + squares
        gaps[rows, closest] = np.inf
    return found, distances


def _cells(
    vectors: np.ndarray, members: np.ndarray, size: int, random: np.random.RandomState
) -> Iterator[np.ndarray]:
    """Splits by k-means, again and again, until no cell has more than `size` members."""
    if len(members) <= size:
        yield members
        return
    branches = min(BRANCHES, len(members) // size + 1)
    centres = _centres(_exact(vectors[random.choice(members, SAMPLE)]), branches)
    blocks = np.array_split(members, len(members) // BLOCK + 1)
    homes = np.concatenate([_gaps(_exact(vectors[block]), centres).argmin(1) for block in blocks])
    parts = [members[homes == home] for home in np.unique(homes)]
    if max(map(len, parts)) > 0.9 * len(members):  # too alike to part
        parts = [np.sort(half) for half in np.array_split(random.permutation(members), 2)]
    for part in parts:
        yield from _cells(vectors, part, size, random)


def _centres(sample: np.ndarray, count: int) -> np.ndarray:
    centres = sample[:count]
    for _ in range(3):
        belongs = np.arange(count)[:, None] == _gaps(sample, centres).argmin(1)
        centres = (belongs @ sample) // belongs.sum(1, keepdims=True, dtype=sample.dtype).clip(1)
    return centres


def _gaps(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Squared distances, less each point's own square, which changes no ranking."""
    gaps = points @ (-2 * centres.T)
    gaps += (centres * centres).sum(1)
    return gaps


def _exact(vectors: np.ndarray) -> np.ndarray:
    return vectors.astype(np.float32 if vectors.itemsize == 1 else np.float64)
