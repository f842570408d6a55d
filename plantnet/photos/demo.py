"""Draws synthetic leaves with lesions, for trying and testing plantnet with no download."""

from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

SIDE = 160
# For each class: how many lesions, their radius, how far they stretch, and their colour.
LESIONS = {
    "synthetic healthy": (0, 0, 1, (0, 0, 0)),
    "synthetic rust": (45, 2.0, 1, (205, 110, 30)),
    "synthetic spot": (7, 6.0, 1, (65, 40, 25)),
    "synthetic streak": (9, 1.6, 12, (225, 215, 110)),
}


def draw_leaf(label: str, seed: int) -> np.ndarray:
    random = np.random.default_rng([list(LESIONS).index(label), seed])
    soil = random.normal(random.uniform(60, 130), 22, (8, 8, 1)) * (1.1, 0.95, 0.75)
    ground = Image.fromarray(soil.clip(0, 255).astype(np.uint8))
    ground = ground.resize((SIDE, SIDE), Image.Resampling.BICUBIC)

    green = random.normal((65, 135, 55), 12).astype(int)
    blade = Image.new("RGB", (SIDE, SIDE), tuple(green))
    pen = ImageDraw.Draw(blade)
    middle = SIDE / 2
    pen.line([(0, middle), (SIDE, middle)], tuple(green + 45), 2)
    count, radius, stretch, colour = LESIONS[label]
    for _ in range(round(count * random.uniform(0.4, 1.3))):
        x, y = random.normal(middle, (30, 14))
        r = radius * random.uniform(0.6, 1.3)
        tint = tuple(random.normal(colour, 10).astype(int))
        pen.ellipse([x - r * stretch, y - r, x + r * stretch, y + r], tint)

    along = np.linspace(-1, 1, 40)
    xs = middle + along * random.uniform(62, 78)
    half_width = (1 - along**2) * random.uniform(28, 44)
    outline = np.r_[np.c_[xs, middle + half_width], np.c_[xs, middle - half_width][::-1]]
    mask = Image.new("L", (SIDE, SIDE))
    ImageDraw.Draw(mask).polygon(outline.ravel().tolist(), 255)
    blade.putalpha(mask)
    shift: Any = tuple(random.uniform(-12, 12, 2))  # Pillow takes fractions, despite its types
    leaf = blade.rotate(random.uniform(0, 360), Image.Resampling.BILINEAR, translate=shift)
    ground.paste(leaf, mask=leaf)
    return np.asarray(ground.filter(ImageFilter.GaussianBlur(0.6)))
