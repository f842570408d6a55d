"""The one way from a file to pixels: upright, sRGB, 8 bits, squashed to a square."""

import io
import os
import struct
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, UnidentifiedImageError
from PIL.ImageFile import ImageFile

from plantnet.errors import InputError
from plantnet.photos import appearance
from plantnet.photos.folders import RAW_SUFFIXES
from plantnet.photos.mending import mended

File = str | os.PathLike | bytes  # a path, or a file's content
Photo = File | Image.Image | np.ndarray

MAX_PIXELS = 256_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "JPEG2000", "PPM")
HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
# JPEGs are decoded at a fraction of their size, but never below this many pixels a side.
MIN_DRAFT = 224
TOO_MANY_PIXELS = (Image.DecompressionBombError, Image.DecompressionBombWarning)
_one_huge_photo = threading.RLock()


class UnreadablePhoto(InputError):
    """The message is the reason; whoever catches it knows the path."""


def read_pixels(photo: Photo, size: int) -> np.ndarray:
    """`size` x `size` x 3 uint8 pixels from a file, a PIL image or an RGB array."""
    return read_sizes(photo, [size])[0]


def read_sizes(photo: Photo, sizes: Sequence[int]) -> list[np.ndarray]:
    """The photo at several sizes; those up to `MIN_DRAFT` share one decoding."""
    drafts = {draft: open_upright(photo, draft) for draft in {draft_side(s) for s in sizes}}
    with _explained():
        return [
            np.array(drafts[draft_side(size)].resize((size, size), Image.Resampling.BICUBIC))
            for size in sizes
        ]


def draft_side(size: int) -> int:
    return max(size, MIN_DRAFT)


def open_upright(photo: Photo, draft: int = MIN_DRAFT) -> Image.Image:
    """The photo as a viewer shows it. A JPEG may come back as small as `draft` a side."""
    if isinstance(photo, File):
        return _read_or_mend(photo, lambda file: _decode(file, draft))
    with _explained():
        image = _from_array(photo) if isinstance(photo, np.ndarray) else photo
        if 0 in image.size:
            raise UnreadablePhoto("it has no pixels; check how it was cropped")
        return appearance.as_shown(image)


def stored_size(photo: Photo) -> tuple[int, int]:
    """Width and height as the camera saved them, from the header alone."""
    if isinstance(photo, np.ndarray):
        return photo.shape[1], photo.shape[0]
    return photo.size if isinstance(photo, Image.Image) else _read_or_mend(photo, _size_in_header)


@contextmanager
def open_photo(file: File) -> Iterator[ImageFile]:
    """The file with only its header read. Any failure in the block is an `UnreadablePhoto`."""
    with _explained(), _open_stream(file) as stream:
        try:
            image = _identify(stream)
        except TOO_MANY_PIXELS:
            with _room_for_a_huge_photo():
                image = _identify(stream)
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        is_huge = appearance.is_huge(image) and image.format not in ("JPEG", "MPO")
        with _room_for_a_huge_photo() if is_huge else nullcontext():
            yield image


def read_content(file: File) -> bytes:
    with _explained(), _open_stream(file) as stream:
        return stream.read()


def _open_stream(file: File) -> BinaryIO:
    if isinstance(file, bytes):
        return io.BytesIO(file)
    # Pillow would take many of them for a TIFF, and give their thumbnail.
    if Path(file).suffix.lower() in RAW_SUFFIXES:
        raise UnreadablePhoto("a camera RAW file; export it as JPEG")
    return Path(file).open("rb")


def _identify(stream: BinaryIO) -> ImageFile:
    try:
        return Image.open(stream, formats=FORMATS)
    except UnidentifiedImageError:
        stream.seek(0)
        if stream.read(12)[4:] not in (b"ftyp" + brand for brand in HEIF_BRANDS):
            raise
    # Called directly, as registering it would change what Pillow opens for the whole process.
    from pillow_heif import HeifImageFile

    stream.seek(0)
    return HeifImageFile(stream)


@contextmanager
def _room_for_a_huge_photo() -> Iterator[None]:
    """One at a time, for memory's sake. Pillow's own limit, which is below that of some phones
    and cannot be set for one call, is lifted only meanwhile.
    """
    with _one_huge_photo:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except TOO_MANY_PIXELS:
        limit = MAX_PIXELS // 10**6
        raise UnreadablePhoto(f"larger than {limit} megapixels; save a smaller copy") from None
    except MemoryError:
        raise UnreadablePhoto("too large for the free memory; save a smaller copy") from None
    except appearance.UnknownRange:
        raise UnreadablePhoto("its values have no known range; save it with 8 or 16 bits") from None
    except UnidentifiedImageError:
        raise UnreadablePhoto("not a known image format; save it as JPEG or PNG") from None
    except IsADirectoryError:
        raise UnreadablePhoto("a folder with no photo in it; check the path") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, struct.error) as e:
        if isinstance(e, OSError) and e.filename is not None:
            raise UnreadablePhoto(f"{e.strerror}; check the path and its permissions") from None
        raise UnreadablePhoto(f"damaged ({str(e).strip()}); copy it again") from None


def _read_or_mend[T](file: File, read: Callable[[File], T]) -> T:
    try:
        return read(file)
    except UnreadablePhoto:
        with _explained(), _open_stream(file) as stream:
            content = mended(stream, open_photo)
        if content is None:
            raise
    return read(content)


def _size_in_header(file: File) -> tuple[int, int]:
    with open_photo(file) as image:
        return image.size


def _decode(file: File, draft: int) -> Image.Image:
    with open_photo(file) as image:
        image.draft(None, (draft, draft))
        if appearance.is_12_bit_colour(image):
            with open_photo(file) as again:
                appearance.add_low_bits(image, again)
        return appearance.as_shown(image)


def _from_array(array: np.ndarray) -> Image.Image:
    if array.dtype.kind == "f" and array.size and array.min() >= 0 and array.max() <= 1:
        array = np.rint(array * 255).astype(np.uint8)
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
        raise UnreadablePhoto(
            f"an array of {array.dtype} {array.shape}; "
            "pass height x width x 3 RGB, as uint8 or as floats from 0 to 1"
        )
    return Image.fromarray(array)
