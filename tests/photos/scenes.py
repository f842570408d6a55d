"""Generated photos with texture as rich as real ones', and the edits that copies undergo."""

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont

PAPER = (240, 240, 238)


def scene(seed, size=(240, 240)):
    """Green blots of many sizes, one on top of another."""
    random = np.random.default_rng(seed)
    photo = Image.new("RGB", size, (60, 110, 50))
    pen = ImageDraw.Draw(photo)
    for radius in np.geomspace(40, 3, 300):
        x, y = random.uniform(0, size)
        wide, tall = radius * random.uniform(0.5, 1, 2)
        colour = (np.array([80, 140, 70]) * random.uniform(0.3, 1.4)).astype(int)
        pen.ellipse([x - wide, y - tall, x + wide, y + tall], tuple(colour))
    return photo


def edited(photo, random):
    """Turned up to 20 degrees, cropped to 80%, perhaps mirrored, and relit."""
    photo = photo.rotate(random.uniform(-20, 20), Image.Resampling.BILINEAR)
    kept = np.array(photo.size) * random.uniform(0.8, 1)
    corner = random.uniform(0, photo.size - kept)
    photo = photo.crop((*corner, *(corner + kept)))
    if random.random() < 0.5:
        photo = photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    return ImageEnhance.Brightness(photo).enhance(random.uniform(0.75, 1.25))


def watermarked(photo):
    photo = photo.copy()
    place = (photo.width / 2, photo.height / 2)
    ImageDraw.Draw(photo).text(place, "Leaf stock", "white", ImageFont.load_default(34), "mm")
    return photo


def specimen(seed, side, ground=None):
    """An oval of one scene, in the middle of paper or another ground."""
    photo = ground.copy() if ground else Image.new("RGB", (240, 240), PAPER)
    oval = Image.new("L", (side, side))
    ImageDraw.Draw(oval).ellipse([side * 0.15, 0, side * 0.85, side], 255)
    photo.paste(scene(seed).resize(oval.size), (120 - side // 2, 120 - side // 2), oval)
    return photo


def ruler_and_card():
    photo = Image.new("RGB", (240, 240), PAPER)
    pen, font = ImageDraw.Draw(photo), ImageFont.load_default(15)
    pen.rectangle([8, 200, 232, 232], (230, 200, 90), "black")
    for mark in range(7):
        pen.line([(14 + 32 * mark, 200), (14 + 32 * mark, 212)], "black", 2)
        pen.text((12 + 32 * mark, 214), str(mark * 10), "black", font)
    pen.rectangle([150, 6, 234, 56], "white", "black", 2)
    pen.text((155, 10), "Herbarium\nPlot 7 B", "black", font)
    return photo


def save_all(root, photos):
    """Each photo at its path below `root`, without the suffix."""
    for name, photo in photos.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        photo.save(root / f"{name}.jpg", quality=85)
    return root
