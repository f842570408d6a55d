import huggingface_hub
import pytest
import timm
import torch

from plantnet.errors import InputError
from plantnet.models.backbone import TimmClassifier, freeze_stages
from plantnet.models.fusion import folded
from plantnet.models.trunk import last_layer, split_frozen


def network(name, freeze, size=64):
    torch.manual_seed(0)
    model = TimmClassifier(3, name, size, pretrained=False)
    with torch.no_grad():
        for _ in range(3):
            model(torch.randint(256, (4, size, size, 3)))
    freeze_stages(model.body, freeze)
    return model.eval()


@pytest.mark.parametrize("freeze", [1, "auto", "all"])
@pytest.mark.parametrize(
    "name", ["test_efficientnet", "test_resnet", "test_convnext", "vit_tiny_patch16_224"]
)
def test_folding_and_cutting_keep_the_result(name, freeze):
    model, pixels = network(name, freeze), torch.randint(256, (2, 64, 64, 3))
    trunk, top = split_frozen(folded(model))[0], split_frozen(model)[1]
    torch.testing.assert_close(top(trunk(pixels)), model.embed(pixels), rtol=1e-3, atol=1e-4)
    assert not any(parameter.requires_grad for parameter in trunk.parameters())
    norms = [module for module in trunk.modules() if isinstance(module, torch.nn.BatchNorm2d)]
    assert len(norms) == (name == "test_resnet")  # its stem's last one follows a whole Sequential


@pytest.mark.parametrize(
    ("name", "last"),
    [
        ("test_vit", "blocks.3"),
        ("vit_small_patch14_reg4_dinov2", "blocks.7"),
        ("vit_small_patch16_dinov3", "blocks.7"),
        ("swin_tiny_patch4_window7_224", "layers.2"),
    ],
)
@torch.no_grad()
def test_a_transformer_is_cut_after_its_last_frozen_block(name, last):
    size = 45  # a multiple of no patch or window
    model = TimmClassifier(3, name, size, pretrained=False).eval()
    freeze_stages(model.body, "auto")
    trunk, top = split_frozen(model)
    assert last_layer(trunk) == f"body.{last}"
    pixels = torch.randint(256, (2, size, size, 3))
    torch.testing.assert_close(top(trunk(pixels)), model.embed(pixels))


def test_weights_for_another_size_get_a_remedy(monkeypatch):
    def misfit(*_, **__):
        raise RuntimeError("Error(s) in loading state_dict:\n size mismatch for pos_embed")

    monkeypatch.setattr(timm.models._builder, "load_pretrained", misfit)
    with pytest.raises(InputError, match=r"use model\.size=160"):
        TimmClassifier(3, "test_vit", 64)


def _branching(self, x):
    return self.forward_head(self.forward_features(x if x.sum() > 0 else -x))


def test_a_network_that_cannot_be_traced_stays_whole():
    model, pixels = network("test_vit", 1), torch.randint(256, (2, 64, 64, 3))
    model.body.__class__ = type("Branching", (type(model.body),), {"forward": _branching})
    trunk, top = split_frozen(model)
    assert trunk is None and torch.equal(top(pixels), model.embed(pixels))


def test_mobilenet_is_cut_after_its_fifth_stage():
    trunk = split_frozen(network("mobilenetv2_100", 5))[0]
    assert trunk(torch.zeros(1, 64, 64, 3)).shape == (1, 96, 4, 4)


def test_random_weights_are_never_frozen():
    model = TimmClassifier(3, "test_resnet", 32, pretrained=False, freeze="all")
    assert all(parameter.requires_grad for parameter in model.parameters())


def test_a_size_too_small_for_the_network_gets_a_remedy():
    with pytest.raises(InputError, match=r"change model\.size"):
        TimmClassifier(3, "inception_v3", 48, pretrained=False)


def test_vgg_has_the_papers_size():
    with torch.device("meta"):
        model = TimmClassifier(5, "vgg19", 32, pretrained=False)
    assert sum(parameter.numel() for parameter in model.parameters()) == 20_026_949


def test_weights_that_cannot_be_downloaded_get_a_remedy(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr(timm.models._builder, "load_pretrained", offline)
    with pytest.raises(InputError, match=r"no route.*model\.pretrained=FILE"):
        TimmClassifier(3, "resnet18", 32)


def test_a_hub_timeout_of_years_still_gives_the_weights(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_ETAG_TIMEOUT", 2 * 10**9)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", True)
    huggingface_hub.close_session()  # only a new connection overflows
    assert TimmClassifier(2, "mobilenetv2_100.ra_in1k", 32).head.in_features == 1280
