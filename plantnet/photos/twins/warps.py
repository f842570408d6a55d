"""The affine maps that lay one plate over another, from the blobs that match."""

from collections.abc import Iterator

import cv2
import numpy as np

from plantnet.photos.twins.keypoints import Keypoints
from plantnet.photos.twins.neighbours import NORM

LEAST_LIKENESS = 0.7 * NORM**2
FEWEST_INLIERS = 5
MOST_STRETCH = 3.5
# The best map may be that of a shared watermark, and the second that of the picture under it.
MOST_WARPS = 2
# One blob's frame places another to within this many pixels, and this share of their distance.
SLACK = 3
SLACK_SHARE = 0.5


def find_warps(first: Keypoints, second: Keypoints) -> Iterator[tuple[np.ndarray, int]]:
    """3 x 3 maps from the first plate to the second, with how many blobs obey each."""
    here, there = _matches(first, second)
    for _ in range(MOST_WARPS):
        if len(here) < FEWEST_INLIERS:
            return
        chosen = _largest_consensus(here, there)
        if len(chosen) < FEWEST_INLIERS:
            return
        warp, inliers = cv2.estimateAffine2D(
            here[chosen, :, 2], there[chosen, :, 2], ransacReprojThreshold=2.0, maxIters=100
        )
        if warp is None or inliers.sum() < FEWEST_INLIERS:
            return
        if _is_plausible(warp):
            yield np.vstack([warp, [0, 0, 1]]), int(inliers.sum())
        used = chosen[inliers[:, 0] > 0]
        here, there = np.delete(here, used, 0), np.delete(there, used, 0)


def _matches(first: Keypoints, second: Keypoints) -> tuple[np.ndarray, np.ndarray]:
    """The frames, on either side, of the blobs that are each other's closest."""
    likeness = first.descriptors.astype(np.float32) @ second.descriptors.astype(np.float32).T
    partners = likeness.argmax(1)
    best = likeness[np.arange(len(partners)), partners]
    matched = (best == likeness.max(0)[partners]) & (best > LEAST_LIKENESS)
    return first.frames[matched], second.frames[partners[matched]]


def _largest_consensus(here: np.ndarray, there: np.ndarray) -> np.ndarray:
    """One match implies a rough map. Returns the indices of those that suit the best of these."""
    maps = there[:, :, :2] @ np.linalg.inv(here[:, :, :2])
    steps_here = here[:, :, 2].T - here[:, :, 2:]
    steps_there = there[:, :, 2].T - there[:, :, 2:]
    misses = np.square(maps @ steps_here - steps_there).sum(1)
    placed = misses < SLACK**2 + SLACK_SHARE**2 * np.square(steps_there).sum(1)
    directions = maps.reshape(-1, 4) / np.linalg.norm(maps, axis=(1, 2))[:, None]
    suits = placed & (directions @ directions.T > 0.7)
    return np.flatnonzero(suits[suits.sum(1).argmax()])


def _is_plausible(warp: np.ndarray) -> bool:
    longest, shortest = np.linalg.svd(warp[:, :2], compute_uv=False)
    return bool(max(longest, 1) < MOST_STRETCH * min(shortest, 1))
