import os
import pickle
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from plantnet.errors import InputError
from plantnet.files import cache_root, write_text
from plantnet.photos import pixels, store
from plantnet.photos.catalog import build_catalog
from plantnet.photos.decode import read_pixels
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


def stored(root):
    listing = list_folder(root)
    hashes = listing.photos["sha256"]
    pixels.store_pixels(dict(zip(hashes, listing.photos["path"], strict=True)), listing.locate, [8])
    return listing.content_digest(), pixels.pixel_store(8).rows(hashes)[:].tobytes()


def test_photos_that_swap_names_after_hashing_leave_no_wrong_pixels(tmp_path):
    root = write_photos(tmp_path / "p", count=1)
    listing = list_folder(root)
    first, second = root / "rust/1-0.jpg", root / "spot/2-0.jpg"
    spare = first.rename(root / "spare")
    second.rename(first)
    spare.rename(second)
    with pytest.raises(InputError, match="changed while"):
        build_catalog(listing, [8], "identical")
    expected = [read_pixels(path, 8) for path in sorted(root.glob("*/*.jpg"))]
    assert stored(root)[1] == np.stack(expected).tobytes()


@pytest.mark.parametrize("damage", ["delete", "empty", "halve", "{}", '{"keys": []}', "[1]"])
def test_any_damaged_cache_file_is_rebuilt(tmp_path, damage):
    photos = write_photos(tmp_path / "p", count=1)
    archive = Path(shutil.make_archive(tmp_path / "set", "zip", photos))
    expected = stored(archive)
    for pattern in ("hashes/*.json", "zips/*.json", "zips/*/rust/*", "*/*/*.bin", "*/*/*.json"):
        (file,) = cache_root().glob(pattern)
        content = file.read_bytes()
        file.unlink()
        if damage != "delete":
            cut = {"empty": b"", "halve": content[: len(content) // 2]}
            file.write_bytes(cut.get(damage, damage.encode()))
        assert stored(archive) == expected


def test_a_zip_is_unpacked_again_only_if_its_content_changes(tmp_path):
    photos = write_photos(tmp_path / "p", count=1)
    archive = Path(shutil.make_archive(tmp_path / "set", "zip", photos))
    unpacked = list_folder(archive).locate("rust/1-0.jpg")
    written = unpacked.stat().st_mtime_ns
    os.utime(archive, (1e9, 1e9))
    assert list_folder(archive).locate("rust/1-0.jpg").stat().st_mtime_ns == written
    shutil.make_archive(tmp_path / "set", "zip", write_photos(photos, count=2))
    assert len(list_folder(archive).photos) == 6


def test_a_file_is_on_the_disk_before_it_has_its_name(tmp_path, monkeypatch):
    target, seen = tmp_path / "a.txt", []
    monkeypatch.setattr(
        os, "fsync", lambda fd: seen.append((os.fstat(fd).st_size, target.exists()))
    )
    write_text(target, "whole")
    assert seen == [(5, False)]
