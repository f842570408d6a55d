"""Gets at sound pixels in files that Pillow refuses over something else. Files stay as they are."""

import io
import struct
import zlib
from typing import BinaryIO

from PIL import Image

JPEG_START, JPEG_END = b"\xff\xd8\xff", b"\xff\xd9"
PNG_START = b"\x89PNG\r\n\x1a\n"
PNG_ESSENTIAL = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND"}
PNG_WORTH_KEEPING = {b"eXIf", b"iCCP"}


def mended(stream: BinaryIO) -> bytes | None:
    """The file's content without its flaw, or None if there is no safe way to mend it."""
    start = stream.read(len(PNG_START))
    if start == PNG_START:
        return _without_notes(start + stream.read())
    if start.startswith(JPEG_START):
        return _with_end_marker(start + stream.read())
    return None


def _without_notes(png: bytes) -> bytes | None:
    """Editors leave megabytes of history in text chunks, and some get their checksums wrong."""
    kept, position, dropped = [PNG_START], len(PNG_START), False
    while position + 8 <= len(png):
        length, kind = struct.unpack_from(">I4s", png, position)
        chunk = png[position : position + length + 12]
        if kind in PNG_ESSENTIAL or (kind in PNG_WORTH_KEEPING and _is_sound(chunk)):
            kept.append(chunk)
        else:
            dropped = True
        position += len(chunk)
    return b"".join(kept) if dropped else None


def _is_sound(chunk: bytes) -> bool:
    return zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:])


def _with_end_marker(jpeg: bytes) -> bytes | None:
    """A decoder that is given the marker would also accept half a photo, and make up the rest.

    So the marker is added only if the picture does not depend on what is put before it.
    """
    if jpeg.endswith(JPEG_END):
        return None
    fillers = (b"", b"\x55" * 64, b"\xaa" * 64)
    try:
        pictures = {_checksum(jpeg + filler + JPEG_END) for filler in fillers}
    except (OSError, Image.DecompressionBombError):
        return None
    return jpeg + JPEG_END if len(pictures) == 1 and _reaches_the_end(jpeg) else None


def _checksum(jpeg: bytes) -> int:
    with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as image:
        return zlib.crc32(image.tobytes())


def _reaches_the_end(jpeg: bytes) -> bool:
    """Fillers say nothing of a file that is cut where a restart marker is due. Its rest is grey."""
    with Image.open(io.BytesIO(jpeg + JPEG_END), formats=["JPEG"]) as image:
        return image.getpixel((image.width - 1, image.height - 1)) not in (128, (128, 128, 128))
