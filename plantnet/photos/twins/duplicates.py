"""Plain copies, which their thumbnails give away: resized, re-encoded, flipped, quarter-turned."""

import math

import numpy as np
from scipy.fft import dctn

from plantnet.photos.twins.neighbours import nearest_pairs

THUMBNAIL = 16
# In grey levels between thumbnails. The second limit tells apart photos from a fixed rig, which
# differ in one small place only.
COPY_RMS = 4.0
COPY_LARGEST = 16
# Enough to connect any cluster, and a bound on memory when thousands of photos are alike.
NEIGHBOURS = 8
POSES = [(flipped, turns) for flipped in (False, True) for turns in range(4)]


def plain_copies(thumbnails: np.ndarray) -> np.ndarray:
    """Rows of two indices, and the pose in which the second thumbnail is the first."""
    # Flips change only the signs of a DCT and turns transpose it, so these vectors are the same
    # in all 8 poses, and never further apart than the thumbnails are.
    spectra = np.abs(dctn(thumbnails.astype(np.float32), axes=(1, 2), norm="ortho")[:, :6, :6])
    vectors = (spectra + spectra.swapaxes(1, 2)).reshape(len(spectra), -1) / 2
    radius = COPY_RMS * math.sqrt(THUMBNAIL * THUMBNAIL * 3)
    pairs = nearest_pairs(np.rint(vectors).astype(np.int16), NEIGHBOURS, radius)
    blocks = np.array_split(pairs, len(pairs) // 4096 + 1)
    poses = np.concatenate([best_poses(*thumbnails[block.T]) for block in blocks])
    return np.column_stack([pairs, poses])[poses >= 0]


def best_poses(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For pairs of thumbnails, the pose in which they are closest, or -1 if they differ in all."""
    errors = np.full((len(POSES), len(first)), np.inf)
    signed = first.astype(np.int16)
    for pose in range(len(POSES)):
        gap = np.abs(signed - posed(second, pose))
        near = np.flatnonzero(gap.max((1, 2, 3)) <= COPY_LARGEST)
        errors[pose, near] = np.square(gap[near]).mean((1, 2, 3))
    return np.where(errors.min(0) <= COPY_RMS**2, errors.argmin(0), -1)


def posed(pixels: np.ndarray, pose: int) -> np.ndarray:
    """One photo or a batch, flipped and turned."""
    flipped, turns = POSES[pose]
    shown = np.flip(pixels, -3) if flipped else pixels
    return np.ascontiguousarray(np.rot90(shown, turns, (-3, -2)))
