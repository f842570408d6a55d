import pytest
import torch
from torch import nn

from plantnet.models.backbone import TimmClassifier
from plantnet.models.cpu.fused import ACTIVATIONS, FusedConv
from plantnet.models.fusion import folded


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("groups", [1, 6])
@pytest.mark.parametrize("bf16", [False, True])
@torch.no_grad()
def test_a_fused_convolution_equals_its_two_layers(activation, groups, bf16):
    torch.manual_seed(0)
    conv = nn.Conv2d(6, 12, 3, 2, 2, 2, groups)
    fused, tolerance = FusedConv(conv, activation()), 0.05 if bf16 else 1e-4
    for count, side in [(1, 8), (3, 8), (3, 5), (2, 9), (1, 8)]:
        x = 8 * torch.randn(count, 6, side, side).to(memory_format=torch.channels_last)
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            got, expected = fused(x), activation()(conv(x))
        torch.testing.assert_close(got, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name", ["mobilenetv2_100", "tf_efficientnetv2_b0", "resnet18"])
@torch.no_grad()
def test_a_fused_network_keeps_its_result_in_bf16(name):
    torch.manual_seed(0)
    model = TimmClassifier(3, name, 64, pretrained=False)
    pixels = torch.randint(256, (4, 64, 64, 3))
    for _ in range(3):
        model(pixels)
    fused, plain = folded(model.eval(), with_activations=True), folded(model)
    assert any(isinstance(layer, FusedConv) for layer in fused.modules())
    with torch.autocast("cpu", torch.bfloat16):
        got, expected = fused.embed(pixels), plain.embed(pixels)
    assert (got - expected).norm() <= 0.02 * expected.norm()
