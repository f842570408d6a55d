"""How much of two photos is the same, once one is laid over the other."""

from typing import NamedTuple

import cv2
import numpy as np

from plantnet.photos.twins.plates import SIDE, Plate, clear_of_corners, grown, laid_over, shrunk

BLOCKS = 12  # a side
NOISE = 0.05  # squared gradients below this say nothing
LEAST_EVIDENCE = 0.005
LEAST_OVERLAP = 0.3
# Bare outlines can be bent to fit, so bent agreement is a share of at least this much texture.
RICH_TEXTURE = 0.75
GAP_EVIDENCE = 0.25
EXACT = 0.9
# It is also a gap if this share of one photo's content lies where the other has bare ground.
GAP_STRAY = 0.06

_FROM_MIDDLE = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, 2 * BLOCKS + 1)[1::2]] * 2))
# The subject is mostly in the middle; frames, captions and moving backgrounds are not.
_WEIGHTS = np.exp(-0.5 * (_FROM_MIDDLE / 0.45) ** 2)
_PLACES = np.dstack(np.meshgrid(*[np.arange(SIDE, dtype=np.float32)] * 2))


class Agreement(NamedTuple):
    """Near 1 for one picture, and about 0.5 at most where only outlines or stripes coincide."""

    rigid: float  # under the affine map, which is all that a copy needs
    bent: float  # with each part shifted a little more, as a second shot needs
    extent: float  # the share of the first plate that is the same
    stayed: bool  # whether a good part is exactly the same
    gap: bool  # whether some solid part differs: another specimen, or a logo


class _Blocks(NamedTuple):
    """For each block, how much texture the two plates have, and how much of it they share."""

    evidence: np.ndarray
    shared: np.ndarray
    area: np.ndarray

    def share(self, least_texture: float = 0) -> float:
        evidence, shared, area = (np.average(x, weights=_WEIGHTS) for x in self)
        return float(shared / (max(evidence, least_texture * area) + LEAST_EVIDENCE))

    def has_gap(self, blocks: int, agreement: float, within: float = np.inf) -> bool:
        """Whether some square of that many blocks a side has texture, and agrees less than that."""
        evidence, shared = (cv2.blur(x, (blocks, blocks)) for x in (self.evidence, self.shared))
        gaps = (evidence > GAP_EVIDENCE) & (shared < agreement * evidence)
        return bool(gaps[within > _FROM_MIDDLE].any())


def agreement(first: Plate, second: Plate, warp: np.ndarray) -> Agreement:
    """`warp` maps the first plate to the second."""
    texture, inside = laid_over(second.texture, warp), laid_over(second.inside, warp)
    overlap = (first.inside * inside).sum()
    smaller = min(first.inside.sum(), second.inside.sum() / abs(np.linalg.det(warp)))
    if overlap <= LEAST_OVERLAP * smaller:
        return Agreement(0, 0, 0, stayed=False, gap=True)
    rigid = _compare(first, texture, inside)
    places = _PLACES + _flow(first.texture, texture)
    bent = _compare(
        first, *(cv2.remap(x, places, None, cv2.INTER_LINEAR) for x in (texture, inside))
    )
    stray = max(_stray(first, second, warp), _stray(second, first, np.linalg.inv(warp)))
    exact = rigid.shared > EXACT * rigid.evidence
    stayed = bool(rigid.evidence[exact].sum() > rigid.evidence.sum() / 4)
    # Between shots by hand the background moves. If much stays exactly in place, nothing may.
    gap = rigid.has_gap(2, agreement=0.45) if stayed else bent.has_gap(3, 0.35, within=0.5)
    return Agreement(
        rigid=rigid.share(),
        bent=max(rigid.share(RICH_TEXTURE), bent.share(RICH_TEXTURE)),
        extent=float(bent.shared.mean()),
        stayed=stayed,
        gap=gap or stray > GAP_STRAY,
    )


def _compare(first: Plate, texture: np.ndarray, inside: np.ndarray) -> _Blocks:
    """Correlates gradients, with each block's two main directions counting equally.

    Any two leaves can be laid so that a midrib or an outline coincides. That is one direction.
    """
    both = shrunk((first.inside * inside > 0.99).astype(np.float32))
    ax, ay = _gradients(first.texture) * both
    bx, by = _gradients(texture) * both
    xx, yy, xy = map(_means, (ax * ax + bx * bx, ay * ay + by * by, ax * ay + bx * by))
    area = _means(both)
    floor = NOISE + 0.02 * (xx + yy)
    determinant = (xx + floor) * (yy + floor) - xy * xy

    def whitened(of_xx: np.ndarray, of_yy: np.ndarray, of_xy: np.ndarray) -> np.ndarray:
        trace = (yy + floor) * of_xx + (xx + floor) * of_yy - 2 * xy * of_xy
        return area * trace / determinant / 2

    crossed = map(_means, (2 * ax * bx, 2 * ay * by, ax * by + ay * bx))
    return _Blocks(whitened(xx, yy, xy), whitened(*crossed), area)


def _stray(first: Plate, second: Plate, warp: np.ndarray) -> float:
    """The share of the first plate's content that lies on the second photo's bare ground."""
    clear = clear_of_corners(second.to_photo @ warp, SIDE)
    covered = grown(laid_over(second.inside, warp), 2) > 0
    return float(first.inside[clear & ~covered].sum() / first.inside.sum())


def _flow(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Smooth, or it could bend any texture into any other."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    search.setFinestScale(1)
    search.setGradientDescentIterations(8)
    before, after = (cv2.convertScaleAbs(x, alpha=32, beta=128) for x in (first, second))
    flow = search.calc(before, after, None)  # type: ignore[call-overload]
    return cv2.GaussianBlur(flow, (0, 0), 2)


def _gradients(texture: np.ndarray) -> np.ndarray:
    smooth = cv2.GaussianBlur(texture, (5, 5), 0.8)
    return np.stack([cv2.Sobel(smooth, -1, dx, 1 - dx, scale=0.25) for dx in (1, 0)])


def _means(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, (BLOCKS, BLOCKS), interpolation=cv2.INTER_AREA)
