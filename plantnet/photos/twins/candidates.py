"""Pairs of photos that are worth a geometric check, out of all pairs."""

import numpy as np
import pandas as pd

from plantnet.photos.twins.neighbours import NORM, as_directions, each_once, nearest, nearest_pairs

LAYOUT_RADIUS = 0.8 * NORM
MATCHES = 3  # for each blob
CELL_SIZE = 512
TRIES = 4
TURNS = 8  # bins round the circle
# Two votes are mostly chance, so only the closest such tallies count: this many for each photo.
LONG_SHOTS = 5
MOST_PAIRS = 12
PHOTOS_AT_ONCE = 2048


def alike_in_layout(thumbnails: np.ndarray, count: int) -> np.ndarray:
    """Each photo with the few whose colours lie most alike, as in two shots from one place."""
    side = thumbnails.shape[1] // 2
    coarse = thumbnails.reshape(-1, side, 2, side, 2, 3).mean((2, 4), dtype=np.float32)
    layouts = as_directions(coarse - coarse.mean((1, 2), keepdims=True))
    return nearest_pairs(layouts, count, LAYOUT_RADIUS)


def alike_in_blobs(frames: np.ndarray, descriptors: np.ndarray) -> np.ndarray:
    """Index pairs (n x 2) of photos with several blobs that match and turn alike, most first."""
    photo_of, blob_of = np.nonzero(descriptors.any(2))
    if not len(photo_of):
        return np.empty((0, 2), np.int64)
    others, distances = nearest(descriptors[photo_of, blob_of], photo_of, MATCHES, CELL_SIZE, TRIES)
    axes = frames[photo_of, blob_of, :, :2]
    angles = np.arctan2(axes[:, 1, 0], axes[:, 0, 0]) / (2 * np.pi) * TURNS
    hands = axes[:, 0, 0] * axes[:, 1, 1] > axes[:, 0, 1] * axes[:, 1, 0]
    tallies = []
    edges = np.flatnonzero(np.diff(photo_of // PHOTOS_AT_ONCE)) + 1
    for blobs in np.split(np.arange(len(photo_of)), edges):
        rows, ranks = np.nonzero(np.isfinite(distances[blobs]))
        mine, theirs = blobs[rows], others[blobs[rows], ranks]
        mirrored = hands[mine] != hands[theirs]
        turns = angles[theirs] + np.where(mirrored, angles[mine], -angles[mine])
        pairs = photo_of[mine] * len(frames) + photo_of[theirs]
        tallies.append(_tally(pairs, mirrored, turns, distances[mine, ranks]))
    pairs, votes, gaps = np.hstack(tallies)
    ranked = pairs[np.lexsort((gaps, -votes))]
    kept = ranked[: np.count_nonzero(votes > 2) + LONG_SHOTS * len(frames)]
    return _first_of_each(each_once(np.column_stack(np.divmod(kept, len(frames)))))


def _first_of_each(pairs: np.ndarray) -> np.ndarray:
    """The pairs that are among either photo's first `MOST_PAIRS`, as a watermark matches all."""
    photos = pd.Series(pairs.ravel())
    ranks = photos.groupby(photos).cumcount().to_numpy().reshape(-1, 2)
    return pairs[ranks.min(1) < MOST_PAIRS]


def _tally(
    pairs: np.ndarray, mirrored: np.ndarray, turns: np.ndarray, distances: np.ndarray
) -> np.ndarray:
    """Each match votes for a pair in one pose. Returns pairs, votes and summed distances."""
    # It votes in the two nearest bins, so that no turn falls between them.
    bins = (np.floor(turns).astype(np.int64) + np.arange(2)[:, None]) % TURNS
    ballots = ((pairs * 2 + mirrored) * TURNS + bins).ravel()
    choices, chosen, votes = np.unique(ballots, return_inverse=True, return_counts=True)
    gaps = np.bincount(chosen, np.tile(distances, 2)).astype(np.int64)
    return np.stack([choices // (2 * TURNS), votes, gaps])[:, votes > 1]
