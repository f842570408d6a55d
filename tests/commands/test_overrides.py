import random

import pytest

from plantnet.commands.keys import USUAL_NAMES, known_keys
from plantnet.commands.overrides import CONF, run_hydra
from plantnet.errors import InputError


def root_of(argument, command="train"):
    seen = []
    run_hydra(lambda config: seen.append(config.data.root), command, [argument])
    return seen[0]


@pytest.mark.parametrize("command", ["train", "evaluate"])
@pytest.mark.parametrize(
    ("text", "root"),
    [
        ("[Cañas 2024 (v2), Ana's [b]]", ["Cañas 2024 (v2)", "Ana's [b]"]),
        ("['a, b',\"c\"]", ["a, b", "c"]),
        (r"[C:\farm\,2024]", ["C:\\farm\\", "2024"]),
        ("[2024] farm", "[2024] farm"),
        ("a,b", "a,b"),
    ],
)
def test_a_list_of_folders_arrives_as_typed(text, root, command):
    assert root_of(f"data.root={text}", command) == root


def test_existing_folders_arrive_whatever_their_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw = random.Random(0)
    names = ["".join(["f", *draw.choices("ñ ,[]()='${}", k=6), str(n)]) for n in range(24)]
    for name in [*names, "[a,b]"]:
        (tmp_path / name).mkdir()
    assert list(root_of(f"data.root=[{','.join(names)}]")) == names
    assert root_of("data.root=[a,b]") == "[a,b]"


def test_a_sweep_takes_lists_among_its_choices(monkeypatch):
    from plantnet.commands import sweep

    def note_roots(sweeper, jobs):
        load = sweeper.hydra_context.config_loader.load_sweep_config
        roots.extend(load(sweeper.config, list(job)).data.root for job in jobs)

    roots = []
    monkeypatch.setattr(sweep, "run_sweep", note_roots)
    run_hydra(print, "train", ["-m", "data.root=Cañas (1),[Cañas (1),Ana's]"])
    run_hydra(print, "train", ["-m", "data.root=[a b,c]"])
    assert roots == ["Cañas (1)", ["Cañas (1)", "Ana's"], ["a b", "c"]]


@pytest.mark.parametrize(
    ("arguments", "key"),
    [
        ("lr=0.001", "scheduler.base_lr"),
        ("+lr=0.001", "scheduler.base_lr"),
        ("trainer.lr=0.001", "scheduler.base_lr"),
        ("epochs=3", "trainer.max_epochs"),
        ("--epochs 3", "trainer.max_epochs"),
        ("batch_size=8", "data.batch_size"),
        ("--batch-size=8", "data.batch_size"),
        ("data.batch_sise=8", "data.batch_size"),
        ("imgsz=224", "model.size"),
        ("weight_decay=0", "optimizer.weight_decay"),
    ],
)
def test_a_usual_name_is_answered_with_our_key(arguments, key):
    with pytest.raises(InputError, match=rf"(mean|use) {key}[?=]"):
        run_hydra(print, "train", arguments.split())


def test_a_name_like_none_of_ours_gets_no_guess():
    with pytest.raises(InputError, match="config; '--cfg job'"):
        run_hydra(print, "train", ["mosaic=1"])


def test_an_added_key_that_is_used_is_allowed():
    seen = []
    arguments = ["+lr=0.5", "scheduler.base_lr=${lr}"]
    run_hydra(lambda config: seen.append(config.optimizer.lr), "train", arguments)
    assert seen == [0.5]


def test_every_usual_name_points_to_a_real_key():
    assert set(USUAL_NAMES) <= set(known_keys(CONF, "train"))
