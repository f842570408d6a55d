"""Small grey JPEGs of photos, by which copies are recognised once the photos are gone."""

from collections.abc import Sequence

import cv2
import numpy as np

from plantnet.photos.pixels import DECODER_VERSION, pixel_store
from plantnet.photos.store import Computed, Store, fill
from plantnet.photos.twins.duplicates import THUMBNAIL
from plantnet.photos.twins.grouping import find_groups
from plantnet.photos.twins.plates import SOURCE, bounds, content, grey, resized

SKETCH = 80
JPEG = [cv2.IMWRITE_JPEG_QUALITY, 65, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
ROW_BYTES = SKETCH * SKETCH  # the store's rows are of one length, and no JPEG comes near this


def sketch_store() -> Store:
    """Holds the catalogued photos that are large enough to be compared in detail, and no other."""
    return Store(f"sketches-v{DECODER_VERSION}-{SKETCH}")


def store_sketches(hashes: Sequence[str]) -> None:
    """The photos must be in the pixel store at `SOURCE`."""

    def draw(missing: list[str]) -> Computed:
        rows = pixel_store(SOURCE).rows(missing)
        photos = (pixels for batch in rows.batches(64) for pixels in batch)
        for sha256, pixels in zip(missing, photos, strict=True):
            yield sha256, [np.frombuffer(_sketch(pixels).ljust(ROW_BYTES, b"\0"), np.uint8)]

    fill([sketch_store()], hashes, draw)


def stored_sketches(hashes: Sequence[str]) -> dict[str, bytes]:
    """By hash, for those of the photos that have one."""
    store = sketch_store()
    sketched = sorted(set(hashes) - set(store.missing(hashes)))
    if not sketched:
        return {}
    rows = store.rows(sketched)[:]
    return {sha256: row.tobytes().rstrip(b"\0") for sha256, row in zip(sketched, rows, strict=True)}


def twins_among(known: Sequence[bytes], new: Sequence[bytes]) -> np.ndarray:
    """For each new sketch, whether it shows a copy or second shot of a known one."""
    sketches = [*known, *new]

    def pixels(index: int) -> np.ndarray:
        decoded = cv2.imdecode(np.frombuffer(sketches[index], np.uint8), cv2.IMREAD_COLOR)
        return resized(np.asarray(decoded), SOURCE)

    thumbnails = np.stack([resized(pixels(index), THUMBNAIL) for index in range(len(sketches))])
    twins = find_groups(thumbnails, pixels, np.ones(len(sketches), bool), len(known)).twins
    return twins[len(known) :] < len(known)


def _sketch(pixels: np.ndarray) -> bytes:
    picture = grey(pixels)
    small = resized(picture[bounds(content(picture))], SKETCH)
    return cv2.imencode(".jpg", small, JPEG)[1].tobytes()
