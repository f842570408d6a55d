import shutil
import unicodedata

import pytest

from plantnet.data.datasets import Folder
from plantnet.data.sources import list_folder
from plantnet.errors import InputError
from tests.helpers import leaf, write_photos


def rows(root):
    return sorted(list_folder(root).photos[["sha256", "label", "split"]].values.tolist())


def test_clutter_wrappers_links_and_zips_change_nothing(tmp_path):
    clean = write_photos(tmp_path / "clean", ["a", "Cañas"], 2)
    messy = tmp_path / "messy/download/photos"
    (messy / "a/day 1").mkdir(parents=True)
    for photo in (clean / "a").iterdir():
        shutil.copy(photo, messy / "a/day 1" / photo.name.upper())
    (messy / unicodedata.normalize("NFD", "Cañas ")).symlink_to(clean / "Cañas")
    for junk in (".ipynb_checkpoints/x.jpg", "__MACOSX/a/x.jpg", "a/._x.jpg", "a/Thumbs.db"):
        (messy / junk).parent.mkdir(parents=True, exist_ok=True)
        (messy / junk).write_text("junk")
    (messy / "a/loop").symlink_to(messy)
    assert rows(tmp_path / "messy") == rows(clean)
    shutil.make_archive(tmp_path / "all", "zip", tmp_path, "clean")
    assert rows(tmp_path / "all.zip") == rows(clean)


def test_split_folders_match_classes_by_name(tmp_path):
    write_photos(tmp_path / "Train/train", ["a", "b", "c"], 4)
    write_photos(tmp_path / "valid", ["a", "c"], 1, first=10)
    write_photos(tmp_path / "TEST", ["b", "c"], 1, first=20)
    data = Folder(root=tmp_path, size=32, grouping="copies")
    data.setup()
    test = data.part("test")
    assert data.kind == "given"
    assert dict(zip(test["label"], data.targets(test), strict=True)) == {"b": 1, "c": 2}
    write_photos(tmp_path / "TEST", ["unknown"], 1, first=30)
    with pytest.raises(InputError, match="'unknown'"):
        Folder(root=tmp_path, size=32, grouping="copies").setup()


def test_a_folder_beside_the_splits_is_ambiguous(tmp_path):
    for name in ("train", "test", "extra"):
        write_photos(tmp_path / name, count=1)
    with pytest.raises(InputError, match="extra"):
        list_folder(tmp_path)


def test_loose_photos_and_dead_links_are_named(tmp_path):
    write_photos(tmp_path, count=1)
    leaf(5).save(tmp_path / "cover.jpg")
    (tmp_path / "rust/gone.jpg").symlink_to(tmp_path / "nowhere")
    assert set(list_folder(tmp_path).left_out) == {"cover.jpg", "rust/gone.jpg"}


def test_names_that_differ_in_case_are_never_two_classes_unnoticed(tmp_path):
    write_photos(tmp_path, ["Rust", "rust ", "spot"], 2)
    write_photos(tmp_path, ["Rust"], 1, first=9)
    with pytest.raises(InputError, match="'Rust', 'rust'"):
        Folder(root=tmp_path).check()
    labels = {
        p: set(Folder(root=tmp_path, letter_case=p).listing.photos["label"])
        for p in ("merge", "keep")
    }
    assert labels == {"merge": {"Rust", "spot"}, "keep": {"Rust", "rust", "spot"}}
