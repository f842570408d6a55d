import copy

import pytest
import timm
import torch
from torch import nn

from plantnet.models.backbone import TimmClassifier
from plantnet.models.cpu.layers import Depthwise, use_fast_layers

LAYERS = {
    "depthwise 3": lambda: nn.Conv2d(6, 6, 3, 2, 1, groups=6, bias=False),
    "depthwise 5": lambda: nn.Conv2d(6, 6, 5, 2, 2, groups=6, bias=False),
    "depthwise 7": lambda: nn.Conv2d(6, 6, 7, 1, 3, groups=6),
    "depthwise, oblong": lambda: nn.Conv2d(6, 6, (1, 5), (3, 1), (0, 2), groups=6),
    "pointwise": lambda: nn.Conv2d(6, 4, 1),
    "pointwise, no bias": lambda: nn.Conv2d(6, 4, 1, bias=False),
    "pooling": lambda: nn.AdaptiveAvgPool2d(1),
}


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("shape", [(8, 8), (5, 10), (2, 2)])
def test_output_and_gradients_equal_the_plain_layers(name, shape):
    torch.manual_seed(0)
    plain = LAYERS[name]()
    fast = copy.deepcopy(plain)
    use_fast_layers(fast)
    x = torch.randn(3, 6, *shape).to(torch.bfloat16, memory_format=torch.channels_last)
    x.requires_grad_()
    with torch.autocast("cpu", torch.bfloat16):
        outputs = fast(x), plain(x)
    assert outputs[0].grad_fn.name() != outputs[1].grad_fn.name()
    incoming = torch.randn_like(outputs[0])
    got, expected = (
        (y, *torch.autograd.grad(y, [x, *layer.parameters()], incoming))
        for y, layer in zip(outputs, (fast, plain), strict=True)
    )
    torch.testing.assert_close(got, expected, rtol=0.02, atol=0.02)


@pytest.mark.parametrize(
    "change",
    [{"padding": 0}, {"dilation": 2}, {"stride": 1}, {"groups": 3}, {"padding_mode": "reflect"}],
)
def test_other_convolutions_are_left_alone(change):
    layer = nn.Conv2d(6, 6, 3, **{"stride": 2, "padding": 1, "groups": 6, "bias": False} | change)
    use_fast_layers(layer)
    assert type(layer) is nn.Conv2d


@pytest.mark.parametrize("change", [{"padding": 1}, {"stride": 2}, {"groups": 2}])
def test_other_pointwise_convolutions_are_left_alone(change):
    layer = nn.Conv2d(6, 4, 1, **change)
    use_fast_layers(layer)
    assert type(layer) is nn.Conv2d


def test_mobilenet_has_four():
    network = TimmClassifier(2, "mobilenetv2_100", 32, pretrained=False)
    use_fast_layers(network)
    assert sum(isinstance(layer, Depthwise) for layer in network.modules()) == 4


@pytest.mark.parametrize("name", ["mobilenetv3_large_100", "test_convnext"])
def test_a_whole_networks_gradient_is_as_near_to_fp32_as_with_plain_layers(name):
    torch.manual_seed(0)
    plain = timm.create_model(name, num_classes=3).to(memory_format=torch.channels_last)
    fast, x = copy.deepcopy(plain), torch.randn(8, 3, 64, 64)
    use_fast_layers(fast)

    def gradient(network, bf16):
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            loss = network(x).float()[:, 0].square().sum()
        return torch.cat([g.flatten() for g in torch.autograd.grad(loss, network.parameters())])

    exact = gradient(plain, False)
    assert (gradient(fast, True) - exact).norm() <= 2 * (gradient(plain, True) - exact).norm()
