"""Checks whether a photo's size or border gives its class away, without a look at the plant."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from PIL import Image
from scipy import special
from scipy.spatial.distance import cdist

from plantnet.photos.catalog import with_files
from plantnet.photos.decode import UnreadablePhoto, stored_size
from plantnet.photos.pixels import pixel_store
from plantnet.photos.sources import Listing
from plantnet.runs.metrics import Shortcut

# A cue is flagged if it closes this share of the gap from chance to perfect, and not by luck.
SHORTCUT_GAIN = 0.1
SHORTCUT_P = 0.001
MOST_NEIGHBOURS = 15
THUMBNAIL = 16
# Enough to find a cue that matters, in a tenth of a second.
SAMPLE = 500


def find_shortcuts(
    photos: pd.DataFrame, listing: Listing, size: int, sample: int = SAMPLE
) -> list[Shortcut]:
    """`photos` has `label`, `group` and `sha256`, and their pixels are stored at `size`."""
    chosen = photos.drop_duplicates("sha256").sort_values("sha256").head(sample)
    labels, groups = chosen["label"], chosen["group"]
    pixels = pixel_store(size).rows(chosen["sha256"])[:]
    found = [border_shortcut(labels, groups, pixels)]
    try:
        sizes = [stored_size(file) for file in with_files(chosen, listing)["file"]]
    except UnreadablePhoto:  # moved since they were stored
        return found
    return [size_shortcut(labels, groups, sizes), *found]


def size_shortcut(labels: ArrayLike, groups: ArrayLike, sizes: ArrayLike) -> Shortcut:
    """`sizes` holds each photo's width and height."""
    width, height = np.log(np.asarray(sizes, float)).T
    return _shortcut("size", np.column_stack([width, height, width - height]), labels, groups)


def border_shortcut(labels: ArrayLike, groups: ArrayLike, pixels: np.ndarray) -> Shortcut:
    """From the colour of the outermost sixteenth of each side."""
    side = (THUMBNAIL, THUMBNAIL)
    thumbnails = np.array([Image.fromarray(x).resize(side, Image.Resampling.BOX) for x in pixels])
    ring = np.ones(side, bool)
    ring[1:-1, 1:-1] = False
    border = thumbnails[:, ring].astype(np.float32)
    features = np.column_stack([border.mean(1), border.std(1)])
    # Whitened, or brightness would drown a tint.
    axes, spreads, _ = np.linalg.svd(features - features.mean(0), full_matrices=False)
    return _shortcut("border", axes[:, spreads > 1e-2], labels, groups)


def _shortcut(cue: str, features: np.ndarray, labels: ArrayLike, groups: ArrayLike) -> Shortcut:
    """Each photo takes the vote of its nearest neighbours outside its own group."""
    _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    group = np.unique(groups, return_inverse=True)[1]
    related = group[:, None] == group
    distances = np.where(related, np.inf, cdist(features, features))
    neighbours = int(np.clip(counts.mean() / 4, 1, MOST_NEIGHBOURS))
    reach = np.partition(distances, neighbours - 1)[:, neighbours - 1, None]
    nearer, tied = distances < reach, (distances == reach) & ~related
    # Many photos share a size, so those that tie for the last places share those votes.
    spare = (neighbours - nearer.sum(1)) / tied.sum(1).clip(1)
    votes = (nearer + tied * spare[:, None]) @ np.eye(len(counts))[classes]
    right = int(np.sum(votes.argmax(1) == classes))

    chance = float(counts.max() / len(classes))
    # Where the cue says nothing, leaving a photo out tips the vote against its own class.
    accuracy = max(right / len(classes), chance)
    p = special.bdtrc(right - 1, len(classes), chance)
    flagged = accuracy - chance > SHORTCUT_GAIN * (1 - chance) and p < SHORTCUT_P
    return Shortcut(cue=cue, accuracy=accuracy, chance=chance, flagged=bool(flagged))
