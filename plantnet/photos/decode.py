"""The one way from a file to pixels: upright, sRGB, 8 bits, squashed to a square."""

import io
import os
import struct
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from plantnet.errors import InputError

Photo = str | os.PathLike | Image.Image | np.ndarray

MAX_PIXELS = 256_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF")
# JPEGs are decoded at a fraction of their size, but never below this many pixels a side.
MIN_DRAFT = 224
UPRIGHT = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_PIXELS


class UnreadablePhoto(InputError):
    """The message is the reason; whoever catches it knows the path."""


def read_pixels(photo: Photo, size: int) -> np.ndarray:
    """`size` x `size` x 3 uint8 pixels from a path, a PIL image or an RGB array."""
    return read_sizes(photo, [size])[0]


def read_sizes(photo: Photo, sizes: Sequence[int]) -> list[np.ndarray]:
    """The photo at several sizes; those up to `MIN_DRAFT` share one decoding."""
    drafts = {draft: open_upright(photo, draft) for draft in {draft_side(s) for s in sizes}}
    return [
        np.array(drafts[draft_side(size)].resize((size, size), Image.Resampling.BICUBIC))
        for size in sizes
    ]


def draft_side(size: int) -> int:
    return max(size, MIN_DRAFT)


def open_upright(photo: Photo, draft: int = MIN_DRAFT) -> Image.Image:
    """The photo as a viewer shows it. A JPEG may come back as small as `draft` a side."""
    try:
        if isinstance(photo, np.ndarray):
            return _as_shown(_from_array(photo))
        if isinstance(photo, Image.Image):
            return _as_shown(photo)
        with Image.open(Path(photo), formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image.draft(None, (draft, draft))
            return _as_shown(image)
    except Image.DecompressionBombError:
        limit = MAX_PIXELS // 10**6
        raise UnreadablePhoto(f"larger than {limit} megapixels; save a smaller copy") from None
    except UnidentifiedImageError:
        raise UnreadablePhoto("not a known image format; save it as JPEG or PNG") from None
    except IsADirectoryError:
        raise UnreadablePhoto("a folder with no photo in it; check the path") from None
    except (FileNotFoundError, PermissionError) as error:
        raise UnreadablePhoto(f"{error.strerror}; check the path and its permissions") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error) as error:
        raise UnreadablePhoto(f"damaged ({str(error).strip()}); copy it again") from None


def stored_size(path: Photo) -> tuple[int, int]:
    """Width and height as the camera saved them, from the header alone."""
    with Image.open(str(path), formats=FORMATS) as image:
        return image.size


def _from_array(array: np.ndarray) -> Image.Image:
    if array.dtype.kind == "f" and array.size and array.min() >= 0 and array.max() <= 1:
        array = np.rint(array * 255).astype(np.uint8)
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
        raise UnreadablePhoto(
            f"an array of {array.dtype} {array.shape}; "
            "pass height x width x 3 RGB, as uint8 or as floats from 0 to 1"
        )
    return Image.fromarray(array)


def _as_shown(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    image.load()  # a TIFF turns itself upright here
    # Not ImageOps.exif_transpose, which rewrites all tags and fails on a mistyped one.
    if (turn := UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))) is not None:
        image = image.transpose(turn)
        image.info = {k: v for k, v in image.info.items() if k == "transparency"}
    if image.mode.startswith("I") or image.mode == "F":
        image = _to_8_bit(image)
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    if profile and (transform := _to_srgb(profile, image.mode)):
        return transform.apply(image)
    return image.convert("RGB")  # a copy even if it is RGB, as the file is about to close


def _to_8_bit(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips deep grey images instead of scaling them."""
    values = np.asarray(image)
    white = 1 if image.mode == "F" else 65535
    if np.nanmax(values) > white:
        raise UnreadablePhoto("its values have no known range; save it with 8 or 16 bits")
    grey = np.rint(np.clip(np.nan_to_num(values) * np.float32(255 / white), 0, 255))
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
    except (OSError, ImageCms.PyCMSError):
        return None  # viewers ignore a broken profile too
