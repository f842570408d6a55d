import copy

import pytest
import torch

from plantnet.training import muon
from plantnet.training.muon import Muon


def weights(*shapes):
    torch.manual_seed(0)
    made = [torch.randn(shape, requires_grad=True) for shape in shapes]
    for weight in made:
        weight.grad = torch.randn_like(weight)
    return made


@pytest.mark.parametrize("shape", [(16, 8, 3, 3), (64, 8)])
def test_a_matrix_decays_and_moves_along_its_gradients_polar_factor(shape):
    (weight,) = weights(shape)
    left, _, right = torch.linalg.svd(weight.grad.flatten(1), full_matrices=False)
    decayed = weight.detach() * (1 - 0.1 * 0.5)
    Muon([weight], lr=0.1, weight_decay=0.5).step()
    moved = (decayed - weight.detach()).flatten()
    assert torch.cosine_similarity(moved, (left @ right).flatten(), 0) > 0.97
    assert moved.square().mean().sqrt() == pytest.approx(0.1 * 0.2, rel=0.3)


def test_other_weights_follow_adamw():
    ours, theirs = (weights((5,), (8, 3, 7, 7), (8, 1, 3, 3)) for _ in range(2))
    Muon(ours, lr=0.1, weight_decay=0.5).step()
    torch.optim.AdamW(theirs, lr=0.1, weight_decay=0).step()
    torch.testing.assert_close(ours, theirs)


def test_it_goes_on_alike_from_its_saved_state():
    first = weights((5,), (8, 8))
    unbroken = Muon(first, lr=0.1)
    unbroken.step()
    second = [weight.detach().clone().requires_grad_() for weight in first]
    resumed = Muon(second, lr=0.1)
    resumed.load_state_dict(copy.deepcopy(unbroken.state_dict()))
    for optimizer, own in ((unbroken, first), (resumed, second)):
        for weight in own:
            weight.grad = weight.detach().sin()
        optimizer.step()
    assert all(map(torch.equal, first, second, strict=True))


@pytest.mark.parametrize(("precision", "dtype"), [("32", "float32"), ("bf16-mixed", "bfloat16")])
def test_it_works_in_the_runs_precision(plantnet, tiny, monkeypatch, precision, dtype):
    seen = set()
    watched = lambda update, *_, dtype: seen.add(dtype) or update  # noqa: E731
    monkeypatch.setattr(muon, "zeropower_via_newtonschulz", watched)
    plantnet("train", *tiny, "optimizer=muon", f"trainer.precision={precision}")
    assert seen == {getattr(torch, dtype)}


def test_a_bad_weight_decay_is_refused(refused, tiny):
    assert "weight_decay=-1" in refused(
        "train", *tiny, "optimizer=muon", "optimizer.weight_decay=-1"
    )
