import pickle
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from plantnet.photos import pixels, store
from plantnet.photos.catalog import build_catalog
from plantnet.photos.sources import list_folder
from plantnet.photos.store import Store, fill
from tests.helpers import leaf, write_photos

pytestmark = pytest.mark.usefixtures("empty_cache")
KEYS = [str(number) for number in range(50)]


def numbers(keys):
    return ((key, [np.full(3, int(key))]) for key in keys)


def test_rows_come_back_in_any_order_across_shards(monkeypatch):
    monkeypatch.setattr(store, "SHARD_BYTES", 100)
    fill([Store("s")], KEYS, numbers)
    rows = pickle.loads(pickle.dumps(Store("s").rows(KEYS)))
    index = np.random.default_rng(0).integers(50, size=200)
    assert len(list(Store("s").folder.glob("*.bin"))) == 10
    assert np.array_equal(rows[index][:, 0], index)


def test_jobs_that_start_together_compute_once():
    computed = []

    def slowly(keys):
        computed.extend(keys)
        time.sleep(0.2)
        return numbers(keys)

    def job(_):
        fill([Store("s")], KEYS, slowly)
        return Store("s").rows(KEYS)[:].sum()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(job, range(4))) == {3 * sum(range(50))}
    assert sorted(computed) == sorted(KEYS)


def test_an_interrupted_or_truncated_shard_is_never_read():
    def failing(keys):
        yield from numbers(keys[:5])
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fill([Store("s")], KEYS, failing)
    assert Store("s").missing(KEYS) == KEYS
    fill([Store("s")], KEYS, numbers)
    next(Store("s").folder.glob("*.bin")).write_bytes(b"short")
    assert Store("s").missing(KEYS) == KEYS


def test_only_new_or_changed_photos_are_decoded(tmp_path, monkeypatch):
    root = write_photos(tmp_path / "p", count=3)
    decoded = []
    read = pixels.read_sizes
    monkeypatch.setattr(pixels, "read_sizes", lambda p, s: decoded.append(p) or read(p, s))
    build_catalog(list_folder(root), [32], "copies")
    assert len(decoded) == 9
    decoded.clear()
    (root / "rust/1-0.jpg").rename(root / "rust/renamed.jpg")
    leaf(99).save(root / "rust/1-1.jpg")
    build_catalog(list_folder(root), [32], "copies")
    assert decoded == [(root / "rust/1-1.jpg").read_bytes()]
