import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from plantnet import Predictor
from plantnet.commands import adapt
from plantnet.csvfile import read_csv, write_csv
from plantnet.field import labelling
from plantnet.inference.setting import another_setting
from plantnet.runs.description import read_description
from plantnet.runs.folder import RunFolder
from tests.helpers import AWKWARD, ROOT, leaf, snapshot, write_photos

COUNT = 12


def write_farm(root, first, count):
    """Leaves under a light so dim and odd that the run fails there. Returns each one's label."""
    root.mkdir(parents=True, exist_ok=True)
    labels = {}
    for kind, name in enumerate(AWKWARD):
        for seed in range(first, first + count):
            pixels = np.asarray(leaf(seed, kind).resize((120, 90)))[:, :, [2, 0, 1]] // 3
            Image.fromarray(pixels).save(root / f"{kind}-{seed}.jpg", quality=92)
            labels[f"{kind}-{seed}.jpg"] = name
    return labels


def write_table(file, labels):
    write_csv(file, pd.DataFrame(labels.items(), columns=["path", "label"]))
    return file


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    root = tmp_path_factory.mktemp("farm") / "año (2)"
    labels = write_farm(root, 100, COUNT)
    shutil.copy(root / "0-100.jpg", root / "copy.jpg")
    Image.open(root / "1-100.jpg").resize((100, 75)).save(root / "smaller.png")
    return root, labels | {"copy.jpg": AWKWARD[0], "smaller.png": AWKWARD[1]}


@pytest.fixture(scope="module")
def adapted(plantnet, trained, awkward_photos, farm, tmp_path_factory):
    """Made as a user would, with the run's own photos out of reach."""
    work, (root, labels) = tmp_path_factory.mktemp("adapted"), farm
    before = snapshot(trained)
    hidden = awkward_photos.rename(awkward_photos.with_name("hidden"))
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PLANTNET_CACHE", str(work / "cache"))
            plantnet("suggest", trained, root, "--count", 24, "--out", work / "picked")
            picked = read_csv(work / "picked/labels.csv")
            write_csv(work / "labels.csv", picked.assign(label=picked["path"].map(labels)))
            plantnet("adapt", trained, root, "--labels", work / "labels.csv", "--out", work / "run")
    finally:
        hidden.rename(awkward_photos)
    assert snapshot(trained) == before
    return work / "run"


@pytest.fixture
def no_graph(monkeypatch):
    """Tracing is the slowest step, and `adapted` covers it."""
    monkeypatch.setattr(adapt, "save_graph", lambda *_: None)


def test_suggest_never_picks_two_twins_and_keeps_a_filled_table(
    plantnet, refused, trained, farm, tmp_path
):
    command = ["suggest", trained, farm[0], "--count", 100, "--out", tmp_path]
    assert f"Picked {3 * COUNT} photos" in plantnet(*command).out
    table = read_csv(tmp_path / "labels.csv")
    assert list(table.columns) == ["path", "label", "guess"] and not table["label"].any()
    assert table["path"].isin(["0-100.jpg", "copy.jpg", "1-100.jpg", "smaller.png"]).sum() == 2
    guesses = table["guess"].nunique()
    assert table["guess"][:guesses].is_unique
    write_csv(tmp_path / "labels.csv", table.assign(label="rust"))
    assert "labels.csv" in refused(*command)


def test_adapting_learns_the_farm_and_keeps_home(trained, adapted, tmp_path):
    labels = write_farm(tmp_path / "later", 200, 10)
    right, settings = {}, {}
    for run in (trained, adapted):
        results = list(Predictor(run).predict_all([tmp_path / "later" / path for path in labels]))
        right[run] = np.mean([r.label == labels[Path(r.path).name] for r in results])
        reference = read_description(RunFolder(run)).calibration.validation_novelty
        settings[run] = another_setting([result.novelty for result in results], reference)
    assert right[adapted] >= max(0.75, right[trained] + 0.15)
    assert settings == {trained: True, adapted: False}

    old, record = RunFolder(trained).read_metrics(), RunFolder(adapted).read_metrics().adaptation
    assert record.home.before[0] == pytest.approx(old.test.accuracy)
    assert record.home.difference[0] >= -0.02 and record.farm.photos == 24


def test_an_adapted_run_reports_and_evaluates_only_on_new_photos(plantnet, adapted, farm, tmp_path):
    assert (adapted / "model_card.md").exists() and (adapted / "predictor.onnx").exists()
    plantnet("report", adapted, "--out", tmp_path / "report")
    table = write_table(tmp_path / "all.csv", farm[1])
    data = ["data=folder", f"data.root={farm[0]}", f"data.labels={table}"]
    plantnet("evaluate", f"run={adapted}", *data, f"out={tmp_path / 'scored'}")
    assert len(read_csv(tmp_path / "scored/predictions.csv")) == 3 * COUNT - 24


