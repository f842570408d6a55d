"""Whether two copies differ in a spot, as one leaf does before and after infection."""

import cv2
import numpy as np

from plantnet.photos.twins.plates import (
    SOURCE,
    clear_of_corners,
    content,
    grey,
    grown,
    laid_over,
    shrunk,
)

# In grey levels. The limit rises with the blur and noise between the two, up to a point.
SPOT = 20
SPOT_AT_MOST = 45
CLIPPED = 245
MARGIN = 12  # in pixels, where captions and logos are added


def differ_in_a_spot(first: np.ndarray, second: np.ndarray, warp: np.ndarray) -> bool:
    """For RGB pixels at `SOURCE`, and a map from the first to the second. Relighting is ignored."""
    laid = laid_over(second, warp)
    compared = _usable(first) & laid_over(_usable(second), warp)
    compared = shrunk(compared, 2) > 0
    return _has_more(first, laid, compared) or _has_more(laid, first, compared)


def _usable(pixels: np.ndarray) -> np.ndarray:
    usable = content(grey(pixels)) | clear_of_corners(np.eye(3), SOURCE)
    return np.pad(usable[MARGIN:-MARGIN, MARGIN:-MARGIN], MARGIN)


def _has_more(shown: np.ndarray, other: np.ndarray, compared: np.ndarray) -> bool:
    """Whether `shown` has a spot that no change of light and colour could make of `other`."""
    clipped = (grown(other, 2) > CLIPPED).any(2)
    white = (shrunk(other) > CLIPPED).all(2)
    compared = compared & (white | ~clipped)
    if compared.sum() < SOURCE:
        return False
    shown, other = (cv2.GaussianBlur(x.astype(np.float32), (7, 7), 1.1) for x in (shown, other))
    terms = np.dstack([other, other * other / 255, np.full_like(other[..., :1], 128)])
    relighting = np.linalg.lstsq(terms[compared][::7], shown[compared][::7], rcond=1e-4)[0]
    expected = terms @ relighting
    # Any value that the neighbouring pixels span will do, as the map may be a pixel off.
    excess = np.maximum(shown - grown(expected), shrunk(expected) - shown)
    noise = np.median(np.abs(shown - expected)[compared])
    return bool(excess[compared].max() > min(SPOT + 4 * noise, SPOT_AT_MOST))
