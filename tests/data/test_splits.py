from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from plantnet.csvfile import read_csv, write_csv
from plantnet.data import datasets
from plantnet.data.splits import SplitRule, deal, split_photos
from plantnet.errors import InputError
from plantnet.files import digest


def catalog(seed, sites=0, given=False, count=400):
    """Unequal classes, with identical files and twins that ignore sites and given splits."""
    random = np.random.default_rng(seed)
    content = random.integers(count * 2, size=count)
    twin = content // 2
    return pd.DataFrame(
        {
            "path": [f"{i}.jpg" for i in range(count)],
            "label": [("a", "a", "a", "b", "c")[t % 5] for t in twin],
            "sha256": [digest(int(c)) for c in content],
            "twin": [f"t{t}" for t in twin],
            "site": [f"s{s}" for s in random.integers(sites, size=count)] if sites else "",
            "split": random.choice(["train", "train", "test"], count) if given else "",
        }
    )


def straddling(photos, column):
    return int((photos.groupby(column)["split"].nunique() > 1).sum())


@pytest.mark.parametrize("seed", range(5))
def test_folds_test_each_photo_once_are_stratified_and_ignore_order(seed):
    photos = catalog(seed)
    folds = [split_photos(photos, SplitRule(fold=fold))[0] for fold in range(10)]
    tests = [fold[fold["split"] == "test"] for fold in folds]
    assert sorted(pd.concat(tests)["sha256"]) == sorted(set(photos["sha256"]))
    counts = pd.DataFrame([test["label"].value_counts() for test in tests])
    assert (counts.max() - counts.min()).max() <= 1
    assert set(folds[0].query("split == 'val'")["sha256"]) == set(tests[1]["sha256"])
    shuffled = split_photos(photos.sample(frac=1, random_state=0), SplitRule())[0]
    assert set(shuffled.query("split == 'test'")["sha256"]) == set(tests[0]["sha256"])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("options", "rule"),
    [
        ({}, {}),
        ({}, {"folds": 5, "val_fraction": 0.1}),
        ({"sites": 40}, {"folds": 5}),
        ({"sites": 5}, {"split": "groups", "fold": 4}),
        ({"given": True}, {}),
        ({"given": True}, {"split": "folds"}),
    ],
)
def test_no_photo_twin_or_group_straddles_splits(seed, options, rule):
    photos, _ = split_photos(catalog(seed, **options), SplitRule(**rule))
    assert set(photos["split"]) == {"train", "val", "test"}
    assert [straddling(photos, column) for column in ("sha256", "twin", "group")] == [0, 0, 0]


def test_a_given_test_set_stays_as_it_is_and_its_twins_leave_training():
    photos = catalog(0, given=True)
    kept, leaked = split_photos(photos, SplitRule())
    assert set(kept.query("split == 'test'")["path"]) == set(
        photos.query("split == 'test'")["path"]
    )
    assert len(leaked) > 0 and set(leaked["split"]) == {"train"}


@pytest.mark.parametrize("fraction", [0.05, 0.1, 0.25])
def test_validation_takes_its_fraction_of_every_class(fraction):
    photos = split_photos(catalog(0, count=3000), SplitRule(folds=5, val_fraction=fraction))[0]
    rest = photos[photos["split"] != "test"]
    shares = (rest["split"] == "val").groupby(rest["label"]).mean()
    assert shares.to_numpy() == pytest.approx(fraction, abs=0.015)


def test_the_random_split_leaks_on_purpose():
    photos, _ = split_photos(catalog(0), SplitRule(split="random"))
    assert len(photos) == 400 and straddling(photos, "sha256") > 0


def test_leaving_one_group_out_tests_that_group_alone():
    photos, _ = split_photos(catalog(0, sites=3), SplitRule(split="groups", fold=1))
    assert set(photos.query("split == 'test'")["site"]) == {"s1"}


@pytest.mark.parametrize("seed", range(3))
def test_adding_and_relabelling_photos_never_moves_a_pinned_test_set(tmp_path, seed):
    grown = catalog(seed)
    before = split_photos(grown[:250], SplitRule())[0]
    write_csv(tmp_path / "splits.csv", before)
    grown.loc[:20, "label"] = "b"
    after = split_photos(grown, SplitRule(splits_from=str(tmp_path)))[0]
    tests = [sorted(photos.query("split == 'test'")["sha256"]) for photos in (before, after)]
    assert tests[0] == tests[1]
    assert straddling(after, "twin") == 0 and len(after) > len(before)


def test_pinning_keeps_groups_that_both_train_and_validate(tmp_path):
    before = split_photos(catalog(0, sites=2), SplitRule(split="groups"))[0]
    write_csv(tmp_path / "splits.csv", before)
    after = split_photos(before.assign(split=""), SplitRule(splits_from=str(tmp_path)))[0]
    assert list(after["split"]) == list(before["split"])


def test_a_final_fit_trains_on_the_test_photos():
    usual, final = (split_photos(catalog(0), SplitRule(final=f))[0] for f in (False, True))
    assert list(final["split"]) == list(usual["split"].replace("test", "train"))


def test_a_given_split_has_one_fold():
    with pytest.raises(InputError, match=r"fold=0 or data\.split=folds"):
        split_photos(catalog(0, given=True), SplitRule(fold=1))


def test_the_sugarcane_folds_never_change():
    shipped = read_csv(Path(datasets.__file__).with_name("sugarcane.csv"))
    folds = deal(shipped["label"], shipped["twin"].where(shipped["twin"] != "", shipped["id"]), 10)
    assert len(folds) == 2311
    assert digest(folds.tolist()) == "9032fe408f1638cb"
