"""The verdict on one pair of photos: copies, two shots of one subject, or neither."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from plantnet.photos.twins.agreement import agreement
from plantnet.photos.twins.keypoints import Keypoints
from plantnet.photos.twins.plates import SOURCE, Plate, make_plate
from plantnet.photos.twins.spots import differ_in_a_spot
from plantnet.photos.twins.warps import find_warps

COPY = 0.8  # of rigid agreement
MARKED_COPY = 0.5  # where the rest is exact, as around a watermark
BURST = 0.48  # of bent agreement
# With fewer matching blobs a burst stays in doubt; with these, less agreement makes a doubtful one.
MANY_BLOBS = 10
BURST_BY_BLOBS = 0.4
WHOLE = 0.3  # of a plate: rulers and cards on paper come to less
UNMOVED = 2  # pixels, at the corners
NUDGED = 12

_CORNERS = np.array([[0, SOURCE, 0, SOURCE], [0, 0, SOURCE, SOURCE], [1, 1, 1, 1]])


@dataclass
class Described:
    pixels: np.ndarray
    keypoints: Keypoints

    @cached_property
    def plate(self) -> Plate:
        """Made on demand, as most pairs fail on their keypoints."""
        return make_plate(self.pixels)


class Match(NamedTuple):
    """One way to lay a photo over another, in which at least a part fits."""

    copy: bool
    twin: bool
    sure: bool  # unless some part differs, or little speaks for it
    whole: bool  # what fits is a whole scene, not a few things on plain ground
    reframed: bool
    strength: float
    warp: np.ndarray  # 3 x 3, from the first photo's pixels to the second's


def matches(first: Described, second: Described, same_view: bool) -> Iterator[Match]:
    """With `same_view`, the photos are also tried as they lie, which needs no blobs."""
    for warp, blobs in find_warps(first.keypoints, second.keypoints):
        yield _judged(first, second, warp, blobs)
    if same_view:
        as_they_lie = np.linalg.inv(second.plate.to_photo) @ first.plate.to_photo
        if (match := _judged(first, second, as_they_lie, blobs=0)).twin:
            yield match


def _judged(first: Described, second: Described, warp: np.ndarray, blobs: int) -> Match:
    found = agreement(first.plate, second.plate, warp)
    in_photos = second.plate.to_photo @ warp @ np.linalg.inv(first.plate.to_photo)
    many = blobs >= MANY_BLOBS
    whole = many and found.extent >= WHOLE
    clean = found.rigid >= COPY
    copy = clean or (whole and found.stayed and found.rigid >= MARKED_COPY)
    twin = copy or found.bent >= (BURST_BY_BLOBS if many else BURST)
    shot_again = many and found.bent >= BURST and not found.stayed
    sure = (clean or shot_again) and not found.gap
    shift = np.abs(in_photos @ _CORNERS - _CORNERS).max()
    # On a fixed rig all is the same but the specimen, however small that is.
    if sure and copy and shift < UNMOVED:
        sure = not differ_in_a_spot(first.pixels, second.pixels, in_photos)
    return Match(
        copy, twin, sure, whole, bool(shift > NUDGED), max(found.rigid, found.bent), in_photos
    )
