import shutil
import struct
import unicodedata
import zipfile
import zlib
from pathlib import Path

import pillow_heif
import pytest

from plantnet.csvfile import write_csv
from plantnet.data.datasets import Folder
from plantnet.errors import InputError
from plantnet.files import file_sha256
from plantnet.photos.catalog import build_catalog
from plantnet.photos.sources import list_folder
from plantnet.photos.zips import unzip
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


def zip_with_raw_name(file, name, extra=b""):
    """One photo, whose name is these bytes and has no flag for UTF-8."""
    member = zipfile.ZipInfo("?" * len(name))
    member.extra = extra
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(member, "photo")
    file.write_bytes(file.read_bytes().replace(member.filename.encode(), name))
    return file


def test_a_zips_names_are_read_as_each_program_writes_them(tmp_path):
    name = "Cañas/1.jpg"
    plain, legacy = name.encode(), name.encode("cp437")
    unicode_path = struct.pack("<HHBL", 0x7075, 5 + len(plain), 1, zlib.crc32(legacy)) + plain
    for program, (raw, extra) in {"mac": (plain, b""), "winrar": (legacy, unicode_path)}.items():
        file = zip_with_raw_name(tmp_path / f"{program}.zip", raw, extra)
        assert (unzip(file, tmp_path / program) / name).read_text() == "photo"
    with pytest.raises(InputError, match="not UTF-8"):
        unzip(zip_with_raw_name(tmp_path / "explorer.zip", legacy), tmp_path / "explorer")


def test_split_folders_match_classes_by_name(tmp_path):
    write_photos(tmp_path / "Train/train", ["a", "b", "c"], 4)
    write_photos(tmp_path / "valid", ["a", "c"], 1, first=10)
    write_photos(tmp_path / "TEST", ["b", "c"], 1, first=20)
    data = Folder(root=tmp_path, size=32, grouping="copies")
    data.setup()
    test = data.partition.part("test")
    assert data.partition.kind == "given"
    assert dict(zip(test["label"], data.partition.targets(test), strict=True)) == {"b": 1, "c": 2}
    write_photos(tmp_path / "TEST", ["unknown"], 1, first=30)
    with pytest.raises(InputError, match="'unknown'"):
        Folder(root=tmp_path, size=32, grouping="copies").setup()


@pytest.mark.parametrize("layout", ["{split}_set/{label}", "{label}/{split}"])
def test_other_ways_to_lay_out_a_split(tmp_path, layout):
    expected = [[label, split] for label in "ab" for split in ("test", "train")]
    for label, split in expected:
        write_photos(tmp_path, [layout.format(label=label, split=split)], 1)
    assert sorted(row[1:] for row in rows(tmp_path)) == expected


def test_a_raw_file_counts_only_if_it_has_no_jpeg(tmp_path):
    write_photos(tmp_path, count=1)
    for name in ("rust/1-0.NEF", "rust/alone.nef"):
        (tmp_path / name).write_text(name)
    assert [p for p in list_folder(tmp_path).photos["path"] if "jpg" not in p] == ["rust/alone.nef"]


def test_a_folder_beside_the_splits_is_ambiguous(tmp_path):
    for name in ("train", "test", "extra"):
        write_photos(tmp_path / name, count=1)
    with pytest.raises(InputError, match="extra"):
        list_folder(tmp_path)


def test_pinning_names_lost_test_photos_and_never_trains_on_new_ones(tmp_path, capsys):
    root = tmp_path / "photos"
    write_photos(root / "train", count=4)
    write_photos(root / "test", count=2, first=10)
    first = Folder(root=root, size=32, grouping="copies")
    first.setup()
    write_csv(tmp_path / "splits.csv", first.photos)
    (root / "test/rust/1-10.jpg").unlink()
    leaf(50).save(root / "test/rust/new.jpg")
    second = Folder(root=root, size=32, grouping="copies", splits_from=tmp_path)
    second.setup()
    assert list(second.partition.left_out) == ["test/rust/new.jpg"]
    assert "lost 1, now gone or unusable: test/rust/1-10.jpg" in capsys.readouterr().err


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


