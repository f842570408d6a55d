"""Run folders written by released versions. Never regenerate one: add a folder for a new format."""

import json
import shutil
from pathlib import Path

import pytest

from plantnet.csvfile import read_csv
from plantnet.inference.predictor import Predictor
from plantnet.photos.demo import draw_leaf
from plantnet.runs.folder import RunFolder
from plantnet.runs.seen import SeenPhotos


@pytest.fixture(params=["format1"])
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
