import shutil

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

from plantnet.data.datasets import Folder
from plantnet.photos.catalog import build_catalog
from plantnet.photos.sources import list_arrays, list_folder
from plantnet.photos.twins import grouping, marking, neighbours
from plantnet.photos.twins.duplicates import plain_copies
from tests.helpers import leaf, write_photos
from tests.photos.scenes import edited, ruler_and_card, save_all, scene, specimen, watermarked


def grouped(families, column="twin", grouping="bursts"):
    """The sets of photos that share the column, each photo given as its family's number."""
    images = [np.asarray(photo) for family in families for photo in family]
    numbers = [str(number) for number, family in enumerate(families) for _ in family]
    listing = list_arrays("test", images, numbers, [""] * len(images))
    photos = build_catalog(listing, [], grouping).photos
    return sorted(sorted(map(int, labels)) for _, labels in photos.groupby(column)["label"])


def whole(families):
    return [[number] * len(family) for number, family in enumerate(families)]


def conflicts(root, photos):
    catalog = build_catalog(list_folder(save_all(root, photos)), [])
    assert catalog.photos["twin"].nunique() == 1
    return sorted(catalog.conflicts["path"])


def test_plain_copies_are_one_photo_and_others_are_not(tmp_path):
    write_photos(tmp_path, count=8)
    original = Image.open(tmp_path / "spot/2-0.jpg")
    edits = [original.resize((240, 180)), original.resize((96, 72)), original]
    edits += [original.transpose(turn) for turn in Image.Transpose]
    for number, edit in enumerate(edits):
        edit.save(tmp_path / f"spot/copy{number}.jpg", quality=70)
    photos = build_catalog(list_folder(tmp_path), [], "copies").photos
    assert photos.loc[photos["path"].str.contains("copy|2-0"), "copy"].nunique() == 1
    assert photos["copy"].nunique() == 24


@pytest.mark.parametrize(
    ("draw", "photos", "copies"),
    [
        (scene, 8, 3),
        (scene, 2, 30),
        (lambda seed: scene(seed, (150, 300)), 8, 3),
        (lambda seed: scene(seed).resize((72, 72)), 8, 3),
        (lambda seed: scene(seed).resize((10, 10)).resize((240, 240)), 8, 3),
        (lambda seed: specimen(seed, 110), 8, 3),
    ],
    ids=["square", "many", "tall", "small", "smooth", "on paper"],
)
def test_turned_cropped_and_relit_copies_are_found(draw, photos, copies):
    random = np.random.default_rng(0)
    families = [
        [edited(photo, random) for _ in range(copies)] for photo in map(draw, range(photos))
    ]
    assert grouped(families) == whole(families)


def test_a_watermark_neither_hides_a_copy_nor_makes_one():
    random = np.random.default_rng(0)
    originals = map(scene, range(14))
    families = [[p, watermarked(p), watermarked(edited(p, random))] for p in originals]
    assert grouped(families, "copy", "copies") == whole(families)


def test_many_copies_that_each_carry_the_watermark_stay_together(monkeypatch):
    monkeypatch.setattr(grouping, "MOST_OF_A_SET", 0.5)  # as in a set of five times the photos
    random = np.random.default_rng(0)
    families = [[watermarked(edited(p, random)) for _ in range(16)] for p in map(scene, range(2))]
    assert grouped(families) == whole(families)


@pytest.mark.parametrize(
    ("side", "ground"),
    [(36, None), (120, None), (50, ruler_and_card()), (50, scene(99)), (190, scene(99))],
    ids=["specks", "paper", "ruler", "fixed rig", "frame"],
)
def test_specimens_that_share_only_their_surroundings_stay_apart(side, ground):
    families = [[specimen(seed, side, ground)] for seed in range(16)]
    assert grouped(families) == whole(families)


def test_a_long_burst_stays_whole_though_the_background_moves():
    random = np.random.default_rng(0)
    corners = np.float32([[0, 0], [240, 0], [240, 240], [0, 240]])

    def shot(seed):
        ground = scene(seed + 50, (300, 300)).rotate(0, translate=tuple(-random.uniform(0, 50, 2)))
        photo = np.asarray(specimen(seed, 220, ground.crop((0, 0, 240, 240))))
        view = cv2.getPerspectiveTransform(
            corners, corners + random.normal(0, 8, (4, 2)).astype("f")
        )
        return cv2.warpPerspective(photo, view, (240, 240), borderMode=cv2.BORDER_REFLECT)

    families = [[shot(seed) for _ in range(14)] for seed in range(2)]
    assert grouped(families) == whole(families)
    assert len(grouped(families, "twin", "copies")) > 2


