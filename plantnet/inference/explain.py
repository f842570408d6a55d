"""Lays a heat map over its photo."""

import numpy as np
from PIL import Image

from plantnet.photos.decode import Photo, open_upright

PREVIEW_SIDE = 768
# RGBA, from the least heat to the most. The page is given the same colours.
HEAT_COLOURS = [
    (10, 20, 90, 170),
    (30, 50, 150, 130),
    (120, 140, 150, 60),
    (255, 220, 0, 110),
    (255, 40, 0, 130),
]


def preview(photo: Photo) -> Image.Image:
    """The photo, upright and small enough for a screen."""
    picture = open_upright(photo, PREVIEW_SIDE)
    scale = min(1, PREVIEW_SIDE / max(picture.size))
    width, height = (max(1, round(scale * side)) for side in picture.size)
    return picture.resize((width, height), reducing_gap=2)


def overlay(pixels: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """The map stretched over the photo, from dark blue for its least to red for its most."""
    height, width = pixels.shape[:2]
    scaled = (heat - heat.min()) / max(float(np.ptp(heat)), 1e-12)
    smooth = Image.fromarray(scaled).resize((width, height), Image.Resampling.BILINEAR)
    levels = np.rint(255 * np.asarray(smooth)).astype(np.uint8)
    stops = np.linspace(0, 255, len(HEAT_COLOURS))
    palette = [np.interp(range(256), stops, band) for band in np.transpose(HEAT_COLOURS)]
    colours = Image.fromarray(np.column_stack(palette).astype(np.uint8)[levels])
    picture = Image.fromarray(pixels)
    picture.paste(colours, mask=colours)
    return np.array(picture)
