"""Choices of model, data set and experiment give the right settings together."""

import re

import pytest
import timm
from hydra import compose, initialize_config_dir
from safetensors.torch import save_file

from plantnet.commands.jobs import factory
from plantnet.commands.overrides import CONF, resolved
from plantnet.runs.identity import differing_keys, flatten, under
from plantnet.training.options import FitOptions

DINO = "vit_small_patch14_dinov2.lvd142m"


def config(*overrides):
    with initialize_config_dir(str(CONF), version_base="1.3"):
        return resolved(compose("train", list(overrides)))


def rate_and_head(name, *overrides):
    settings = config("model=timm", f"model.name={name}", *overrides)
    return settings["optimizer"]["lr"], settings["model"]["zero_head"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (DINO, (0.0002, True)),
        ("swin_tiny_patch4_window7_224", (0.0002, True)),
        ("convnext_tiny.fb_in22k", (0.0002, None)),
        ("resnet18", (0.002, None)),
        ("tf_efficientnetv2_s.in21k", (0.002, None)),
        ("regnety_002", (0.002, None)),
    ],
)
def test_the_default_rate_and_head_suit_the_family(name, expected):
    assert rate_and_head(name) == expected


def test_a_given_rate_is_used_as_given():
    assert rate_and_head(DINO, "scheduler.base_lr=0.002") == (0.002, True)
    assert rate_and_head("convnext_tiny", "scheduler.base_lr=0.0005") == (0.0005, None)


def test_no_policys_default_rate_is_too_high_for_a_transformer():
    assert rate_and_head(DINO, "scheduler=cosine") == (0.0003, True)
    assert rate_and_head("convnext_tiny", "scheduler=cosine") == (0.0008, None)


@pytest.mark.parametrize("untuned", ["model.freeze=all", "model.pretrained=false"])
def test_the_family_matters_only_where_pretrained_layers_train(untuned):
    assert rate_and_head(DINO, untuned) == (0.002, None)


def test_a_random_head_sends_no_gradient_into_a_pretrained_transformer(tmp_path):
    save_file(timm.create_model("test_vit").state_dict(), tmp_path / "vit.safetensors")
    settings = config("model=timm", "model.name=test_vit", "model.size=40")["model"]
    network = factory(settings | {"pretrained": str(tmp_path / "vit.safetensors")})(num_classes=3)
    pixels = network.head.weight.new_ones(2, 40, 40, 3)
    network(pixels).log_softmax(1)[:, 0].sum().backward()
    tuned = [weight for weight in network.body.parameters() if weight.requires_grad]
    assert tuned and not any(weight.grad.any() for weight in tuned)
    assert network.head.weight.grad.any()


@pytest.mark.parametrize("choice", ["experiment=accurate", "model=dual_stream"])
@pytest.mark.parametrize(("data", "views"), [("mnist", 1), ("cifar10", 2)])
def test_our_recipes_never_flip_what_has_a_right_way_round(choice, data, views):
    assert factory(config(choice, f"data={data}")["augment"])().flipped_views == views


def test_the_accurate_recipe_turns_leaves_unless_told_otherwise():
    assert config("experiment=accurate")["augment"]["pipelines"]["main"]["Transpose"]
    chosen = config("experiment=accurate", "data=mnist", "augment=none")
    assert chosen["augment"]["pipelines"] == {"itself": {}}


@pytest.mark.parametrize(
    ("choices", "first", "last"),
    [
        ("experiment=accurate", 128, 224),
        ("experiment=accurate model=mobilenetv2", 160, 224),
        ("experiment=accurate model=resnet50", 224, 224),
        ("experiment=dual_stream fit.grow_to=0.7", 160, 160),
        ("model=resnet50 fit.grow_to=0.75", 96, 96),
        (f"experiment=accurate model=timm model.name={DINO}", 288, 288),  # it has one size
    ],
)
def test_training_ends_at_grow_to_with_any_model(choices, first, last):
    settings = config(*choices.split())
    options, size = FitOptions(**settings["fit"]), settings["model"]["size"]
    assert (options.side(size, 0, 16), options.last_side(size)) == (first, last)


def test_a_model_file_says_what_else_it_sets():
    plain = dict(flatten(config("model=resnet50")))
    for file in (CONF / "model").glob("*.yaml"):
        text = file.read_text("utf-8")
        if "@package _global_" not in text:
            continue
        chosen = dict(flatten(config(f"model={file.stem}", f"model.size={plain['model.size']}")))
        changed = [key for key in differing_keys(plain, chosen) if not under(key, ("model",))]
        said = re.search("# Also sets: (.*)", text)
        named = tuple(said[1].split(", ")) if said else ()
        assert all(under(key, named) for key in changed), file.name
        assert all(any(under(key, (name,)) for key in changed) for name in named), file.name
