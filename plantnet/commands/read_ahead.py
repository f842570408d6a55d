"""Decodes a set's first photos on the cores that would sit idle while torch is imported."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from omegaconf import DictConfig

from plantnet.files import data_dir
from plantnet.photos.folders import find_photos
from plantnet.photos.hashes import content_hashes
from plantnet.photos.pixels import store_pixels
from plantnet.photos.twins.marking import TwinSearch

SWITCH_S = 1e-4  # an import holds the GIL, and by default gives it up only every 5 ms


@contextmanager
def reading_ahead(config: DictConfig, data_set: str) -> Iterator[None]:
    """It only fills the stores, so whatever goes wrong is left for the run itself to name."""
    stop, interval = threading.Event(), sys.getswitchinterval()

    def read() -> None:
        with suppress(Exception):
            _read(config, data_set, stop)

    reader = threading.Thread(target=read, daemon=True)
    sys.setswitchinterval(SWITCH_S)
    reader.start()
    try:
        yield
    finally:
        stop.set()
        sys.setswitchinterval(interval)
    reader.join()


def _read(config: DictConfig, data_set: str, stop: threading.Event) -> None:
    data = config.data
    if data.get("labels") or data.limit:  # only some of the photos are wanted
        return
    folder = Path(data.root).expanduser() if data.root else data_dir() / data_set
    hashes = content_hashes(folder, find_photos(folder))
    paths = {sha256: path for path, sha256 in hashes.items()}
    sizes = TwinSearch(data.grouping).sizes(folder / next(iter(hashes)))
    store_pixels(paths, folder.joinpath, {config.model.size, *sizes}, stop.is_set)
