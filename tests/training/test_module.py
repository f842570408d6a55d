import numpy as np
import pytest
from torch.utils._python_dispatch import TorchDispatchMode

from plantnet.training import module
from plantnet.training.module import ClassifierModule
from plantnet.training.options import FitOptions


def test_photos_grow_to_full_size_for_the_last_third():
    sides = [FitOptions(grow_from=0.6).side(160, epoch, 9) for epoch in range(9)]
    assert sides == [96, 96, 128, 128, 128, 160, 160, 160, 160]
    random = np.random.default_rng(0)
    for size, start in zip(random.integers(32, 500, 200), random.uniform(0.1, 1, 200), strict=True):
        sides = [FitOptions(grow_from=start).side(size, epoch, 30) for epoch in range(30)]
        assert sides == sorted(sides) and sides[0] >= min(size, 64) and sides[-1] == size
        assert FitOptions().side(size, 0, 30) == size


def test_growth_can_stop_short_but_photos_never_shrink():
    options = FitOptions(grow_from=0.5, grow_to=0.75)
    assert [options.side(256, epoch, 4) for epoch in range(4)] == [128, 160, 160, 192]
    assert options.last_side(256) == 192
    assert FitOptions(grow_from=1, grow_to=0.75).side(256, 3, 4) == 256


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["trainer.max_epochs=3"], [64, 96, 128]),
        (["trainer.max_epochs=1"], [128]),
        (["trainer.max_epochs=6", "fit.patience=1", "scheduler.base_lr=0.3"], [64, 96, 128]),
        (["trainer.max_epochs=3", "fit.grow_to=0.75"], [64, 96]),
        (["augment=none", "data.store_features=false"], [128]),
    ],
)
def test_training_ends_full_grown(plantnet, tiny, monkeypatch, options, expected):
    sides, forward = [], ClassifierModule.forward

    def watched(self, inputs):
        if self.trainer.training:
            sides.append(inputs.shape[1])
        return forward(self, inputs)

    monkeypatch.setattr(ClassifierModule, "forward", watched)
    plantnet("train", *tiny, "model.size=128", "fit.grow_from=0.5", *options)
    assert list(dict.fromkeys(sides)) == expected


def test_growth_must_stop_within_the_models_size(refused, tiny):
    assert "fit.grow_to=2 is not allowed" in refused("train", *tiny, "fit.grow_to=2")
    shrinking = ["fit.grow_from=0.6", "fit.grow_to=0.5"]
    assert "lower fit.grow_from" in refused("train", *tiny, *shrinking)


def test_a_model_of_one_fixed_size_is_not_grown(refused, tiny):
    model = ["model.name=vit_tiny_patch16_224", "model.pretrained=false", "model.size=128"]
    assert "use fit.grow_from=1" in refused("train", *tiny, *model, "fit.grow_from=0.5")


@pytest.mark.parametrize("optimizer", ["adamw", "muon"])
def test_a_step_reads_no_value_back_from_the_device(plantnet, tiny, monkeypatch, optimizer):
    called, step = set(), ClassifierModule.training_step

    class Record(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), options=None):
            called.add(function.overloadpacket.__name__)
            return function(*arguments, **options or {})

    def recorded(self, chunk):
        with Record():
            step(self, chunk)

    monkeypatch.setattr(ClassifierModule, "training_step", recorded)
    plantnet("train", *tiny, f"optimizer={optimizer}")
    assert "_fused_adamw_" in called
    assert not called & {"_local_scalar_dense", "item", "nonzero", "equal", "masked_select"}


def test_kept_validation_features_change_no_figure(plantnet, tiny, tmp_path, monkeypatch):
    plantnet("train", *tiny, f"out={tmp_path / 'kept'}")
    monkeypatch.setattr(module, "KEPT_BYTES", 0)
    plantnet("train", *tiny, f"out={tmp_path / 'plain'}")
    kept, plain = ((tmp_path / name / "history.csv").read_text() for name in ("kept", "plain"))
    assert kept == plain
