"""A photo as the search sees it: its texture, without its lighting and without plain ground."""

from typing import NamedTuple

import cv2
import numpy as np

SOURCE = 160  # the default model's size, so that most runs store no other pixels for the search
SIDE = 96
PLAIN_RANGE = 2  # grey levels, among a pixel's neighbours
LIGHT_SIGMA = 5.0
FAINT = 2.0  # in grey levels: weaker texture is mostly noise, and is not amplified further


class Plate(NamedTuple):
    """The part of a photo that has content, stretched to `SIDE` x `SIDE`."""

    texture: np.ndarray  # locally of mean 0 and deviation 1, and 0 on plain ground
    inside: np.ndarray  # 1 on content, 0 on plain ground
    to_photo: np.ndarray  # 3 x 3, from places in the plate to places in the photo


def grey(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def content(picture: np.ndarray) -> np.ndarray:
    """0 on plain ground that reaches the edge (paper, a frame, padded corners), else 1."""
    flat = cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, _square(3)) <= PLAIN_RANGE
    # One fill from this frame reaches all plain parts that touch the edge.
    framed = cv2.copyMakeBorder(flat.view(np.uint8), 3, 3, 3, 3, cv2.BORDER_CONSTANT, value=[1])
    wide = shrunk(framed)
    cv2.floodFill(wide, None, (0, 0), [2])
    ground = (wide[3:-3, 3:-3] == 2).view(np.uint8)
    return 1 - grown(ground, 3)


def bounds(inside: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns that hold the content, or all of them if there is next to none."""
    without_specks = cv2.morphologyEx(inside, cv2.MORPH_OPEN, _square(5), borderValue=[0])
    left, top, width, height = cv2.boundingRect(without_specks)
    if not width:
        return slice(0, len(inside)), slice(0, len(inside))
    return slice(top, top + height), slice(left, left + width)


def make_plate(pixels: np.ndarray) -> Plate:
    """From RGB pixels of `SOURCE` x `SOURCE`."""
    picture = grey(pixels)
    mask = content(picture)
    rows, columns = bounds(mask)
    shown = resized(picture[rows, columns].astype(np.float32), SIDE)
    inside = (resized(mask[rows, columns].astype(np.float32), SIDE) > 0.9).astype(np.float32)
    # Averages are over the content alone, so that its edge with the ground leaves no trace.
    cover = _blur(inside) + 1e-3
    texture = (shown - _blur(shown * inside) / cover) * inside
    contrast = np.sqrt(_blur(texture * texture) / cover + FAINT**2)
    wide, tall = (columns.stop - columns.start) / SIDE, (rows.stop - rows.start) / SIDE
    left, top = columns.start + (wide - 1) / 2, rows.start + (tall - 1) / 2
    return Plate(texture / contrast, inside, np.array([[wide, 0, left], [0, tall, top], [0, 0, 1]]))


def resized(image: np.ndarray, side: int) -> np.ndarray:
    method = cv2.INTER_AREA if min(image.shape[:2]) >= side else cv2.INTER_CUBIC
    return cv2.resize(image, (side, side), interpolation=method)


def laid_over(image: np.ndarray, warp: np.ndarray) -> np.ndarray:
    """The image, brought into the frame from which `warp` (3 x 3) maps into it."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, warp[:2], image.shape[:2], flags=flags)


def clear_of_corners(to_photo: np.ndarray, side: int) -> np.ndarray:
    """Which pixels map to the middle of a photo, where plain ground is not mere padding."""
    places = np.dstack(np.meshgrid(*[np.arange(side, dtype=np.float32)] * 2))
    from_middle = cv2.transform(places, to_photo[:2]) / (SOURCE / 2) - 1
    return np.hypot(from_middle[..., 0], from_middle[..., 1]) < 0.8


def grown(image: np.ndarray, pixels: int = 1) -> np.ndarray:
    """The highest value within so many pixels."""
    return cv2.dilate(image, _square(2 * pixels + 1))


def shrunk(image: np.ndarray, pixels: int = 1) -> np.ndarray:
    """The lowest value within so many pixels."""
    return cv2.erode(image, _square(2 * pixels + 1))


def _square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


def _blur(image: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(image, (21, 21), LIGHT_SIGMA)
