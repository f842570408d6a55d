"""Decodes a set's first photos on the cores that would sit idle while torch is imported."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from omegaconf import DictConfig

from plantnet.files import data_dir, file_sha256
from plantnet.photos.folders import find_photos
from plantnet.photos.pixels import store_pixels
from plantnet.photos.twins.marking import TwinSearch

MOST_BYTES = 2**27  # about as much JPEG as can be decoded in that time
SWITCH_S = 1e-4  # an import holds the GIL, and by default gives it up only every 5 ms


@contextmanager
def reading_ahead(config: DictConfig, data_set: str) -> Iterator[None]:
    """It only fills the stores, so whatever goes wrong is left for the run itself to name."""
    if "torch" in sys.modules:
        yield
        return
    stop, interval = threading.Event(), sys.getswitchinterval()

    def read() -> None:
        with suppress(Exception):
            _read(config, data_set, stop)

    sys.setswitchinterval(SWITCH_S)
    # Never joined: a refusal must not wait for it, and the stores' locks order it before the run.
    threading.Thread(target=read, daemon=True).start()
    try:
        yield
    finally:
        stop.set()
        sys.setswitchinterval(interval)


def _read(config: DictConfig, data_set: str, stop: threading.Event) -> None:
    data = config.data
    if data.get("labels") or data.limit:  # only some of the photos are wanted
        return
    folder = Path(data.root).expanduser() if data.root else data_dir() / data_set
    found, paths, size = find_photos(folder), {}, 0
    for path in found:
        if stop.is_set() or size > MOST_BYTES:
            break
        paths[file_sha256(folder / path)] = path
        size += (folder / path).stat().st_size
    sizes = TwinSearch(data.grouping).sizes(folder / found[0])
    store_pixels(paths, folder.joinpath, {config.model.size, *sizes}, stop.is_set)
