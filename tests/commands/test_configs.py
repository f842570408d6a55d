import itertools
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import timm
from hydra import compose, initialize_config_dir

from plantnet.commands.jobs import check_settings, factory
from plantnet.commands.overrides import CONF, resolved
from tests.helpers import ROOT, leaf


def options(group):
    return sorted(file.stem for file in (CONF / group).glob("*.yaml") if file.stem != "timm")


def config(*overrides):
    with initialize_config_dir(str(CONF), version_base="1.3"):
        return resolved(compose("train", list(overrides)))


@pytest.mark.parametrize("experiment", options("experiment"))
def test_every_experiment_takes_every_model_scheduler_and_data_set(experiment):
    choices = [options("model"), *(itertools.cycle(options(g)) for g in ("scheduler", "data"))]
    for model, scheduler, data in zip(*choices, strict=False):
        chosen = [f"model={model}", f"scheduler={scheduler}", f"data={data}"]
        settings = config(f"experiment={experiment}", *chosen)
        check_settings(settings)
        assert settings["scheduler"]["name"] == scheduler
        make = factory(settings["model"])
        if "trunk" not in settings["model"]:
            assert timm.get_pretrained_cfg(settings["model"]["name"]).has_weights
        elif not settings["model"]["trunk"]:
            assert all(parameter.requires_grad for parameter in make(num_classes=2).parameters())


def test_the_papers_protocols_hold_whatever_the_model_and_data():
    for chosen in ([], ["model=dual_stream", "data=mnist"]):
        first = config("experiment=lr_policy", *chosen)
        adam = {"_target_": "torch.optim.Adam", "lr": 0.003, "weight_decay": 0.001, "fused": True}
        assert first["optimizer"] == adam and first["scheduler"]["per_epoch"]
        assert (first["model"]["size"], first["trainer"]["max_epochs"]) == (128, 50)
        assert len(first["augment"]["pipelines"]) == 5 and first["augment"]["fixed"]
        second = config("experiment=dual_stream", *chosen)
        assert (second["optimizer"]["_target_"], second["optimizer"]["lr"]) == (
            "torch.optim.SGD",
            1e-4,
        )
        assert (second["model"]["size"], second["scheduler"]["name"]) == (224, "constant")
        assert len(second["augment"]["pipelines"]) == 10


@pytest.mark.parametrize("name", options("augment"))
@pytest.mark.parametrize("size", [32, 128])
def test_every_pipeline_keeps_the_size_and_follows_its_seed(name, size):
    augment = factory(config(f"augment={name}", f"model.size={size}")["augment"])()
    pixels = np.array(leaf(0).resize((size, size)))
    views = [augment(pixels, seed) for seed in range(30)]
    assert {(view.shape, view.dtype) for view in views} == {(pixels.shape, pixels.dtype)}
    assert all(np.array_equal(augment(pixels, seed), view) for seed, view in enumerate(views))


def test_a_users_own_yaml_joins_the_choices(plantnet, tiny, tmp_path):
    (tmp_path / "scheduler").mkdir()
    (tmp_path / "scheduler/mine.yaml").write_text("defaults: [step]\nname: mine\ndrop: 0.1\n")
    printed = plantnet("train", "--config-dir", tmp_path, *tiny, "scheduler=mine").out
    report = Path(re.search("Report: (.*)", printed)[1])
    assert "with scheduler mine" in report.read_text("utf-8")


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "plantnet", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True, cwd=ROOT)
    assert "predict" in result.stdout and not re.search("torch|numpy|hydra", result.stderr)
