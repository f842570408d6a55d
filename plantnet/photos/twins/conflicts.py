"""Finds the copies that are one picture under several labels."""

from functools import lru_cache

import numpy as np
import pandas as pd

from plantnet.photos.twins.duplicates import best_poses, posed
from plantnet.photos.twins.grouping import Pixels
from plantnet.photos.twins.keypoints import find_keypoints
from plantnet.photos.twins.matching import Described, matches
from plantnet.photos.twins.plates import make_plate
from plantnet.photos.twins.spots import differ_in_a_spot

MOST_PARTNERS = 8  # of other labels, that one photo is compared with


def differ_within(photos: pd.DataFrame, same: str, different: str) -> pd.Series:
    """Which photos agree with another in one column, and differ from it in a second.

    An empty cell, as of a photo with no label, differs from nothing.
    """
    values = photos[different].where(photos[different] != "")
    return values.notna() & (values.groupby(photos[same]).transform("nunique") > 1)


def find_conflicts(photos: pd.DataFrame, thumbnails: np.ndarray, pixels: Pixels) -> np.ndarray:
    """For each photo, whether a copy of another label shows nothing that could explain it.

    One leaf before and after infection can pass for a copy, but differs in its spots.
    """

    @lru_cache(64)
    def described(row: int) -> Described:
        return Described(pixels(row), find_keypoints(make_plate(pixels(row))))

    def same_picture(first: int, second: int) -> bool:
        pose = best_poses(thumbnails[[first]], thumbnails[[second]])[0]
        if pose >= 0:
            return not differ_in_a_spot(pixels(first), posed(pixels(second), pose), np.eye(3))
        return any(
            match.copy and not differ_in_a_spot(pixels(first), pixels(second), match.warp)
            for match in matches(described(first), described(second), same_view=True)
        )

    conflicting = np.array(differ_within(photos, "sha256", "label"))
    labels = photos["label"].to_numpy()
    for members in photos.groupby("copy").indices.values():
        for row in members:
            for partner in members[labels[members] != labels[row]][:MOST_PARTNERS]:
                if not conflicting[row] and same_picture(*sorted((row, partner))):
                    conflicting[[row, partner]] = True
    return conflicting
