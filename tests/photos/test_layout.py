import random
from pathlib import Path

import pytest

from plantnet.errors import InputError
from plantnet.photos.layout import read_layout, read_splits

CROPS = ["Tomato/healthy", "Tomato/blight", "Potato/healthy", "Potato/blight"]


def read(folders, class_folders=None):
    table = read_layout(Path("p"), [f"{folder}/1.jpg" for folder in folders], class_folders)
    return list(table["label"]), list(table["split"])


@pytest.mark.parametrize(
    "layout",
    [
        "seg_{split}/{label}",
        "seg_{split}/seg_{split}/{label}",
        "Leaves ({split})/{label}",
        "{split}Data2019/{label}",
        "{split}/images/{label}",
        "all/{label}/leaf_{split}",
    ],
)
def test_split_folders_never_become_classes(layout):
    labels, splits = list("abab"), ["train", "train", "test", "test"]
    folders = [layout.format(label=a, split=b) for a, b in zip(labels, splits, strict=True)]
    assert read(folders) == (labels, splits)


def test_loose_photos_beside_the_splits_have_no_label():
    folders = ["seg_train/a", "seg_train/b", "seg_test/a", "seg_pred/seg_pred"]
    assert read(folders) == (["a", "b", "a", ""], ["train", "train", "test", ""])
    assert read(["a", "b", "Unlabeled"])[0] == ["a", "b", ""]


@pytest.mark.parametrize(
    "names", [["test weed", "rust"], ["train_rust", "train_scab", "test_rust"], ["testa", "strain"]]
)
def test_a_class_may_hold_the_word_train_or_test(names):
    assert read(names) == (names, [""] * len(names))


@pytest.mark.parametrize(
    "folders",
    [
        CROPS,
        [f"{split}/{folder}" for split in ("train", "test") for folder in CROPS],
        [folder.replace("/", f"/{split}/") for split in ("train", "test") for folder in CROPS],
        ["Tomato/Tomato_healthy", "Tomato/Tomato_blight", "Potato/Potato_Healthy"],
        [folder.replace("/", "/images/") for folder in CROPS],
        ["north/blight", "south/blight", "east/healthy"],
    ],
)
def test_recurring_sub_folders_stop_and_ask(folders):
    with pytest.raises(InputError, match=r"data\.class_folders.*inner \(.*blight"):
        read(folders)


def test_the_key_settles_which_folders_are_classes():
    assert read(CROPS, "outer")[0] == ["Tomato", "Tomato", "Potato", "Potato"]
    assert read(CROPS, "inner")[0] == ["healthy", "blight", "healthy", "blight"]
    assert read(CROPS, "both")[0] == [folder.replace("/", " ") for folder in CROPS]
    assert read(["healthy", "blight"], "inner")[0] == ["healthy", "blight"]
    with pytest.raises(InputError, match="outer, inner, both"):
        read(CROPS, "deep")


def test_sub_folders_that_offer_no_other_classes_ask_nothing():
    assert read(["a/images", "b/images"])[0] == ["a", "b"]
    assert read(["a/may", "a/june", "b/july"])[0] == ["a", "a", "b"]
    assert read_splits(Path("p"), [f"{folder}/1.jpg" for folder in CROPS]) == [""] * 4


def test_wrappers_and_order_never_change_a_reading():
    chance = random.Random(0)
    for _ in range(50):
        layout = chance.choice(["{0}/{1}", "{1}/{0}", "x_{0}/{1}", "{0}/{0}/{1}"])
        wrappers = "".join(chance.choices(["archive/", "My set/"], k=chance.randrange(3)))
        photos = chance.sample([(s, c) for s in ("train", "val", "test") for c in "abc"], 9)
        labels, splits = read([wrappers + layout.format(*photo) for photo in photos])
        assert list(zip(splits, labels, strict=True)) == photos


def test_splits_at_different_depths_are_refused():
    with pytest.raises(InputError, match="mixes split folders"):
        read(["Set/Set/train/a", "Set/Set/valid/a", "test/test"])
