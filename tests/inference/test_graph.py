import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from plantnet import Predictor
from plantnet.csvfile import read_csv
from tests.helpers import leaf


def without_graph(run, folder):
    copy = shutil.copytree(run, folder / "plain")
    (copy / "predictor.onnx").unlink()
    return copy


def probabilities(results):
    return np.array([list(result.probabilities.values()) for result in results])


@pytest.mark.parametrize("family", ["trained", "trained_dual"])
@pytest.mark.parametrize("count", [3, 40])
def test_a_runs_graph_gives_pytorchs_answers(request, tmp_path, family, count):
    run = request.getfixturevalue(family)
    photos = [leaf(number, number % 3) for number in range(count)]
    fast, plain = (
        list(Predictor(folder).predict_all(photos))
        for folder in (run, without_graph(run, tmp_path))
    )
    assert probabilities(fast) == pytest.approx(probabilities(plain), abs=1e-4)
    assert [result.uncertain for result in fast] == [result.uncertain for result in plain]


def test_onnx_runtime_starts_with_its_telemetry_off(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    program = """
import os, sys
class Watch:
    def find_spec(self, name, *_):
        if name == "onnxruntime":
            print(os.environ["ORT_DISABLE_TELEMETRY"])
sys.meta_path.insert(0, Watch())
from plantnet import Predictor
print(os.environ.get("ORT_DISABLE_TELEMETRY"))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "1\nNone\n"


def test_predicting_does_not_import_torch(trained, tmp_path):
    leaf(0).save(tmp_path / "a.jpg")
    command = ["-X", "importtime", "-m", "plantnet", "predict", trained, tmp_path / "a.jpg"]
    command += ["--explain", tmp_path / "maps", "--csv", tmp_path / "p.csv"]
    result = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    assert "Wrote 1 rows" in result.stderr and not re.search(r"\| +(torch|pandas)\n", result.stderr)


def test_a_model_that_cannot_be_traced_still_trains_and_predicts(
    plantnet, refused, tiny, tmp_path, monkeypatch
):
    def unsupported(*_, **__):
        raise RuntimeError("no such operator")

    monkeypatch.setattr(torch.onnx, "export", unsupported)
    assert "no such operator" in plantnet("train", *tiny, f"out={tmp_path}").err
    predictor = Predictor(tmp_path)
    assert predictor.predict(leaf(0)).label in predictor.classes
    assert "no such operator" in refused("export", tmp_path, "--out", tmp_path / "m.onnx")


@pytest.mark.parametrize(("augment", "views"), [("crops", 4), ("five_views", 2), ("digits", 1)])
def test_the_flips_seen_in_training_are_averaged(plantnet, tiny, photos, tmp_path, augment, views):
    run = tmp_path / "run"
    plantnet("train", *tiny, "fit.flipped_views=true", f"augment={augment}", f"out={run}")
    predictor, pixels = Predictor(run), np.asarray(leaf(5).resize((32, 32)))
    flipped = [pixels, pixels[:, ::-1], pixels[::-1], pixels[::-1, ::-1]]
    flips = probabilities(predictor.predict_all(flipped))
    assert list(np.abs(flips - flips[0]).max(1) < 3e-6) == [True] * views + [False] * (4 - views)
    own = read_csv(run / "predictions.csv")
    again = [result.confidence for result in predictor.predict_all(photos / own["path"])]
    assert again == pytest.approx(list(own["confidence"].astype(float)), abs=1e-4)
    plantnet("evaluate", f"run={run}", f"out={tmp_path / 'again'}")
    first, second = (
        json.loads((f / "metrics.json").read_text()) for f in (run, tmp_path / "again")
    )
    assert first["test"]["confusion"] == second["test"]["confusion"]
