"""Run folders written by released versions. Never regenerate one: add a folder for a new format."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from plantnet.csvfile import read_csv
from plantnet.inference.predictor import Predictor
from plantnet.photos.demo import draw_leaf
from plantnet.runs.folder import RunFolder
from plantnet.runs.memory import Memory
from plantnet.runs.seen import SeenPhotos
from tests.helpers import metrics, snapshot, write_photos


@pytest.fixture(params=["format1", "format2"])
def sweep(request, tmp_path):
    return shutil.copytree(Path(__file__).with_name(request.param), tmp_path / "sweep")


def test_the_sweep_reports(plantnet, sweep):
    assert "1/1" in plantnet("report", sweep).out


def test_its_run_opens_whole_and_predicts_as_it_did(plantnet, sweep, tmp_path):
    run = RunFolder(next(sweep.glob("*/metrics.json")).parent)
    assert run.read_checkpoint()["finished"] and len(SeenPhotos.load(run).hashes) == 8
    own = read_csv(run.predictions)
    per_class = run.read_config()["data"]["per_class"]
    leaves = [
        draw_leaf(r.label, int(r.path.rpartition("/")[2]) % per_class) for r in own.itertuples()
    ]
    results = list(Predictor(run.path).predict_all(leaves))
    assert [result.label for result in results] == list(own["predicted"])
    confidences = list(own["confidence"].astype(float))
    assert [result.confidence for result in results] == pytest.approx(confidences, abs=1e-3)
    plantnet("evaluate", f"run={run.path}", f"out={tmp_path / 'again'}")
    again = json.loads((tmp_path / "again/metrics.json").read_text())
    assert again["test"]["confusion"] == run.read_metrics().test.confusion


def test_a_format_2_run_keeps_what_adapting_needs():
    run = RunFolder(next(Path(__file__).with_name("format2").glob("*/metrics.json")).parent)
    memory, counts = Memory.load(run), run.read_metrics().photos
    assert (len(memory.val.targets), len(memory.test.targets)) == (counts.val, counts.test)
    assert memory.moments.means.shape == (len(run.read_metrics().classes), 8)


TIMM_SWEEP = [
    *("train", "-m", "data=folder", "data.root=photos", "data.folds=4", "data.min_epoch=0"),
    *("data.batch_size=8", "trainer.max_epochs=2", "model=timm", "model.name=test_efficientnet"),
    *("model.size=32", "model.pretrained=weights.safetensors", "trainer.accelerator=cpu"),
    *("trainer.precision=32", "out=sweep"),
]


@pytest.fixture
def timm_jobs(tmp_path, monkeypatch):
    """Fold 0 is finished, and fold 1 was stopped. unbroken/ has what that version went on to."""
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("format1-timm"), tmp_path / "old"))
    return sorted(Path("sweep").glob("*-fold*"))


def test_a_timm_run_predicts_evaluates_reports_and_exports(plantnet, timm_jobs):
    run = timm_jobs[0]
    own = read_csv(run / "predictions.csv")
    results = list(Predictor(run).predict_all(Path("photos") / own["path"]))
    assert [result.label for result in results] == list(own["predicted"])
    confidences = list(own["confidence"].astype(float))
    assert [result.confidence for result in results] == pytest.approx(confidences, abs=1e-3)
    plantnet("evaluate", f"run={run}", "out=again")
    assert metrics(Path("again"))["test"]["confusion"] == metrics(run)["test"]["confusion"]
    assert f"{metrics(run)['test']['accuracy']:.3f}" in plantnet("report", run).out
    assert "model.onnx" in plantnet("export", run, "--int8").out


def test_a_stopped_timm_sweep_resumes_and_grows_on_its_own_folds(plantnet, timm_jobs):
    before = snapshot(timm_jobs[0])
    said = plantnet(*TIMM_SWEEP, "fold=0,1,2").err
    assert "2 of 3 jobs" in said and "Resuming" in said
    assert snapshot(timm_jobs[0]) == before
    resumed, added = sorted(Path("sweep").glob("*-fold[12]-*"))
    assert added.name == resumed.name.replace("fold1", "fold2")
    pd.testing.assert_frame_equal(
        pd.read_csv(resumed / "history.csv"), pd.read_csv("unbroken/fold1-history.csv"), atol=1e-3
    )
    assert (added / "splits.csv").read_text() == Path("unbroken/fold2-splits.csv").read_text()
    assert list(read_csv(Path("sweep/table.csv"))["folds"]) == ["3"]


def test_turned_copies_of_an_old_runs_photos_are_not_scored(plantnet, timm_jobs):
    other = write_photos(Path("other"), count=2, first=100)
    for path in read_csv(timm_jobs[0] / "splits.csv").query("split == 'train'")["path"][:6]:
        Image.open(Path("photos", path)).resize((192, 144)).rotate(8).save(other / path)
    plantnet("evaluate", f"run={timm_jobs[0]}", "data=folder", f"data.root={other}", "out=scored")
    assert metrics(Path("scored"))["training_copies_left_out"] >= 5
