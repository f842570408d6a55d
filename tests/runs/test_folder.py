import json
import re
import shutil
import sys

import pytest

from plantnet import InputError, Predictor
from plantnet.runs.identity import as_recorded
from tests.helpers import leaf


@pytest.fixture(scope="module")
def finished(plantnet, tiny, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    plantnet("train", *tiny, f"out={out}")
    return out


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def edit(file, change):
    record = json.loads(file.read_text("utf-8"))
    change(record)
    file.write_text(json.dumps(record))


def test_a_run_names_no_python_path(finished):
    for name in ("config.yaml", "identity.json", "model.json", "metrics.json"):
        assert not re.search(r"plantnet\.\w|torch\.optim", (finished / name).read_text("utf-8"))


def test_opening_a_run_imports_nothing_that_it_names(run, tmp_path, monkeypatch):
    (tmp_path / "stowaway.py").write_text("class Net: pass")
    monkeypatch.syspath_prepend(tmp_path)
    (run / "predictor.onnx").unlink()
    edit(run / "model.json", lambda record: record.update({"format": 1, "class": "stowaway:Net"}))
    with pytest.raises(InputError, match="PLANTNET_IMPORT"):
        Predictor(run).predict(leaf(0))
    assert "stowaway" not in sys.modules


def test_a_users_own_model_opens_once_the_user_names_its_module(
    plantnet, run, photos, tmp_path, monkeypatch
):
    source = "from plantnet.models.backbone import TimmClassifier\nclass Mine(TimmClassifier): pass"
    (tmp_path / "my_models.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PLANTNET_IMPORT", "my_models")
    edit(run / "model.json", lambda record: record.update(network="Mine"))
    assert "F1" in plantnet("evaluate", f"run={run}").out


def test_a_key_that_a_run_predates_matters_only_away_from_its_default(plantnet, refused, tiny, run):
    edit(run / "identity.json", lambda record: record["identity"].pop("scheduler.min_lr"))
    assert "already finished" in plantnet("train", *tiny, f"out={run}").err
    assert "min_lr was None" in refused("train", *tiny, "scheduler.min_lr=1e-5", f"out={run}")
    assert as_recorded({"a": 1, "b": 2}, {"a": 0}, {"a": 1, "b": 2}) == {"a": 1}


def test_the_order_of_transforms_is_part_of_the_identity(plantnet, refused, tiny, tmp_path):
    (tmp_path / "augment").mkdir()
    file, transforms = tmp_path / "augment/mine.yaml", ["Blur: {p: 1}", "GaussNoise: {p: 1}"]
    job = ["train", "--config-dir", tmp_path, *tiny, "augment=mine", f"out={tmp_path / 'run'}"]
    template = "_target_: plantnet.data.augment.Augment\npipelines: {{main: {{{}, {}}}}}"
    file.write_text(template.format(*transforms))
    plantnet(*job)
    file.write_text(template.format(*reversed(transforms)))
    assert "augment.order was main(Blur GaussNoise)" in refused(*job)


@pytest.mark.parametrize("share", [0, 0.8])
@pytest.mark.parametrize(
    ("name", "command"),
    [
        *((name, "evaluate") for name in ("metrics.json", "model.json", "model.safetensors")),
        *((name, "evaluate") for name in ("splits.csv", "config.yaml")),
        *((name, "train") for name in ("identity.json", "splits.csv", "checkpoints/last.ckpt")),
        ("splits.csv", "pin"),
        ("history.csv", "report"),
    ],
)
def test_a_cut_off_file_is_named_with_its_remedy(refused, tiny, run, name, command, share):
    content = (run / name).read_bytes()
    cut = content[: int(len(content) * share)]
    (run / name).write_bytes(cut[: cut.rfind(b"\n") + 1])  # at a line's end, it looks soundest
    if command == "train":
        (run / "metrics.json").unlink()
    arguments = {
        "train": ["train", *tiny, f"out={run}"],
        "pin": ["train", *tiny, f"data.splits_from={run}"],
        "evaluate": ["evaluate", f"run={run}"],
        "report": ["report", run, "--out", run.with_name("report")],
    }
    assert f"{run / name} is missing or damaged; " in refused(*arguments[command])