def test_adapting_again_from_the_apps_download_adds_a_class(plantnet, adapted, tmp_path, no_graph):
    random = np.random.default_rng(0)
    for number in range(8):
        blobs = random.integers(256, size=(5, 5, 3), dtype=np.uint8)
        Image.fromarray(blobs).resize((90, 90)).save(tmp_path / f"{number}.jpg")
    labels = {f"{number}.jpg": "stone" if number < 4 else "" for number in range(6)}
    with zipfile.ZipFile(tmp_path / "plots.zip", "w") as archive:
        for name in [*labels, write_table(tmp_path / "labels.csv", labels).name]:
            archive.write(tmp_path / name, name)
    out = tmp_path / "again"
    assert "stone" in plantnet("adapt", adapted, tmp_path / "plots.zip", "--out", out).out
    assert RunFolder(out).read_metrics().adaptation.added_classes == ["stone"]
    predictor = Predictor(out)
    assert predictor.classes == [*Predictor(adapted).classes, "stone"]
    assert [predictor.predict(tmp_path / f"{n}.jpg").label for n in (6, 7)] == ["stone"] * 2
    later = write_farm(tmp_path / "later", 200, 5)
    kept = [predictor.predict(tmp_path / "later" / path).label == later[path] for path in later]
    assert np.mean(kept) >= 0.7


def test_labels_of_one_class_leave_the_farm_unfamiliar(plantnet, trained, farm, tmp_path):
    table = write_table(tmp_path / "labels.csv", {f"0-10{n}.jpg": "-ve" for n in range(8)})
    printed = plantnet("adapt", trained, farm[0], "--labels", table, "--out", tmp_path / "new").out
    assert "flagged as before" in printed
    old, new = (
        [r.novelty for r in Predictor(run).predict_all(farm[0])]
        for run in (trained, tmp_path / "new")
    )
    assert new == pytest.approx(old, rel=1e-3)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"gone.jpg": "-ve", "lost.jpg": "-ve"}, "match no photo"),
        ({"0-100.jpg": "-ve"}, "Only 1 different photo has a label"),
        ({"0-100.jpg": "-ve", "copy.jpg": "-ve", "0-101.jpg": "-ve"}, "Only 2 different"),
        ({f"{kind}-101.jpg": name for kind, name in enumerate(AWKWARD)}, "at least 2 a class"),
        ({f"2-10{n}.jpg": "<b>" for n in range(5)}, "did you mean '<b>x'"),
        ({"0-100.jpg": ""}, "No photo has a label"),
        ({f"2-10{n}.jpg": "<b>xx" for n in range(5)}, "did you mean '<b>x'"),
        ({"0-100.jpg": "-ve", "0-101.jpg": "-ve", "0-102.jpg": "mould"}, "no class 'mould'"),
    ],
)
def test_labels_that_cannot_teach_are_refused(refused, trained, farm, tmp_path, labels, message):
    table, out = write_table(tmp_path / "labels.csv", labels), tmp_path / "new"
    assert message in refused("adapt", trained, farm[0], "--labels", table, "--out", out)
    assert not out.exists()


@pytest.mark.parametrize(
    ("name", "known", "slip"),
    [
        ("Erly_blihgt", "Early_blight", True),
        ("Early", "Early_blight", True),
        ("Late_blight", "Early_blight", False),
        ("Strain 2", "Strain 1", False),
        ("Smut", "Rust", False),
    ],
)
def test_a_slip_of_the_keys_is_told_from_a_new_class(name, known, slip):
    assert labelling._nearly(name, known) == slip


def test_wrong_folders_are_refused(refused, trained, adapted, awkward_photos, farm, tmp_path):
    new = ["--out", tmp_path / "new"]
    (tmp_path / "empty").mkdir()
    for command in ("suggest", "adapt"):
        assert "holds no photos" in refused(command, trained, tmp_path / "empty", *new)
        assert "inside" in refused(command, trained, farm[0], "--out", farm[0] / "new")
    assert "has a label" in refused("adapt", trained, farm[0], *new)
    assert "stays as it is" in refused("adapt", trained, farm[0], "--out", trained)
    assert "not empty" in refused("adapt", trained, farm[0], "--out", adapted)
    again = ["--labels", adapted.with_name("labels.csv")]
    assert "already learned" in refused("adapt", adapted, farm[0], *again, *new)


def test_a_format_1_run_adapts_from_its_own_photos(
    plantnet, refused, tmp_path, monkeypatch, empty_cache, no_graph
):
    monkeypatch.chdir(shutil.copytree(ROOT / "tests/runs/format1-timm", tmp_path / "old"))
    run = next(Path("sweep").glob("*-fold0-*"))
    command = ["adapt", run, write_photos(tmp_path / "farm", count=3, first=300), "--out", "new"]
    Path("photos").rename("moved")
    assert "needs its own photos" in refused(*command)
    Path("moved").rename("photos")
    plantnet(*command)
    assert Predictor("new").classes == Predictor(run).classes
