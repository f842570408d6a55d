"""Finds copies of one photo, and bursts of shots of one subject."""

import math

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.fft import dctn

from plantnet.photos.twins.neighbours import close_pairs

THUMBNAIL = 16
# In grey levels between thumbnails. The second limit tells apart photos from a fixed rig, which
# differ in one small place only.
COPY_RMS = 4.0
COPY_LARGEST = 16
DETAIL = 64
DETAIL_LARGEST = 48

# Cosine similarity of centred embeddings. Between the two, most pairs are repeats and some merely
# look alike, so those links stop before they chain a class into one group.
SURE_BURST = 0.9
LIKELY_BURST = 0.75
LIKELY_GROUP_LIMIT = 12


def copy_pairs(thumbnails: np.ndarray) -> np.ndarray:
    """Index pairs that show one photo, resized, re-encoded, flipped or turned."""
    # Flips change only the signs of a DCT and turns transpose it, so these vectors are the same
    # in all 8 orientations, and never further apart than the thumbnails are.
    spectra = np.abs(dctn(thumbnails.astype(np.float32), axes=(1, 2), norm="ortho")[:, :6, :6])
    vectors = (spectra + spectra.swapaxes(1, 2)).reshape(len(spectra), -1) / 2
    radius = COPY_RMS * math.sqrt(THUMBNAIL * THUMBNAIL * 3)
    candidates, _ = close_pairs(vectors - vectors.mean(0), radius)
    blocks = np.array_split(candidates, len(candidates) // 4096 + 1)
    return np.concatenate([b[_match(thumbnails[b[:, 0]], thumbnails[b[:, 1]])] for b in blocks])


def same_in_detail(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For pairs of copies at `DETAIL` px, whether they agree even in spots that thumbnails blur."""
    return _match(first, second, DETAIL_LARGEST, DETAIL_LARGEST)


def _match(
    first: np.ndarray, second: np.ndarray, largest: int = COPY_LARGEST, rms: float = COPY_RMS
) -> np.ndarray:
    matched = np.zeros(len(first), bool)
    signed = first.astype(np.int16)
    for mirrored in (second, second[:, ::-1]):
        for turns in range(4):
            gap = np.abs(signed - np.rot90(mirrored, turns, (1, 2)))
            near = np.flatnonzero(gap.max((1, 2, 3)) <= largest)
            matched[near] |= np.square(gap[near]).mean((1, 2, 3)) <= rms**2
    return matched


def group_copies(thumbnails: np.ndarray) -> np.ndarray:
    """For each photo, the lowest index among its copies."""
    groups = DisjointSet(range(len(thumbnails)))
    for first, second in copy_pairs(thumbnails).tolist():
        groups.merge(first, second)
    return _lowest_members(groups)


def group_bursts(embeddings: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """For each photo, the lowest index among its copies and burst shots."""
    originals = np.unique(copies)
    vectors = embeddings[originals].astype(np.float32)
    vectors -= vectors.mean(0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)
    pairs, distances = close_pairs(vectors, math.sqrt(2 - 2 * LIKELY_BURST))
    groups = DisjointSet(range(len(originals)))
    for (first, second), distance in zip(pairs.tolist(), distances, strict=True):
        size = groups.subset_size(first) + groups.subset_size(second)
        if 1 - distance**2 / 2 >= SURE_BURST or size <= LIKELY_GROUP_LIMIT:
            groups.merge(first, second)
    return originals[_lowest_members(groups)][np.searchsorted(originals, copies)]


def _lowest_members(groups: DisjointSet) -> np.ndarray:
    lowest: dict[int, int] = {}
    return np.array([lowest.setdefault(groups[index], index) for index in groups])
