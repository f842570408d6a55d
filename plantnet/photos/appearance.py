"""Turns an image's stored values into what a viewer shows: upright, sRGB, 8 bits, on white."""

import io
import math
import struct
from functools import lru_cache

import numpy as np
from PIL import ExifTags, Image, ImageChops, ImageCms
from PIL.ImageFile import ImageFile

UPRIGHT = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# Past either of these, an image is converted a band at a time, and shrunk on the way.
HUGE_PIXELS = 70_000_000
HUGE_SIDE = 65_535
SHRUNK_SIDE = 2048
BAND_PIXELS = 2_000_000
THINNEST = 100  # the long side over the short one
# Pillow keeps the high byte of 16-bit colour. Told the opposite byte order, it keeps the low one.
OTHER_BYTE = {
    f"{bands};16{order}": f"{bands};16{opposite}"
    for bands in ("RGB", "RGBA", "RGBX")
    for order, opposite in ("BL", "LB", "NB")
}


class UnknownRange(Exception):
    """Nothing says which of the image's values is white."""


def is_huge(image: Image.Image) -> bool:
    return image.width * image.height > HUGE_PIXELS or max(image.size) > HUGE_SIDE


def as_shown(image: Image.Image) -> Image.Image:
    """Always a new RGB image."""
    profile = image.info.get("icc_profile")
    image.load()  # a TIFF turns itself upright here
    white = _white_level(image)
    shown = _shrunk(image, profile, white) if is_huge(image) else _to_rgb(image, profile, white)
    shown = _thickened(shown)
    # Not ImageOps.exif_transpose, which rewrites all tags and fails on a mistyped one.
    if (turn := UPRIGHT.get(_orientation(image))) is not None:
        shown = shown.transpose(turn)
    shown.info = {}  # or reading it again would turn it again
    return shown


def is_12_bit_colour(image: ImageFile) -> bool:
    """Whether a file that is not yet loaded has 16-bit colour, and uses at most 12 of the bits."""
    if not image.tile or any(_raw_mode(tile.args) not in OTHER_BYTE for tile in image.tile):
        return False
    return _brightest_colour(image) < 16


def add_low_bits(image: ImageFile, again: ImageFile) -> None:
    """Rescales `image` in place. `again` is the same file, not yet loaded."""
    for number, tile in enumerate(again.tile):
        swapped = OTHER_BYTE[_raw_mode(tile.args)]
        args = (swapped, *tile.args[1:]) if isinstance(tile.args, tuple) else swapped
        again.tile[number] = tile._replace(args=args)
    if _brightest_colour(image) == 0:
        image.paste(again)
        return
    high = image.point(lambda value: min(value * 16, 255))
    image.paste(ImageChops.add(high, again.point(lambda value: value // 16)))


def _raw_mode(arguments: object) -> str:
    return str(arguments[0] if isinstance(arguments, tuple) and arguments else arguments)


def _brightest_colour(image: Image.Image) -> int:
    return int(np.array(image.getextrema())[:3].max())


def _orientation(image: Image.Image) -> int:
    try:
        return image.getexif().get(ExifTags.Base.Orientation, 1)
    except SyntaxError, ValueError, TypeError, OSError, struct.error:
        return 1  # viewers ignore a broken EXIF block too


def _white_level(image: Image.Image) -> int | None:
    """For deep grey images only. Scientific cameras put 8 or 12 bits in a file of 16."""
    if not image.mode.startswith("I") and image.mode != "F":
        return None
    peak = np.nanmax(np.asarray(image))
    for white in (1,) if image.mode == "F" else (255, 4095, 65535):
        if not peak > white:
            return white
    raise UnknownRange


def _shrunk(image: Image.Image, profile: bytes | None, white: int | None) -> Image.Image:
    """Converting it whole would take several times its own memory."""
    across, down = (max(1, side // SHRUNK_SIDE) for side in image.size)
    shrunk = Image.new("RGB", (math.ceil(image.width / across), math.ceil(image.height / down)))
    rows = down * max(1, BAND_PIXELS // (image.width * down))
    for top in range(0, image.height, rows):
        band = image.crop((0, top, image.width, min(top + rows, image.height)))
        shrunk.paste(_to_rgb(band, profile, white).reduce((across, down)), (0, top // down))
    if across == down:
        return shrunk
    # Back to its own shape, for whoever shows it.
    factor = max(across, down)
    return shrunk.resize((math.ceil(image.width / factor), math.ceil(image.height / factor)))


def _thickened(image: Image.Image) -> Image.Image:
    """Pillow's thumbnail of a sliver is 0 pixels wide, which would crash whatever shows it."""
    if max(image.size) <= THINNEST * min(image.size):
        return image
    long = min(max(image.size), SHRUNK_SIDE)
    short = math.ceil(long / THINNEST)
    return image.resize((long, short) if image.width > image.height else (short, long))


def _to_rgb(image: Image.Image, profile: bytes | None, white: int | None) -> Image.Image:
    if white is not None:
        image = _to_8_bit(image, white)
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA")).convert("RGB")
    if profile and (transform := _to_srgb(profile, image.mode)):
        return transform.apply(image)
    return image.convert("RGB")


def _to_8_bit(image: Image.Image, white: int) -> Image.Image:
    """Pillow's own conversion clips deep grey images instead of scaling them."""
    values = np.asarray(image)
    scaled = np.nan_to_num(values) * np.float32(255 / white)
    grey = np.rint(np.clip(scaled, 0, 255))
    if "transparency" in image.info:
        grey[values == image.info["transparency"]] = 255
    return Image.fromarray(grey.astype(np.uint8))


@lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if mode not in ("RGB", "CMYK") or "sRGB" in (source.profile.profile_description or ""):
            return None
        return ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except OSError, ImageCms.PyCMSError:
        return None  # viewers ignore a broken profile too
