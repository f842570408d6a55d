import shutil

import pytest

from plantnet.csvfile import read_csv
from plantnet.photos import catalog
from plantnet.training.callbacks import SaveEpoch
from tests.helpers import metrics, write_photos


@pytest.fixture
def one_unreadable(monkeypatch):
    """Until it is undone, as when a network drive stalls."""
    store = catalog.store_pixels
    monkeypatch.setattr(
        catalog, "store_pixels", lambda paths, *rest: store(paths, *rest) | {min(paths): "stalled"}
    )
    return monkeypatch


def test_a_resumed_run_keeps_its_split(plantnet, tiny, tmp_path, one_unreadable):
    save = SaveEpoch.on_train_epoch_end

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    one_unreadable.setattr(SaveEpoch, "on_train_epoch_end", save_and_stop)
    plantnet("train", *tiny, f"out={tmp_path}", code=130)
    first = read_csv(tmp_path / "splits.csv")
    one_unreadable.undo()
    plantnet("train", *tiny, f"out={tmp_path}")
    assert len(first) == 35 and read_csv(tmp_path / "splits.csv").equals(first)
    tested = read_csv(tmp_path / "predictions.csv")["path"]
    assert set(tested) == set(first.query("split == 'test'")["path"])


def test_a_sweep_grows_on_the_folds_that_it_began_with(plantnet, tiny, tmp_path, one_unreadable):
    job = ["train", "-m", *tiny, "trainer.max_epochs=1", f"out={tmp_path}"]
    plantnet(*job, "fold=0")
    one_unreadable.undo()
    plantnet(*job, "fold=0,1", "seed=1")
    first, again, second = (read_csv(file) for file in sorted(tmp_path.glob("*/splits.csv")))
    assert first.equals(again) and list(second["path"]) == list(first["path"])
    assert list(second["split"] == "test") == list(first["split"] == "val")


def test_going_on_from_a_run_never_loses_a_class_unasked(plantnet, refused, tiny, tmp_path):
    plantnet("train", *tiny, f"out={tmp_path / 'old'}")
    fewer = write_photos(tmp_path / "fewer", first=100)
    shutil.rmtree(fewer / "spot")
    job = ["train", *tiny, f"data.root={fewer}", f"init_from={tmp_path / 'old'}"]
    assert "also knows 'spot'" in refused(*job)
    plantnet(*job, "drop_classes=true", f"out={tmp_path / 'new'}")
    assert metrics(tmp_path / "new")["classes"] == ["healthy", "rust"]


def test_a_run_that_leaked_on_purpose_gives_no_clean_start(
    plantnet, refused, tiny, photos, tmp_path
):
    doubled = shutil.copytree(photos, tmp_path / "photos")
    for file in list(doubled.glob("*/*")):
        shutil.copy(file, file.with_stem(f"{file.stem}-again"))
    job, old = ["train", *tiny, f"data.root={doubled}"], tmp_path / "old"
    plantnet(*job, "data.split=random", f"out={old}")
    assert "was trained on" in refused(*job, f"init_from={old}", f"data.splits_from={old}")


def test_a_renamed_source_keeps_its_fold(plantnet, tiny, tmp_path):
    for number, name in enumerate("abc"):
        write_photos(tmp_path / name, count=3, first=10 * number)
    out = tmp_path / "sweep"
    job = ["train", "-m", *tiny, "data.split=groups", "trainer.max_epochs=1", f"out={out}"]
    others = f"{tmp_path / 'b'},{tmp_path / 'c'}"
    plantnet(*job, f"data.root=[{tmp_path / 'a'},{others}]", "fold=0")
    plantnet(*job, f"data.root=[{(tmp_path / 'a').rename(tmp_path / 'b2')},{others}]", "fold=0,1")
    tested = [set(read_csv(file)["source"]) for file in sorted(out.glob("*/predictions.csv"))]
    assert tested == [{"a"}, {"b"}]
