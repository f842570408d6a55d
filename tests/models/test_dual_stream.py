import itertools
import math

import pytest
import torch
from torch.nn import functional

from plantnet.models.blocks import InceptionBlock, ResidualBlock, SoftAttention
from plantnet.models.dual_stream import VARIANTS, DualStreamNet


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_attention_equals_a_direct_computation_of_equation_3():
    block, x = SoftAttention(3, dropout=0.3).eval(), torch.randn(1, 3, 4, 4)
    block.a.data.fill_(0.7)
    b = torch.where(x > 0, x, 0.25 * x)[0]
    padded = functional.pad(b, (1, 1, 1, 1))
    positions = list(itertools.product(range(4), range(4)))
    attention = torch.zeros(4, 4)
    for kernel in block.maps.conv.weight.detach():
        scores = [math.exp((kernel * padded[:, i : i + 3, j : j + 3]).sum()) for i, j in positions]
        for (i, j), score in zip(positions, scores, strict=True):
            attention[i, j] += score / sum(scores)
    joined = torch.cat([b + 0.7 * b * attention, b]).reshape(6, 2, 2, 2, 2).amax((2, 4))
    torch.testing.assert_close(block(x)[0], torch.where(joined > 0, joined, 0.25 * joined))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_each_of_the_16_maps_sums_to_one(dtype):
    maps = SoftAttention(8, 0).to(dtype).maps(20 * torch.randn(2, 8, 28, 28, dtype=dtype))
    torch.testing.assert_close(maps.sum((2, 3)), torch.ones(2, 16), rtol=0, atol=1e-5)


def test_the_scale_starts_at_a_hundredth_and_learns_with_both_streams():
    model = DualStreamNet(3, size=64, widths=(16, 16), dilations=(2, 2))
    assert model.body.attention.a.item() == pytest.approx(0.01)
    functional.cross_entropy(
        model(torch.randint(256, (4, 64, 64, 3))), torch.arange(4) % 3
    ).backward()
    for part in (
        model.body.streams.residual,
        model.body.streams.inception,
        model.body.attention.maps,
    ):
        assert all(parameter.grad.abs().sum() > 0 for parameter in part.parameters())
    torch.optim.Adam(model.parameters(), 0.001).step()
    assert abs(model.body.attention.a.item() - 0.01) > 0.0005


@pytest.mark.parametrize("block", [ResidualBlock, InceptionBlock])
@pytest.mark.parametrize(("dilation", "width"), [(1, 5), (2, 9), (3, 13)])
def test_dilation_widens_the_receptive_field(block, dilation, width):
    x = torch.randn(8, 16, 21, 21, requires_grad=True)
    block(16, 32, dilation).eval()(x)[:, :, 10, 10].sum().backward()
    reached = x.grad.abs().sum((0, 1, 2)).nonzero()
    assert reached.max() - reached.min() + 1 == width


@pytest.mark.parametrize("name", VARIANTS)
@pytest.mark.parametrize("size", [32, 45, 224])
def test_each_variant_takes_any_size(name, size):
    model, pixels = DualStreamNet(5, name, size), torch.randint(256, (2, size, size, 3))
    assert model(pixels).shape == (2, 5)
    assert (model.attention_map(pixels) is not None) == (name == "dual_stream")


def test_the_map_shows_the_weight_given_even_with_a_negative_scale():
    model, pixels = DualStreamNet(3, size=64).eval(), torch.randint(256, (1, 64, 64, 3))
    boosted = model.attention_map(pixels)
    model.body.attention.a.data.neg_()
    assert model.attention_map(pixels).argmin() == boosted.argmax()


def test_both_streams_can_sit_on_a_partly_frozen_trunk(tiny_weights):
    options = {"trunk": "test_efficientnet", "pretrained": str(tiny_weights), "freeze": 2}
    model = DualStreamNet(3, size=64, widths=[16], dilations=[1], **options)
    model(torch.randint(256, (2, 64, 64, 3))).square().sum().backward()
    assert model.body.stem.network.conv_stem.weight.grad is None
    assert model.body.stem.network.conv_head.weight.grad.abs().sum() > 0
