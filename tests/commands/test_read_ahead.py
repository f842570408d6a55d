import sys
import threading

import numpy as np
import pytest
from omegaconf import OmegaConf

from plantnet.commands import read_ahead
from plantnet.photos.decode import read_pixels
from plantnet.photos.pixels import pixel_store
from plantnet.photos.sources import list_folder


def config(root, **data):
    data = {"root": str(root), "limit": None, "grouping": "bursts", **data}
    return OmegaConf.create({"data": data, "model": {"size": 40}})


def test_it_stores_the_pixels_that_the_run_would(photos, empty_cache):
    read_ahead._read(config(photos), "folder", threading.Event())
    listing = list_folder(photos)
    stored = pixel_store(40).rows(listing.photos["sha256"])[:]
    expected = [read_pixels(photos / path, 40) for path in listing.photos["path"]]
    assert np.array_equal(stored, expected)


def test_it_stops_when_told_and_leaves_a_part_of_a_set_alone(photos, empty_cache):
    stopped = threading.Event()
    stopped.set()
    read_ahead._read(config(photos), "folder", stopped)
    read_ahead._read(config(photos, limit=10), "folder", threading.Event())
    read_ahead._read(config(photos, labels="labels.csv"), "folder", threading.Event())
    assert not list(empty_cache.rglob("*.bin"))


@pytest.mark.filterwarnings("error")
def test_a_missing_folder_is_left_for_the_run_to_name(tmp_path, monkeypatch):
    interval, others = sys.getswitchinterval(), set(threading.enumerate())
    monkeypatch.delitem(sys.modules, "torch")
    with read_ahead.reading_ahead(config(tmp_path / "gone"), "folder"):
        assert sys.getswitchinterval() < interval
        for reader in set(threading.enumerate()) - others:
            reader.join(10)
    assert sys.getswitchinterval() == pytest.approx(interval, rel=0.01)