def test_a_recycle_bin_and_a_link_to_itself_stop_nothing(tmp_path):
    expected = rows(write_photos(tmp_path, count=1))
    write_photos(tmp_path, ["$Recycle.Bin", "#recycle", "RECYCLER"], 1, first=5)
    for name in ("self", "rust/self.jpg"):
        (tmp_path / name).symlink_to(tmp_path / name)
    assert rows(tmp_path) == expected
    assert list(list_folder(tmp_path).left_out) == ["rust/self.jpg"]


def test_every_image_file_is_read_or_named(tmp_path):
    folder = write_photos(tmp_path, count=1) / "rust"
    pillow_heif.from_pillow(leaf(5)).save(folder / "camera.HIF")
    for seed, name in enumerate(["download", "web.jpg_large", "thumb.NEF"], 6):
        leaf(seed).save(folder / name, "TIFF" if "NEF" in name else "JPEG")
    shutil.copy(folder / "1-0.jpg", folder / "1-0.jpg.bak")
    for name in ("new.jxl", "README", "notes.doc"):
        (folder / name).write_text(name)
    catalog = build_catalog(list_folder(tmp_path), [16], "identical")
    read = set(catalog.photos.loc[catalog.photos["label"] == "rust", "path"])
    assert read == {"rust/1-0.jpg", "rust/camera.HIF", "rust/download", "rust/web.jpg_large"}
    assert set(catalog.unreadable) == {"rust/new.jxl", "rust/thumb.NEF"}


def test_several_sources_make_one_listing(tmp_path):
    north = write_photos(tmp_path / "north", count=1)
    write_photos(tmp_path / "packed", count=1, first=1)
    south = Path(shutil.make_archive(tmp_path / "south", "zip", tmp_path / "packed"))
    listing = list_folder([north, south, tmp_path / "packed/../north"])
    assert list(listing.photos["source"]) == ["north"] * 3 + ["south"] * 3
    for photo in listing.photos.itertuples():
        assert photo.path.startswith(f"{photo.source}/{photo.label}/")
        assert file_sha256(listing.locate(photo.path)) == photo.sha256
    moved = north.rename(tmp_path / "moved")
    assert list_folder([south, moved]).content_digest() == listing.content_digest()
    assert set(list_folder([moved, moved]).photos["source"]) == {""}
    with pytest.raises(InputError, match="would count twice"):
        list_folder([moved, moved / "rust"])


def test_a_source_with_no_split_trains_beside_one_that_has_it(tmp_path):
    folders = ["north/test", "north/train", "south"]
    for first, folder in enumerate(folders):
        write_photos(tmp_path / folder, ["a", "b"], 1, first)
    photos = list_folder([tmp_path / "north", tmp_path / "south"]).photos
    assert list(photos["split"]) == ["test"] * 2 + ["train"] * 4


def test_one_table_spans_sources_of_one_name(tmp_path):
    roots = [write_photos(tmp_path / farm, ["photos"], 1) / "photos" for farm in "ab"]
    table = tmp_path / "t.csv"
    table.write_text("path,label\nC:\\all\\a\\photos\\0-0.jpg,x\nb/photos/0-0.jpg,y\n")
    photos = list_folder(roots, table).photos
    assert photos[["source", "label"]].values.tolist() == [["a/photos", "x"], ["b/photos", "y"]]


def test_unlabelled_photos_can_be_kept(tmp_path):
    root = write_photos(tmp_path, ["flat"], 3) / "flat"
    table = tmp_path / "t.csv"
    assert list(list_folder(root, keep_unlabelled=True).photos["label"]) == [""] * 3
    for label in ("", "x"):
        table.write_text(f"path,label,guess\n0-0.jpg,{label},y\n0-1.jpg,,y\n")
        listing = list_folder(root, table, keep_unlabelled=True)
        assert (list(listing.photos["label"]), listing.left_out) == ([label, "", ""], {})
    with pytest.raises(InputError, match="has a label"):
        list_folder(root)


def test_a_photo_with_two_labels_is_named_and_left_out(tmp_path):
    root = write_photos(tmp_path, ["flat"], 2) / "flat"
    (tmp_path / "t.csv").write_text("path,label\n0-0,x\n0-1,x\n0-0,y\n")
    listing = list_folder(root, tmp_path / "t.csv")
    assert list(listing.photos["path"]) == ["0-1.jpg"]
    assert "several labels" in listing.left_out["0-0.jpg"]
