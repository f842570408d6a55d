import shutil

import numpy as np
import torch
from PIL import Image, ImageEnhance

from plantnet.data.datasets import Folder
from plantnet.photos.catalog import build_catalog
from plantnet.photos.sources import list_folder
from plantnet.photos.twins import neighbours
from plantnet.photos.twins.duplicates import LIKELY_GROUP_LIMIT, copy_pairs, group_bursts
from tests.helpers import leaf, write_photos


def test_edited_copies_are_one_photo_and_others_are_not(tmp_path):
    write_photos(tmp_path, count=8)
    original = Image.open(tmp_path / "spot/2-0.jpg")
    edits = [original.resize((240, 180)), original.resize((96, 72)), original]
    edits += [original.transpose(turn) for turn in Image.Transpose]
    for number, edit in enumerate(edits):
        edit.save(tmp_path / f"spot/copy{number}.jpg", quality=70)
    photos = build_catalog(list_folder(tmp_path), [], "copies").photos
    assert photos.loc[photos["path"].str.contains("copy|2-0"), "copy"].nunique() == 1
    assert photos["copy"].nunique() == 24


def test_a_second_shot_of_a_leaf_is_its_twin(tmp_path):
    write_photos(tmp_path, count=15, size=(160, 160))
    again = ImageEnhance.Brightness(leaf(0, 2).crop((5, 4, 158, 157))).enhance(1.06)
    again.save(tmp_path / "spot/again.jpg", quality=92)
    photos = build_catalog(list_folder(tmp_path), []).photos.set_index("path")
    pair = photos.loc[["spot/2-0.jpg", "spot/again.jpg"]]
    assert (pair["copy"].nunique(), pair["twin"].nunique()) == (2, 1)


def test_photos_from_a_fixed_rig_are_not_copies():
    thumbnails = np.full((2, 16, 16, 3), 200, np.uint8)
    thumbnails[1, 8, 8] = 120
    assert len(copy_pairs(thumbnails)) == 0


def test_a_leaf_before_and_after_infection_is_no_label_conflict(tmp_path):
    before = leaf(0).resize((1000, 1000))
    after = before.copy()
    for x in range(400, 620, 70):
        after.paste((220, 110, 30), (x, x, x + 16, x + 16))
    for label, photo in (("healthy", before), ("rust", after)):
        (tmp_path / label).mkdir()
        photo.save(tmp_path / label / "a.jpg")
    catalog = build_catalog(list_folder(tmp_path), [], "copies")
    assert catalog.conflicts.empty and catalog.photos["twin"].nunique() == 1


def test_look_alikes_do_not_chain_but_a_long_burst_stays_whole():
    random = np.random.default_rng(0)
    centres = random.normal(size=(20, 1, 256))
    spread = np.array([0.1] + [0.5] * 19)[:, None, None]
    vectors = (centres + spread * random.normal(size=(20, 30, 256))).reshape(600, 256)
    sizes = np.bincount(group_bursts(vectors, np.arange(600)))
    assert sizes[0] == 30
    assert 1 < sizes[1:].max() <= LIKELY_GROUP_LIMIT


def test_the_search_for_large_sets_finds_what_the_exact_one_does(monkeypatch):
    random = np.random.default_rng(0)
    points = random.normal(size=(3000, 64))
    vectors = np.concatenate([points, points + 0.3 * random.normal(size=points.shape)])
    exact = set(map(tuple, neighbours.close_pairs(vectors, 4)[0]))
    monkeypatch.setattr(neighbours, "EXACT_UP_TO", 100)
    monkeypatch.setattr(neighbours, "CELL_SIZE", 128)
    found = set(map(tuple, neighbours.close_pairs(vectors, 4)[0]))
    assert len(exact) == 3000
    assert found <= exact and len(found) >= 0.99 * len(exact)


def test_no_cell_swells_when_classes_outnumber_cells():
    torch.manual_seed(0)
    classes = torch.randn(299, 256)[torch.randint(299, (115_944,))]
    points = torch.nn.functional.normalize(classes + torch.randn(115_944, 256))
    cells = neighbours._cells(points)
    sizes = [len(cell) for cell in cells]
    assert max(sizes) < 2.5 * neighbours.CELL_SIZE * neighbours.CELLS_PER_VECTOR
    assert len(torch.cat(cells).unique()) == len(points)


def test_conflicts_and_broken_files_are_named_and_identical_files_count_once(tmp_path, capsys):
    write_photos(tmp_path, count=6)
    Image.open(tmp_path / "rust/1-0.jpg").rotate(180).save(tmp_path / "spot/twice.png")
    shutil.copy(tmp_path / "rust/1-1.jpg", tmp_path / "rust/same.jpg")
    broken = (tmp_path / "rust/1-2.jpg").read_bytes()[:-500]
    (tmp_path / "rust/cut.jpg").write_bytes(broken)
    data = Folder(root=tmp_path, size=32, folds=3, grouping="copies")
    data.setup()
    assert set(data.left_out) == {"rust/1-0.jpg", "spot/twice.png", "rust/cut.jpg"}
    assert "rust/cut.jpg" in capsys.readouterr().err
    assert (len(data.photos), data.repeats) == (17, 1)
    assert (tmp_path / "rust/cut.jpg").read_bytes() == broken