def test_one_picture_under_two_labels_is_a_conflict_also_when_edited(tmp_path):
    random = np.random.default_rng(0)
    photos = {"a/whole": scene(0), "b/crop": scene(0).crop((30, 10, 220, 210))}
    photos |= {"c/turned": edited(scene(0), random), "d/small": scene(0).resize((90, 90))}
    assert conflicts(tmp_path, photos) == [f"{name}.jpg" for name in photos]


@pytest.mark.parametrize("moved", [False, True])
def test_a_leaf_before_and_after_infection_is_no_label_conflict(tmp_path, moved):
    before = (scene(0) if moved else leaf(0)).resize((1000, 1000))
    after = before.copy()
    for x in range(400, 620, 70):
        ImageDraw.Draw(after).ellipse([x, x, x + 16, x + 16], (220, 110, 30))
    after = edited(after, np.random.default_rng(0)) if moved else after
    assert conflicts(tmp_path, {"healthy/a": before, "rust/a": after}) == []


def test_thumbnails_from_a_fixed_rig_are_not_copies():
    thumbnails = np.full((2, 16, 16, 3), 200, np.uint8)
    thumbnails[1, 8, 8] = 120
    assert len(plain_copies(thumbnails)) == 0


def test_blank_and_odd_photos_are_searched_like_any_other():
    dot = Image.new("RGB", (200, 200), "white")
    dot.putpixel((100, 100), (0, 0, 0))
    blanks = [Image.new("RGB", size, "black") for size in ((200, 200), (1, 300), (1, 1))]
    families = [blanks, [dot], [Image.new("RGB", (64, 64), "red")], [scene(0)]]
    assert grouped(families) == whole(families)


def test_tiny_photos_and_known_twins_are_not_searched(monkeypatch, empty_cache):
    monkeypatch.setattr(grouping, "find_keypoints", None)
    tiny = [scene(seed).resize((32, 32)) for seed in range(3)]
    families = [[photo, photo.rotate(90)] for photo in tiny]
    assert grouped(families, "copy", "copies") == whole(families)
    listing = list_arrays("test", [np.asarray(scene(0)), np.asarray(scene(1))], ["a"] * 2, [""] * 2)
    known = dict.fromkeys(listing.photos["sha256"].str[: marking.ID_LENGTH], "one")
    assert list(build_catalog(listing, [], "bursts", known).photos["twin"]) == ["one", "one"]


def test_groups_follow_from_content_alone_and_survive_a_cut_off_cache(tmp_path, empty_cache):
    random = np.random.default_rng(0)
    photos = [edited(scene(number // 2), random) for number in range(8)]

    def twins(folder, order):
        root = save_all(tmp_path / folder, {f"x/{n}": photos[i] for n, i in enumerate(order)})
        return build_catalog(list_folder(root), []).photos[["sha256", "copy", "twin"]]

    first = twins("a", range(8))
    assert first["twin"].nunique() == 4
    for memo in (empty_cache / "groups").iterdir():
        memo.write_bytes(memo.read_bytes()[:10])
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1 if threads > 1 else 4)
    try:
        assert twins("b", random.permutation(8)).equals(first)
    finally:
        cv2.setNumThreads(threads)


def test_the_search_in_cells_finds_nearly_all_close_pairs():
    random = np.random.default_rng(0)
    points = random.normal(size=(3000, 48))
    vectors = neighbours.as_directions(np.r_[points, points + random.normal(0, 0.2, points.shape)])
    found = neighbours.nearest_pairs(vectors, 2, 0.5 * neighbours.NORM)
    assert (found[:, 1] == found[:, 0] + 3000).all() and len(found) > 0.98 * 3000


def test_no_cell_swells_even_when_all_vectors_are_alike():
    vectors = np.ones((5000, 8), np.int8)
    cells = list(neighbours._cells(vectors, np.arange(5000), 256, np.random.RandomState(0)))
    assert max(map(len, cells)) <= 256
    assert sorted(np.concatenate(cells)) == list(range(5000))


def test_conflicts_and_broken_files_are_named_and_identical_files_count_once(tmp_path, capsys):
    write_photos(tmp_path, count=6)
    Image.open(tmp_path / "rust/1-0.jpg").rotate(180).save(tmp_path / "spot/twice.png")
    shutil.copy(tmp_path / "rust/1-1.jpg", tmp_path / "rust/same.jpg")
    broken = (tmp_path / "rust/1-2.jpg").read_bytes()[:-500]
    (tmp_path / "rust/cut.jpg").write_bytes(broken)
    data = Folder(root=tmp_path, size=32, folds=3, grouping="copies")
    data.setup()
    assert set(data.partition.left_out) == {"rust/1-0.jpg", "spot/twice.png", "rust/cut.jpg"}
    assert "rust/cut.jpg" in capsys.readouterr().err
    assert (len(data.photos), data.partition.repeats) == (17, 1)
    assert (tmp_path / "rust/cut.jpg").read_bytes() == broken
