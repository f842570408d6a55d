"""Gets at sound pixels in files that Pillow refuses over something else. Files stay as they are."""

import re
import struct
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import BinaryIO

from PIL import Image

Opener = Callable[[bytes], AbstractContextManager[Image.Image]]

JPEG_START, JPEG_END = b"\xff\xd8\xff", b"\xff\xd9"
# The headers of a picture and of a scan. Each one's group is its number of channels.
JPEG_FRAME = re.compile(rb"\xff[\xc0-\xc2]\0.\x08....(.)", re.DOTALL)
JPEG_SCAN = re.compile(rb"\xff\xda\0.(.)", re.DOTALL)
COMPARED_SIDE = 2048
PNG_START = b"\x89PNG\r\n\x1a\n"
PNG_ESSENTIAL = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND"}
PNG_WORTH_KEEPING = {b"eXIf", b"iCCP"}


def mended(stream: BinaryIO, open_image: Opener) -> bytes | None:
    """The file's content without its flaw, or None if there is no safe way to mend it."""
    start = stream.read(len(PNG_START))
    if start == PNG_START:
        return _without_notes(start + stream.read())
    if start.startswith(JPEG_START):
        return _with_end_marker(start + stream.read(), open_image)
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


def _with_end_marker(jpeg: bytes, open_image: Opener) -> bytes | None:
    """A decoder that is given the marker would also accept half a photo, and make up the rest.

    So the marker is added only if the picture does not depend on what is put before it.
    """
    if jpeg.endswith(JPEG_END) or not _has_every_scan(jpeg):
        return None
    checksums = set()
    for filler in (b"", b"\x55" * 64, b"\xaa" * 64):
        with open_image(jpeg + filler + JPEG_END) as image:
            image.draft(None, (COMPARED_SIDE, COMPARED_SIDE))
            checksums.add(zlib.crc32(image.tobytes()))
            corner = image.getpixel((image.width - 1, image.height - 1))
    # Fillers say nothing of a file that is cut where a restart marker is due. Its rest is grey.
    ends_grey = corner in (128, (128, 128, 128))
    return jpeg + JPEG_END if len(checksums) == 1 and not ends_grey else None


def _has_every_scan(jpeg: bytes) -> bool:
    """Whether the scans give the last bit of all 64 frequencies, for each colour channel.

    A progressive JPEG that is cut between two scans decodes well, but to a coarser picture.
    """
    frames = list(JPEG_FRAME.finditer(jpeg))
    if not frames:
        return False
    frame = frames[-1]  # a thumbnail's comes before the photo's own
    finished = 0
    for scan in JPEG_SCAN.finditer(jpeg, frame.end()):
        channels = scan[1][0]
        ending = jpeg[scan.end() + 2 * channels :][:3]
        if len(ending) == 3:
            first, last, bits = ending
            finished += channels * (last - first + 1) if bits & 0x0F == 0 else 0
    return finished >= 64 * frame[1][0]
