"""Blobs in a plate, described so that turning, mirroring and stretching change little.

Stretching matters as photos are stored squashed, which makes a shear of any turn. So each blob
gets an affine frame in which it looks round, in the manner of the Hessian-affine detector.
"""

from typing import NamedTuple

import cv2
import numpy as np

from plantnet.photos.twins.neighbours import as_directions
from plantnet.photos.twins.plates import SIDE, Plate, grown

COUNT = 128
SIGMAS = 1.2 * 2 ** (np.arange(6) / 2.5)
WEAKEST = 1e-3
SHAPE_REACH = 4.0
RINGS = np.array([1.5, 3.0, 4.5, 6.0])  # radii, in units of a blob's own size
SPOKES = 12
LENGTH = len(RINGS) * SPOKES

_GRID = np.linspace(-1, 1, 9, dtype=np.float32)
_SQUARE = np.stack(np.meshgrid(_GRID, _GRID)).reshape(2, -1)
_WINDOW = np.exp(-1.5 * (_SQUARE**2).sum(0)).reshape(9, 9)[1:-1, 1:-1].ravel()
_CIRCLE = np.exp(2j * np.pi * np.arange(SPOKES) / SPOKES)
_POINTS = np.outer(RINGS, _CIRCLE).ravel()
_POLAR = np.stack([_POINTS.real, _POINTS.imag]).astype(np.float32)


class Keypoints(NamedTuple):
    """`COUNT` rows, which are zero where a plate has fewer blobs."""

    frames: np.ndarray  # 2 x 3 each, from a blob's own axes to the plate's
    descriptors: np.ndarray  # int8


def find_keypoints(plate: Plate) -> Keypoints:
    stack = np.stack([cv2.GaussianBlur(plate.texture, (0, 0), sigma) for sigma in SIGMAS])
    found = Keypoints(np.zeros((COUNT, 2, 3), np.float32), np.zeros((COUNT, LENGTH), np.int8))
    frames, levels = _blobs(stack)
    if count := len(frames):
        # A blob is described from a sharper level than it was found in, and shaped from a third.
        sharp, sharper = (levels - 1).clip(0), (levels - 2).clip(0)
        frames[:, :, :2] @= _rounding(_sample(stack, sharper, frames, SHAPE_REACH * _SQUARE))
        frames[:, :, :2] @= _orientation(_sample(stack, sharp, frames, _POLAR))
        found.frames[:count] = frames
        found.descriptors[:count] = _described(_sample(stack, sharp, frames, _POLAR))
    return found


def _blobs(stack: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Round frames at the strongest peaks of the Hessian's determinant, and their levels."""
    tall = stack.reshape(-1, SIDE)
    xx, yy, xy = (cv2.Sobel(tall, -1, *order, ksize=1) for order in ((2, 0), (0, 2), (1, 1)))
    strength: np.ndarray = (xx * yy - xy * xy / 16).reshape(stack.shape)
    strength *= (SIGMAS**4).astype(np.float32)[:, None, None]
    around = grown(strength.reshape(-1, SIDE)).reshape(stack.shape)
    peaks = (strength >= around) & (strength > WEAKEST)
    peaks[1:] &= strength[1:] > around[:-1]
    peaks[:-1] &= strength[:-1] > around[1:]
    peaks[-1] = peaks[:, :4] = peaks[:, -4:] = peaks[:, :, :4] = peaks[:, :, -4:] = False
    places = np.flatnonzero(peaks)
    flat = strength.ravel()
    places = places[np.argsort(-flat[places], kind="stable")[:COUNT]]
    levels, rows, columns = np.unravel_index(places, stack.shape)

    def offset(step: int) -> np.ndarray:
        """Where between the samples a parabola through the peak has its top."""
        before, peak, after = flat[places - step], flat[places], flat[places + step]
        return (after - before) / (2 * (2 * peak - before - after) + 1e-9)

    exact_levels = levels + np.where(levels > 0, offset(SIDE * SIDE), 0)
    frames = np.zeros((len(places), 2, 3), np.float32)
    frames[:, 0, 0] = frames[:, 1, 1] = np.interp(exact_levels, range(len(SIGMAS)), SIGMAS)
    frames[:, 0, 2] = columns + offset(1)
    frames[:, 1, 2] = rows + offset(SIDE)
    return frames, levels


def _sample(
    stack: np.ndarray, levels: np.ndarray, frames: np.ndarray, points: np.ndarray
) -> np.ndarray:
    """For each frame, its level's values at the points (2 x n, in the frame's axes)."""
    places = (frames[:, :, :2] @ points + frames[:, :, 2:]).clip(0, SIDE - 1)
    rows = places[:, 1] + (levels * SIDE).astype(np.float32)[:, None]
    return cv2.remap(stack.reshape(-1, SIDE), places[:, 0], rows, cv2.INTER_LINEAR)


def _rounding(patches: np.ndarray) -> np.ndarray:
    """The stretch, of determinant 1, that makes each patch's gradients alike in all directions."""
    patches = patches.reshape(-1, len(_GRID), len(_GRID))
    dx = (patches[:, 1:-1, 2:] - patches[:, 1:-1, :-2]).reshape(len(patches), -1)
    dy = (patches[:, 2:, 1:-1] - patches[:, :-2, 1:-1]).reshape(len(patches), -1)
    xx, yy, xy = (dx * dx) @ _WINDOW, (dy * dy) @ _WINDOW, (dx * dy) @ _WINDOW
    floor = 0.03 * (xx + yy) + 1e-9  # or a vein would be stretched without end
    xx, yy = xx + floor, yy + floor
    root = np.sqrt(xx * yy - xy * xy)
    inverse_root = np.array([[yy + root, -xy], [-xy, xx + root]])
    return np.moveaxis(inverse_root / np.sqrt(root * (xx + yy + 2 * root)), 2, 0)


def _orientation(patches: np.ndarray) -> np.ndarray:
    """The turn that puts each patch's lighter side right, and the mirroring that fixes its hand."""
    lopsidedness = patches.reshape(-1, len(RINGS), SPOKES) @ _CIRCLE
    angle = np.angle(lopsidedness[:, :3].sum(1))
    twist = (lopsidedness[:, 2:].sum(1) * np.exp(-1j * angle)).imag
    hand = np.where(twist < 0, -1, 1)
    cos, sin = np.cos(angle), np.sin(angle)
    return np.moveaxis(np.array([[cos, -sin * hand], [sin, cos * hand]]), 2, 0)


def _described(patches: np.ndarray) -> np.ndarray:
    rings = patches.reshape(-1, len(RINGS), SPOKES)
    # All blobs have much the same profile from the middle outwards, which says little.
    return as_directions(rings - 0.7 * rings.mean(2, keepdims=True))
