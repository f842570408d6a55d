"""Joins photos into groups of copies, and of copies and bursts."""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from plantnet.console import track
from plantnet.photos.twins import keypoints
from plantnet.photos.twins.candidates import alike_in_blobs, alike_in_layout
from plantnet.photos.twins.duplicates import THUMBNAIL, best_poses, plain_copies, posed
from plantnet.photos.twins.keypoints import Keypoints, find_keypoints
from plantnet.photos.twins.matching import Described, Match, matches
from plantnet.photos.twins.neighbours import each_once
from plantnet.photos.twins.plates import bounds, content, grey, make_plate, resized
from plantnet.photos.twins.spots import differ_in_a_spot

# Doubtful pairs link only if this few pictures share what they do: a few things, a whole scene,
# or a whole scene in other framings, which a fixed rig does not give.
FEW = 4
FEW_WHOLE = 12
FEW_REFRAMED = 64
MOST_OF_A_SET = 0.1
ABOUT_AS_WELL = 0.75
LAYOUT_NEIGHBOURS = 3
MOST_MISSES = 5  # overlays in vain for each photo, which are what takes time

Pixels = Callable[[int], np.ndarray]  # a photo's RGB pixels at `plates.SOURCE`, by its index
Link = tuple[int, int, Match]


class Groups(NamedTuple):
    """For each photo, the lowest index among its copies, and among its copies and bursts."""

    copies: np.ndarray
    twins: np.ndarray


def find_groups(
    thumbnails: np.ndarray, pixels: Pixels, detailed: np.ndarray, first_new: int = 0
) -> Groups:
    """Only photos marked `detailed` need `pixels`; the others are compared by thumbnail alone.

    The groups of the photos before `first_new` are followed only as far as they bear on the rest.
    """
    groups = DisjointSet(range(len(thumbnails)))
    for first, second, pose in plain_copies(thumbnails).tolist():
        if groups.connected(first, second):
            continue
        closer_look = detailed[first] and detailed[second]
        if not closer_look or _same_content(pixels(first), posed(pixels(second), pose)):
            groups.merge(first, second)
    chosen = np.flatnonzero(detailed)
    chosen = chosen[np.unique(_lowest(groups)[chosen], return_index=True)[1]]
    links = _search(chosen, thumbnails, pixels, groups, first_new) if len(chosen) > 1 else []
    _merge_unless_common(groups, links, [link for link in links if link[2].copy])
    copies = _lowest(groups)
    _merge_unless_common(groups, links, [link for link in links if link[2].twin])
    return Groups(copies, _lowest(groups))


def find_plain_groups(thumbnails: np.ndarray) -> np.ndarray:
    """For each thumbnail, the lowest index among its copies, where there is no more to go by."""
    groups = DisjointSet(range(len(thumbnails)))
    for first, second, _ in plain_copies(thumbnails).tolist():
        groups.merge(first, second)
    return _lowest(groups)


def _same_content(first: np.ndarray, second: np.ndarray) -> bool:
    """A small specimen is a speck in a thumbnail, so like thumbnails get a closer look."""
    box = bounds(content(grey(first)) & content(grey(second)))
    close_ups = (resized(pixels[box], THUMBNAIL)[None] for pixels in (first, second))
    return best_poses(*close_ups)[0] >= 0 and not differ_in_a_spot(first, second, np.eye(3))


def _search(
    chosen: np.ndarray, thumbnails: np.ndarray, pixels: Pixels, copies: DisjointSet, first_new: int
) -> list[Link]:
    """Merges the sure copies among the chosen photos. Returns the other pairs that share a part."""
    frames = np.empty((len(chosen), keypoints.COUNT, 2, 3), np.float32)
    descriptors = np.empty((len(chosen), keypoints.COUNT, keypoints.LENGTH), np.int8)
    for row in track(range(len(chosen)), "Describing photos", len(chosen)):
        frames[row], descriptors[row] = find_keypoints(make_plate(pixels(chosen[row])))

    @lru_cache(512)
    def described(row: int) -> Described:
        return Described(pixels(chosen[row]), Keypoints(frames[row], descriptors[row]))

    by_blobs = alike_in_blobs(frames, descriptors)
    by_layout = alike_in_layout(thumbnails[chosen], LAYOUT_NEIGHBOURS)
    same_view = set(map(tuple, alike_in_layout(thumbnails[chosen], 1).tolist()))
    pairs = each_once(np.vstack([by_blobs, by_layout]))
    both_old = chosen[pairs[:, 1]] < first_new
    pairs = pairs[np.argsort(both_old, kind="stable")]
    links = []
    misses: Counter[int] = Counter()
    for a, b in track(pairs.tolist(), "Comparing photos", len(pairs)):
        first, second = int(chosen[a]), int(chosen[b])
        spent = min(misses[a], misses[b]) >= MOST_MISSES and (a, b) not in same_view
        # An old pair matters if it shows that what a new photo shares with one is common.
        idle = second < first_new and not (misses[a] or misses[b])
        if spent or idle or copies.connected(first, second):
            continue
        for match in matches(described(a), described(b), (a, b) in same_view):
            if match.copy and match.sure:
                copies.merge(first, second)
                break
            links.append((first, second, match))
            misses.update((a, b))
    return links


def _merge_unless_common(groups: DisjointSet, links: list[Link], wanted: list[Link]) -> None:
    """Merges the wanted pairs, the doubtful ones only if few pictures share what they do.

    Photos that agree but for a gap may be one picture with and without a logo, or two specimens by
    one ruler. The pair alone cannot tell, but a ruler makes many photos agree about as well.
    """
    for first, second, match in wanted:
        if match.sure:
            groups.merge(first, second)
    picture = _lowest(groups).tolist()
    sharing = DisjointSet(picture)
    waiting = sorted(links, key=lambda link: link[2].strength)
    for first, second, match in sorted(wanted, key=lambda link: -link[2].strength):
        while waiting and waiting[-1][2].strength >= ABOUT_AS_WELL * match.strength:
            one, other, _ = waiting.pop()
            sharing.merge(picture[one], picture[other])
        if sharing.subset_size(picture[first]) <= _few(match, len(picture)):
            groups.merge(first, second)


def _few(match: Match, photos: int) -> float:
    if not match.whole:
        return FEW
    return np.clip(MOST_OF_A_SET * photos, FEW_WHOLE, FEW_REFRAMED) if match.reframed else FEW_WHOLE


def _lowest(groups: DisjointSet) -> np.ndarray:
    lowest: dict[int, int] = {}
    return np.array([lowest.setdefault(groups[index], index) for index in groups])
