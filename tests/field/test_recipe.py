import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

from plantnet import Predictor
from plantnet.csvfile import read_csv
from plantnet.models.backbone import TimmClassifier
from plantnet.models.cues import choose_cue, cue_after
from plantnet.runs.folder import RunFolder
from plantnet.runs.saved_model import load_model
from tests.helpers import metrics, write_photos


@pytest.fixture(scope="module")
def recipe(photos, tmp_path_factory):
    torch.manual_seed(0)
    weights = tmp_path_factory.mktemp("vit") / "vit.safetensors"
    save_file(timm.create_model("test_vit").state_dict(), weights)
    return [
        *("experiment=field", "data=folder", f"data.root={photos}", "data.folds=4"),
        *("model.name=test_vit", "model.size=64", "model.textures=[2]", "data.grouping=copies"),
        *(f"model.pretrained={weights}", "trainer.accelerator=cpu"),
    ]


@pytest.fixture(scope="module")
def run(plantnet, recipe, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "field"
    plantnet("train", *recipe, f"out={out}")
    return out


def test_its_graph_answers_as_its_test_did_and_draws_heat_maps(run, photos):
    own, predictor = read_csv(run / "predictions.csv"), Predictor(run)
    results = list(predictor.predict_all([photos / path for path in own["path"]]))
    assert [result.label for result in results] == list(own["predicted"])
    confidences = list(own["confidence"].astype(float))
    assert [result.confidence for result in results] == pytest.approx(confidences, abs=2e-3)
    assert (run / "predictor.onnx").exists()
    assert np.asarray(predictor.explain(photos / own["path"][0])).std() > 0


def test_unfamiliar_photos_are_answered_from_the_class_token_alone(run):
    model = load_model(RunFolder(run))
    photo = torch.randn(1, 128, generator=torch.Generator().manual_seed(0))
    other_texture = torch.cat([photo[:, :64], -photo[:, 64:]], 1)
    for novelty, same in ((0.5, False), (1.5, True)):
        logits = [model.logits(row, torch.tensor([novelty])) for row in (photo, other_texture)]
        assert torch.allclose(*logits) == same


def test_it_suggests_and_adapts(plantnet, run, tmp_path):
    farm = write_photos(tmp_path / "farm", count=4, first=100)
    plantnet("suggest", run, farm, "--count", 5, "--out", tmp_path / "picked")
    assert len(read_csv(tmp_path / "picked/labels.csv")) == 5
    plantnet("adapt", run, farm, "--out", tmp_path / "new")
    assert metrics(tmp_path / "new")["adaptation"]["labelled"] == 12


@pytest.mark.parametrize("setting", ["model.textures=[40]", "data.store_features=false"])
def test_settings_that_it_cannot_work_with_are_named(refused, recipe, setting, tmp_path):
    others = [option for option in recipe if option.split("=")[0] != setting.split("=")[0]]
    assert setting.split("=")[0] in refused("train", *others, setting, f"out={tmp_path / 'run'}")


def test_a_cue_is_found_again_by_its_stages_and_reaches_two_thirds_up(tiny_weights):
    def network(freeze, weights=str(tiny_weights)):
        return TimmClassifier(3, "test_efficientnet", 32, weights, freeze)

    usual, joined = (choose_cue(network(freeze), at_trunk=False) for freeze in ("auto", 1))
    assert len(usual.layers) == 1 and usual.layers[0].startswith("body.blocks")
    assert len(set(joined.layers)) == 3 and joined.layers[-1:] == usual.layers
    assert choose_cue(network(1), at_trunk=True).stages == (1,)
    assert cue_after(network(0, weights=False), joined.stages) == joined
