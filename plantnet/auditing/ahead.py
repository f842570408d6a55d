"""Prepares the check of labels on the other cores, while the search for twins uses one."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from plantnet.errors import InputError
from plantnet.photos.pixels import store_pixels
from plantnet.photos.sources import Listing
from plantnet.photos.twins.duplicates import THUMBNAIL
from plantnet.photos.twins.plates import SOURCE


@contextmanager
def embedding_meanwhile(listing: Listing) -> Iterator[None]:
    """What is embedded by the block's end is stored, and the check computes the rest itself."""
    labelled = listing.photos[listing.photos["label"] != ""]
    paths = dict(zip(labelled["sha256"], labelled["path"], strict=True))
    unreadable = store_pixels(paths, listing.locate, [THUMBNAIL, SOURCE])
    hashes = [sha256 for sha256 in paths if sha256 not in unreadable]
    stop = threading.Event()

    def embed() -> None:
        from plantnet.auditing.suspects import store_embeddings

        with suppress(InputError, OSError):  # the check meets it again, and says so
            store_embeddings(hashes, stop)

    thread = threading.Thread(target=embed if hashes else None)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
