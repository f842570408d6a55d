import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

from plantnet import Predictor
from plantnet.inference import predictor
from plantnet.inference.quick import QuickRuntime, with_int8_products
from tests.helpers import leaf


class Table:
    """An engine whose pixels are the number of a row of its outputs."""

    def __init__(self, logits, novelty):
        probabilities = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
        self.outputs = [probabilities, novelty, (probabilities.max(1) < 0.6) | (novelty > 1)]
        self.calls = 0

    def run(self, rows):
        self.calls += 1
        return [output[rows] for output in self.outputs]


@pytest.mark.parametrize("noise", [0.18, 1.5])
def test_rough_answers_are_used_only_where_they_are_safe(noise):
    random = np.random.default_rng(0)
    logits, novelty = random.normal(0, 4, (2000, 5)), random.uniform(0.3, 2, 2000)
    exact = Table(logits, novelty)
    rough = Table(random.normal(logits, noise), random.normal(novelty + 0.03, 0.03))
    quick = QuickRuntime(rough, exact, 0.6)
    assert quick.proves_itself(np.arange(12)) == (noise < 1)
    if noise < 1:
        answers = [quick.run(np.array([row])) for row in range(2000)]
        probabilities, distances, uncertain = map(np.concatenate, zip(*answers, strict=True))
        assert (probabilities.argmax(1) == logits.argmax(1)).all()
        assert (uncertain == exact.outputs[2]).all() and ((distances > 1) == (novelty > 1)).all()
        assert abs(np.mean(distances - novelty)) < 0.015 and exact.calls < 1000


def test_a_transformer_answers_many_photos_as_it_answers_one(
    plantnet, tiny, trained, tmp_path, monkeypatch
):
    torch.manual_seed(0)
    save_file(timm.create_model("test_vit").state_dict(), tmp_path / "vit.safetensors")
    model = ["model.name=test_vit", f"model.pretrained={tmp_path / 'vit.safetensors'}"]
    plantnet(
        "train", *tiny, *model, "model.size=160", "model.freeze=all", f"out={tmp_path / 'run'}"
    )
    monkeypatch.setattr(predictor, "QUICK_FROM_BYTES", 0)
    photos = [leaf(number, number % 3) for number in range(128)]
    transformer = Predictor(tmp_path / "run")
    many = list(transformer.predict_all(photos))
    alone = list(map(transformer.predict, photos))
    assert [(r.label, r.reason) for r in many] == [(r.label, r.reason) for r in alone]
    assert isinstance(transformer._for_many(photos), QuickRuntime)
    assert with_int8_products((trained / "predictor.onnx").read_bytes()) is None
