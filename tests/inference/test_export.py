import json
import re
import subprocess
import sys
from operator import add

import numpy as np
import onnx
import pytest
from PIL import Image

from plantnet import Predictor
from plantnet.inference import export
from plantnet.inference.graph import checked_graph
from plantnet.inference.runtime import Runtime
from tests.helpers import ROOT, leaf


@pytest.mark.parametrize("family", ["trained", "trained_dual"])
def test_the_manuals_example_agrees_with_predict_without_torch(plantnet, tmp_path, request, family):
    run = request.getfixturevalue(family)
    plantnet("export", run, "--out", tmp_path / "model.onnx")
    leaf(77, 1).resize((1300, 700)).save(tmp_path / "leaf.jpg")
    clear = leaf(78, 2)
    clear.putalpha(Image.linear_gradient("L").resize(clear.size))
    clear.save(tmp_path / "clear.png")
    Image.fromarray(np.asarray(leaf(79).convert("L")) * np.uint16(257)).save(tmp_path / "deep.png")
    names = ["leaf.jpg", "clear.png", "deep.png"]

    manual = (ROOT / "docs/predicting.md").read_text("utf-8")
    example = re.search(r"```python\n(import io.*?)```", manual, re.DOTALL)[1]
    check = "import sys; assert 'torch' not in sys.modules; print(json.dumps(result))\n"
    program = "".join(example.replace("leaf.jpg", name) + check for name in names)
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    for name, line in zip(names, printed.splitlines()[1::2], strict=True):
        expected = Predictor(run).predict(tmp_path / name).probabilities
        assert json.loads(line) == pytest.approx(expected, abs=1e-3)
    assert str(ROOT).encode() not in (tmp_path / "model.onnx").read_bytes()
    assert (tmp_path / "model_card.md").read_bytes() == (run / "model_card.md").read_bytes()


@pytest.fixture
def traced(monkeypatch):
    """The quicker exporter, for tests of what happens to the graph afterwards."""
    monkeypatch.setattr(
        export, "checked_graph", lambda m, trace, heat: checked_graph(m, True, heat)
    )


def test_only_an_untouched_export_is_replaced(
    plantnet, refused, trained, trained_dual, tmp_path, traced
):
    out, card = tmp_path / "m.onnx", tmp_path / "m_card.md"
    for run in (trained, trained_dual):
        plantnet("export", run, "--out", out)
    card.write_text(card.read_text("utf-8") + "Tried on our farm.", "utf-8")
    assert "m_card.md holds something else" in refused("export", trained_dual, "--out", out)
    for content in (b"notes", (trained / "predictor.onnx").read_bytes()):
        out.write_bytes(content)
        assert "m.onnx holds something else" in refused("export", trained_dual, "--out", out)
        assert out.read_bytes() == content


def test_a_sweeps_int8_loss_is_measured_on_photos_that_the_model_never_saw(
    plantnet, tiny, tmp_path, traced, monkeypatch
):
    # With no rounding, the accuracy must be that of each model on its own validation photos.
    monkeypatch.setattr(export, "round_weights", lambda graph: None)
    plantnet("train", "-m", *tiny, "fold=0,1", f"out={tmp_path / 'sweep'}")
    plantnet("export", tmp_path / "sweep", "--out", tmp_path / "m.onnx", "--int8")
    checks = export.checks_in(tmp_path / "m.onnx")
    own = [run.read_metrics().val for run in Predictor(tmp_path / "sweep").runs]
    counts = [scores.photos for scores in own]
    assert checks["validation_photos"] == sum(counts)
    assert checks["float_accuracy"] == pytest.approx(
        np.average([s.accuracy for s in own], weights=counts)
    )


def test_int8_is_small_and_carries_its_measured_loss(plantnet, trained, tmp_path):
    out = tmp_path / "small.onnx"
    assert "int8 changes" in plantnet("export", trained, "--out", out, "--int8").out
    metadata = {entry.key: entry.value for entry in onnx.load(out).metadata_props}
    checks = json.loads(metadata["checks"])
    assert checks["changed_labels"] <= 1 < checks["validation_photos"]
    assert out.stat().st_size < 0.45 * (trained / "model.safetensors").stat().st_size


@pytest.mark.parametrize("shifts", [(0.01, 0, 0), (0, 1e4, 0)])
def test_an_export_that_disagrees_is_not_written(
    refused, trained_dual, tmp_path, monkeypatch, shifts, traced
):
    run = Runtime.run
    monkeypatch.setattr(
        Runtime, "run", lambda *arguments: list(map(add, run(*arguments), shifts, strict=True))
    )
    assert "differs from PyTorch" in refused("export", trained_dual, "--out", tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())
