import shutil

import numpy as np
import pytest
from safetensors.numpy import save_file

from plantnet.errors import InputError
from plantnet.photos.catalog import build_catalog
from plantnet.photos.pixels import pixel_store
from plantnet.photos.sources import list_arrays
from plantnet.runs.folder import RunFolder
from plantnet.runs.seen import SeenPhotos
from tests.photos.scenes import edited, scene, specimen


def catalogued(photos):
    """The photos' hashes, in their order."""
    count = len(photos)
    listing = list_arrays("test", list(map(np.asarray, photos)), ["a"] * count, [""] * count)
    build_catalog(listing, [], "copies")
    return list(listing.photos["sha256"])


@pytest.mark.parametrize("draw", [scene, lambda seed: specimen(seed, 90)], ids=["field", "paper"])
def test_a_run_alone_recognises_edited_copies_of_its_photos(tmp_path, empty_cache, draw):
    run, random = RunFolder(tmp_path), np.random.default_rng(0)
    photos = [draw(seed) for seed in range(16)]
    halves = (SeenPhotos.of(catalogued(half), True) for half in (photos[:5], photos[3:8]))
    (next(halves) + next(halves)).save(run)
    assert run.seen.stat().st_size < 8 * 2500
    shutil.rmtree(empty_cache)
    hashes = catalogued([photos[0], *(edited(photo, random) for photo in photos)])
    assert list(SeenPhotos.load(run).recognises(hashes)) == [True] * 9 + [False] * 8


def test_tiny_photos_are_known_by_thumbnail_and_digits_by_hash_alone():
    photo = scene(0).resize((32, 32))
    hashes = catalogued([photo, photo.rotate(180), scene(1).resize((32, 32))])
    assert list(SeenPhotos.of(hashes[:1], True).recognises(hashes)) == [True, True, False]
    assert list(SeenPhotos.of(hashes[:1], False).recognises(hashes)) == [True, False, False]


def test_format_1_still_recognises_plain_copies(tmp_path):
    run = RunFolder(tmp_path)
    hashes = catalogued([scene(0), scene(0).rotate(90), scene(1)])
    packed = np.frombuffer(bytes.fromhex(hashes[0]), np.uint8)[None]
    save_file({"hashes": packed, "thumbnails": pixel_store(16).rows(hashes[:1])[:]}, run.seen)
    assert list(SeenPhotos.load(run).recognises(hashes)) == [True, True, False]
    run.seen.write_bytes(run.seen.read_bytes()[:-9])
    with pytest.raises(InputError, match="copy the run again"):
        SeenPhotos.load(run)
