"""An optimiser step is right whatever the autocast cache, precision, layout or torch release."""

import copy
from functools import partial

import pytest
import torch
from lightning.pytorch import Trainer
from lightning.pytorch.plugins import MixedPrecision
from torch import nn
from torch.utils.data import DataLoader

from plantnet.models import classifier
from plantnet.models.backbone import TimmClassifier
from plantnet.models.cpu import fused, layers
from plantnet.models.cpu.probe import fast_kernels_work
from plantnet.models.devices import unusable_cards_hidden
from plantnet.training import module
from plantnet.training.linear import LinearGradients, lean_step
from plantnet.training.module import ClassifierModule
from plantnet.training.muon import Muon
from plantnet.training.optimizer_state import match_layouts
from plantnet.training.options import FitOptions
from plantnet.training.schedulers import ConstantRate

STEPS, BATCH = 6, 4
ADAM = partial(torch.optim.Adam, lr=0.01, weight_decay=0.1, fused=True)
ADAMW = partial(torch.optim.AdamW, lr=0.01, fused=True)
SGD = partial(torch.optim.SGD, lr=0.01, momentum=0.9, fused=True)


@pytest.fixture
def network(tiny_weights):
    def make():
        torch.manual_seed(0)
        return TimmClassifier(2, "test_efficientnet", 32, str(tiny_weights), freeze=1)

    return make


def train(network, per_chunk=1, optimizer=ADAMW, **arguments):
    """The weights after one epoch."""
    generator = torch.Generator().manual_seed(0)
    pixels = torch.randint(256, (STEPS * BATCH, 32, 32, 3), generator=generator, dtype=torch.uint8)
    targets = torch.arange(len(pixels)) % 2
    parts = zip(pixels.split(per_chunk * BATCH), targets.split(per_chunk * BATCH), strict=True)
    chunks = [(inputs, labels, [BATCH] * per_chunk) for inputs, labels in parts]
    loader = DataLoader(chunks, batch_size=None)
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    with unusable_cards_hidden():
        trainer = Trainer(
            accelerator="cpu", max_epochs=1, num_sanity_val_steps=0, **quiet, **arguments
        )
        learner = ClassifierModule(network, optimizer, ConstantRate, STEPS, FitOptions())
        trainer.fit(learner, loader, loader)
    assert trainer.global_step == STEPS
    return torch.cat([weight.detach().flatten() for weight in network.parameters()])


class Caching(MixedPrecision):
    def autocast_context_manager(self):
        return torch.autocast("cpu", torch.bfloat16, cache_enabled=True)


def test_chunked_steps_equal_plain_ones_with_the_weight_cache_on(network):
    plain = train(network(), 1, precision="bf16-mixed")
    assert torch.equal(train(network(), STEPS, plugins=[Caching("bf16-mixed", "cpu")]), plain)


@pytest.mark.parametrize("smoothing", [0, 0.1])
@pytest.mark.parametrize("optimizer", [ADAM, ADAMW, SGD, partial(Muon, lr=0.01)])
def test_a_lone_layers_steps_equal_autograds(optimizer, smoothing):
    torch.manual_seed(0)
    fast = nn.Linear(12, 3)
    plain = copy.deepcopy(fast)
    ours, theirs = optimizer(fast.parameters()), optimizer(plain.parameters())
    find_gradients = LinearGradients(fast, smoothing)
    for size in (5, 4, 1, 7):
        features, targets = torch.randn(size, 12), torch.randint(3, (size,))
        logits = plain(features)
        theirs.zero_grad()
        nn.functional.cross_entropy(logits, targets, label_smoothing=smoothing).backward()
        step = lean_step(ours)
        ours.param_groups[0]["lr"] = theirs.param_groups[0]["lr"] = 0.1 / size
        torch.testing.assert_close(find_gradients(features, targets), logits)
        step()
        theirs.step()
    tolerance = {"atol": 1e-4, "rtol": 1e-4}
    torch.testing.assert_close(fast.state_dict(), plain.state_dict(), **tolerance)


@pytest.mark.parametrize("optimizer", [SGD, ADAMW, partial(Muon, lr=0.01)])
def test_a_first_step_that_overflows_in_fp16_is_skipped(network, optimizer, monkeypatch):
    # Memory that is not initialised may hold anything.
    monkeypatch.setattr(torch, "empty_like", lambda x, **_: torch.full_like(x, torch.nan))
    scaler = torch.amp.GradScaler("cpu", init_scale=2.0**40, backoff_factor=2.0**-35)
    model = network()
    before = model.head.weight.clone()
    weights = train(model, 2, optimizer, plugins=[MixedPrecision("16-mixed", "cpu", scaler)])
    assert scaler.get_scale() == 2**5
    assert weights.isfinite().all() and not torch.equal(model.head.weight, before)


def test_batch_norm_never_sees_channels_last_on_mps(network, monkeypatch):
    expected = train(network(), optimizer=SGD)
    for user in (module, classifier):
        monkeypatch.setattr(user, "takes_channels_last", lambda _: False)
    layouts, batch_norm = set(), nn.functional.batch_norm

    def watched(x, *arguments):
        if x.requires_grad:
            layouts.add(x.is_contiguous())
        return batch_norm(x, *arguments)

    monkeypatch.setattr(nn.functional, "batch_norm", watched)
    model = network()
    # As ConvNeXt's layers do, which permute.
    last = lambda _, __, y: y.contiguous(memory_format=torch.channels_last)  # noqa: E731
    model.body.blocks[1].register_forward_hook(last)
    torch.testing.assert_close(train(model, optimizer=SGD), expected, rtol=0.01, atol=0.01)
    assert layouts == {True}
    assert all(weight.is_contiguous() for weight in model.parameters())


def test_optimiser_state_follows_its_weights_to_another_layout():
    conv = nn.Conv2d(4, 4, 3).to(memory_format=torch.channels_last)
    optimizer = ADAMW(conv.parameters())
    conv(torch.randn(1, 4, 3, 3)).sum().backward()
    optimizer.step()
    before = optimizer.state[conv.weight]["exp_avg"].clone()
    conv.to(memory_format=torch.contiguous_format)
    match_layouts(optimizer)
    after = optimizer.state[conv.weight]["exp_avg"]
    assert after.is_contiguous() and torch.equal(after, before)


def gone(*_):
    raise AttributeError("no such operator")


@pytest.mark.parametrize(
    ("owner", "name", "changed"),
    [
        (fused.FusedConv, "forward", gone),
        (fused.FusedConv, "forward", lambda self, x: self.conv(x)),
        (layers, "_weight_gradient", gone),
        (layers, "_weight_gradient", lambda _, __, layer: torch.zeros_like(layer.weight)),
    ],
)
def test_plain_layers_train_where_a_private_operator_has_changed(
    network, monkeypatch, owner, name, changed
):
    monkeypatch.setattr(owner, name, changed)
    monkeypatch.setattr(module, "fast_kernels_work", fast_kernels_work.__wrapped__)
    model = network()
    assert train(model, precision="bf16-mixed").isfinite().all()
    assert not any(isinstance(layer, layers.Pointwise) for layer in model.modules())


def test_the_fast_kernels_are_used_with_this_torch(network):
    state = torch.get_rng_state()
    assert fast_kernels_work.__wrapped__() and torch.equal(torch.get_rng_state(), state)
    model = network()
    train(model, precision="bf16-mixed")
    assert any(isinstance(layer, layers.Depthwise) for layer in model.modules())
