import json
import re
import subprocess
import sys
from operator import add

import onnx
import pytest

from plantnet import Predictor
from plantnet.inference.runtime import Runtime
from tests.helpers import ROOT, leaf


@pytest.mark.parametrize("family", ["trained", "trained_dual"])
def test_the_manuals_example_agrees_with_predict_without_torch(plantnet, tmp_path, request, family):
    run = request.getfixturevalue(family)
    plantnet("export", run, "--out", tmp_path / "model.onnx")
    leaf(77, 1).resize((1300, 700)).save(tmp_path / "leaf.jpg")
    manual = (ROOT / "docs/predicting.md").read_text("utf-8")
    example = re.search(r"```python\n(import json.*?)```", manual, re.DOTALL)[1]
    check = "import sys; assert 'torch' not in sys.modules; print(json.dumps(result))"
    command = [sys.executable, "-c", example + check]
    printed = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, check=True
    ).stdout
    expected = Predictor(run).predict(tmp_path / "leaf.jpg").probabilities
    assert json.loads(printed.splitlines()[-1]) == pytest.approx(expected, abs=1e-3)
    assert str(ROOT).encode() not in (tmp_path / "model.onnx").read_bytes()


def test_int8_is_small_and_carries_its_measured_loss(plantnet, trained, tmp_path):
    out = tmp_path / "small.onnx"
    assert "int8 changes" in plantnet("export", trained, "--out", out, "--int8").out
    metadata = {entry.key: entry.value for entry in onnx.load(out).metadata_props}
    checks = json.loads(metadata["checks"])
    assert checks["changed_labels"] <= 1 < checks["validation_photos"]
    assert out.stat().st_size < 0.45 * (trained / "model.safetensors").stat().st_size


@pytest.mark.parametrize("shifts", [(0.01, 0, 0), (0, 1e4, 0)])
def test_an_export_that_disagrees_is_not_written(
    refused, trained_dual, tmp_path, monkeypatch, shifts
):
    run = Runtime.run
    monkeypatch.setattr(Runtime, "run", lambda *arguments: list(map(add, run(*arguments), shifts)))
    assert "differs from PyTorch" in refused("export", trained_dual, "--out", tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())
