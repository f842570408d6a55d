import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from plantnet import Predictor
from plantnet.inference.graph import checked_graph
from plantnet.models.backbone import TimmClassifier
from plantnet.models.calibrated import CalibratedModel, CueSource
from plantnet.models.dual_stream import DualStreamNet
from plantnet.models.ensemble import Ensemble
from tests.helpers import ROOT, leaf

PIXELS = np.stack([leaf(seed).resize((64, 64)) for seed in range(2)])


def maps_of(network):
    familiar = torch.zeros(1, network.head.in_features)
    model = CalibratedModel(network.eval(), list("abcd"), familiar, CueSource())
    return Ensemble([model]).run(PIXELS, heat=True)[3]


@pytest.mark.parametrize("corner", [(0, 1), (1, 0)])
def test_the_map_finds_the_sick_leaf(trained, corner):
    quarters = np.array([[leaf(2 * row + c).resize((64, 64)) for c in (0, 1)] for row in (0, 1)])
    quarters[corner] = leaf(5, 1).resize((64, 64))
    photo = quarters.swapaxes(1, 2).reshape(128, 128, 3)
    heat = Predictor(trained).model.run(photo[None], heat=True)[3][0, 2]
    assert Predictor(trained).classes[2] == "=1+1"
    row, column = np.unravel_index(heat.argmax(), heat.shape)
    assert (2 * row // len(heat), 2 * column // len(heat)) == corner


@pytest.mark.parametrize("name", ["test_efficientnet", "test_convnext", "test_mambaout"])
def test_the_map_is_grad_cam(name, monkeypatch):
    monkeypatch.setattr("plantnet.models.heat._looks_at_corners", lambda body: False)
    torch.manual_seed(0)
    network = TimmClassifier(4, name, 64, pretrained=False).eval()
    features = network.body.forward_features(network.normalize(torch.from_numpy(PIXELS)))
    logits = network.classify(network.body.forward_head(features))
    (gradient,) = torch.autograd.grad((logits[:, 1] - logits.mean(1)).sum(), features)
    expected = (gradient * features).sum(3 if name == "test_mambaout" else 1).detach()
    expected -= expected.mean((1, 2), keepdim=True)
    assert np.corrcoef(maps_of(network)[:, 1].ravel(), expected.ravel())[0, 1] > 0.95


def test_transformers_and_the_papers_ablations_have_maps():
    torch.manual_seed(0)
    transformer = TimmClassifier(4, "test_vit", 64, pretrained=False)
    ablation = DualStreamNet(4, "inc_res_sam", 64, widths=[8], dilations=[1], dense=8)
    for network, side in ((transformer, 4), (ablation, 16)):
        maps = maps_of(network)
        assert maps.shape == (2, 4, side, side) and maps.std((2, 3)).min() > 0


@pytest.mark.parametrize("family", ["trained", "trained_dual"])
def test_the_graph_and_pytorch_give_one_map(request, tmp_path, family):
    run = request.getfixturevalue(family)
    for name in ("model.json", "model.safetensors"):  # which suffice
        shutil.copy(run / name, tmp_path)
    (result, graphs), (same, plain) = (
        Predictor(r).predict_with_heat(leaf(1)) for r in (run, tmp_path)
    )
    assert result.probabilities == pytest.approx(same.probabilities, abs=1e-4)
    heat = plain[result.label]
    assert heat.std() > 0 and graphs[result.label] == pytest.approx(
        heat, abs=0.01 * float(np.ptp(heat))
    )


def test_a_graph_of_format_1_has_no_map_but_its_run_explains(trained, tmp_path):
    run = shutil.copytree(trained, tmp_path / "run")
    older, _ = checked_graph(Predictor(run).model, trace=True, heat=False)
    (run / "predictor.onnx").write_bytes(older.SerializeToString())
    pictures = [np.asarray(Predictor(r).explain(leaf(1)), int) for r in (run, trained)]
    assert np.abs(pictures[0] - pictures[1]).max() < 8


@pytest.mark.parametrize("size", [(1, 1), (1, 5000), (5000, 1), (1600, 900)])
def test_any_shape_is_explained_by_a_sweep(size):
    picture = Predictor(ROOT / "tests/runs/format1").explain(Image.new("RGB", size))
    assert max(picture.size) == min(max(size), 768)
