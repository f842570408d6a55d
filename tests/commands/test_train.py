import shlex
import shutil
import signal

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

from plantnet.csvfile import read_csv
from plantnet.runs.folder import RunFolder
from plantnet.training.callbacks import SaveEpoch
from tests.helpers import (
    AWKWARD,
    finish,
    leaf,
    metrics,
    pictures,
    same_weights,
    snapshot,
    start,
    wait_for,
    write_photos,
)


def test_defaults_learn_from_twenty_photos_a_class_and_fill_the_run_folder(trained):
    assert metrics(trained)["test"]["accuracy"] >= 0.8
    assert metrics(trained)["classes"] == sorted(AWKWARD)
    headers = {
        "splits.csv": "path,label,group,split,sha256\n",
        "predictions.csv": "path,label,predicted,confidence,uncertain,reason,group,sha256\n",
        "history.csv": "epoch,lr,",
    }
    assert all((trained / name).read_text("utf-8").startswith(h) for name, h in headers.items())
    assert torch.load(trained / "checkpoints/last.ckpt", weights_only=True)["finished"]
    page = (trained / "report.html").read_text("utf-8")
    assert "<svg" in page and "&lt;b&gt;x" in page and "<b>" not in page
    assert 'src="http' not in page and "<script" not in page


def test_the_demo_says_it_is_synthetic_and_its_next_command_works(plantnet, tiny, tmp_path):
    out = tmp_path / "Cañas 2024 (v2)"
    printed, chatter = finish(start("data=demo", "data.per_class=10", *tiny[4:], f"out={out}"))
    assert "synthetic" in printed and "synthetic" in (out / "report.html").read_text("utf-8")
    assert [line.split()[0] for line in chatter.splitlines()] == [
        "synthetic-demo:",
        "Epoch",
        "Epoch",
    ]
    python, script, *arguments = shlex.split(printed.splitlines()[-1].partition(":")[2])
    assert python == "python" and "F1" in finish(start(*arguments, script=script))[0]
    wrong = read_csv(out / "predictions.csv").query("label != predicted")
    assert len(pictures(out / "report.html")) == len(wrong) > 0


def test_frozen_layers_do_not_drift(plantnet, tiny, tiny_weights, tmp_path):
    plantnet("train", *tiny, "model.freeze=2", f"out={tmp_path}")
    before, after = load_file(tiny_weights), load_file(tmp_path / "model.safetensors")
    for name in before.keys() - {"classifier.weight", "classifier.bias"}:
        frozen = name.startswith(("conv_stem", "bn1", "blocks.0", "blocks.1"))
        assert torch.equal(before[name], after[f"network.body.{name}"]) == frozen, name


@pytest.mark.parametrize("scheduler", ["step", "exp", "cosine", "sine", "proposed"])
def test_a_resumed_run_equals_an_unbroken_one(plantnet, tiny, tmp_path, monkeypatch, scheduler):
    workers = 2 if scheduler == "sine" else 0
    job = ["train", *tiny, f"scheduler={scheduler}", "trainer.max_epochs=3", "model.dropout=0.2"]
    plantnet(*job, f"out={tmp_path / 'whole'}")
    save = SaveEpoch.on_train_epoch_end

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(SaveEpoch, "on_train_epoch_end", save_and_stop)
    for code in (130, 130, 130, 0):
        plantnet(*job, f"out={tmp_path / 'broken'}", f"data.workers={workers}", code=code)
    whole, broken = ((tmp_path / name / "history.csv").read_text() for name in ("whole", "broken"))
    assert whole == broken and same_weights(tmp_path / "whole", tmp_path / "broken")


def test_a_killed_process_resumes(plantnet, tiny, tmp_path):
    job = [*tiny, "trainer.max_epochs=20"]
    run = RunFolder(tmp_path / "broken")
    process = start(*job, f"out={run.path}")
    wait_for(run.history.exists, process)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    assert not run.finished
    assert "Resuming" in plantnet("train", *job, f"out={run.path}").err
    plantnet("train", *job, f"out={tmp_path / 'whole'}")
    assert same_weights(tmp_path / "whole", run.path)


def test_identity_decides_between_skipping_and_refusing(plantnet, refused, tiny, photos, tmp_path):
    job = ["train", *tiny, f"out={tmp_path / 'run'}"]
    plantnet(*job)
    before = snapshot(tmp_path / "run")
    moved = shutil.copytree(photos, tmp_path / "moved")
    assert "already finished" in plantnet(*job, f"data.root={moved}", "data.workers=1").err
    assert "seed was 0, now 1" in refused(*job, "seed=1")
    (moved / "rust/1-0.jpg").rename(moved / "spot/1-0.jpg")
    assert "photos or their labels" in refused(*job, f"data.root={moved}")
    assert snapshot(tmp_path / "run") == before


def test_the_seed_changes_the_weights_but_not_the_folds(plantnet, tiny, tmp_path):
    runs = [tmp_path / "0", tmp_path / "1"]
    for run in runs:
        plantnet("train", *tiny, f"seed={run.name}", f"out={run}")
    assert not same_weights(*runs)
    assert len({(run / "splits.csv").read_text() for run in runs}) == 1


@pytest.mark.parametrize("batch", [17, 64])
def test_sets_of_a_batch_and_one_or_less_than_a_batch_learn(plantnet, tiny, tmp_path, batch):
    plantnet("train", *tiny, f"data.batch_size={batch}", "trainer.max_epochs=8", f"out={tmp_path}")
    loss = pd.read_csv(tmp_path / "history.csv")["train_loss"]
    assert metrics(tmp_path)["photos"]["train"] == 18 and loss.iloc[-1] < loss.iloc[0]


@pytest.mark.parametrize("freeze", ["all", 2])
def test_stored_features_give_the_result_of_the_plain_path(plantnet, tiny, tmp_path, freeze):
    job = ["train", *tiny, "experiment=lr_policy", f"model.freeze={freeze}", "trainer.precision=32"]
    for stored in ("true", "false"):
        plantnet(*job, f"data.store_features={stored}", f"out={tmp_path / stored}")
    for name, column in (("history.csv", "val_loss"), ("predictions.csv", "confidence")):
        fast, plain = (
            pd.read_csv(tmp_path / stored / name)[column] for stored in ("true", "false")
        )
        assert np.allclose(fast, plain, atol=2e-3)


def test_early_stopping_keeps_the_best_epoch(plantnet, tiny, tmp_path):
    options = ["fit.keep=best", "fit.patience=2", "trainer.max_epochs=60", "scheduler.base_lr=0.05"]
    plantnet("train", *tiny, *options, f"out={tmp_path}")
    history = pd.read_csv(tmp_path / "history.csv")
    assert history["val_loss"].idxmin() == len(history) - 3
    assert metrics(tmp_path)["val"]["f1"] == pytest.approx(history["val_f1"].iloc[-3])


def test_mixed_precision_trains(plantnet, tiny, tmp_path):
    plantnet("train", *tiny, "trainer.precision=bf16-mixed", f"out={tmp_path}")
    assert metrics(tmp_path)["hardware"]["precision"] == "bf16-mixed"


def test_a_loss_that_is_not_finite_gives_no_result(refused, tiny, tmp_path):
    assert "finite" in refused("train", *tiny, "scheduler.base_lr=1e30", f"out={tmp_path}")
    assert not (tmp_path / "metrics.json").exists()


@pytest.mark.parametrize(
    ("override", "remedy"),
    [
        ("data.root=nowhere", "nowhere does not exist"),
        ("data.root=EMPTY", "holds no photos"),
        ("data.root=ONE", "at least two classes"),
        ("data.root=BROKEN", "cannot be read"),
        ("data.folds=13", "data.folds=12"),
        ("fold=4", "use 0 to 3"),
        ("fold=-1", "0 or more"),
        ("fold=0,1", "add -m"),
        ("schedular=step", "did you mean scheduler?"),
        ("trainer.max_epoch=3", "did you mean trainer.max_epochs?"),
        ("trainer.max_epochs=0", "1 or more"),
        ("scheduler=cosin", "cosine"),
        ("scheduler.gamma=abc", "value is wrong"),
        ("+model.depth=3", "depth"),
        ("+trainer.depth=3", "depth"),
        ("+fit.depth=3", "depth"),
        ("model.name=resnot", "timm has no model"),
        ("model.size=8", "32 or more"),
        ("data.split=given", "data.split=folds"),
        ("data.split=groups", "group column"),
        ("seed", "KEY=VALUE"),
        ("data.final=no", "true or false"),
        ("scheduler.per_epoch=off", "true or false"),
        ("data.columns.group=plot", "data.labels=FILE"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(refused, tiny, tmp_path, override, remedy):
    (tmp_path / "EMPTY").mkdir()
    write_photos(tmp_path / "ONE", ["only"], 2)
    for photo in write_photos(tmp_path / "BROKEN", count=1).glob("*/*"):
        photo.write_text(photo.name)
    if override[-3:].isupper():
        override = override.replace("=", f"={tmp_path}/")
    assert remedy in refused("train", *tiny, override, f"out={tmp_path / 'out'}")
    assert not (tmp_path / "out").exists()


def test_out_may_not_be_among_photos_or_other_files(refused, tiny, photos, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    assert "not empty" in refused("train", *tiny, f"out={tmp_path}")
    assert "inside the photo folder" in refused("train", *tiny, f"out={photos / 'run'}")


def test_a_season(plantnet, refused, tiny, photos, tmp_path):
    """Leave a farm out, add photos and go on from the old weights, then fit for deployment."""
    root = shutil.copytree(photos, tmp_path / "photos")
    table = tmp_path / "labels.csv"

    def write_table():
        rows = [f"{p.stem};{p.parent.name};farm {int(p.stem[2:]) % 4}" for p in root.glob("*/*")]
        table.write_text("\n".join(["photo;disease;group", *rows]))

    write_table()
    job = ["train", *tiny, f"data.root={root}", f"data.labels={table}"]
    first, second, final = (tmp_path / name for name in ("first", "second", "final"))
    assert "farm 2" in plantnet(*job, "data.split=groups", "fold=2", f"out={first}").out
    assert list(metrics(first)["test"]["per_group"]) == ["farm 2"]

    leaf(40, 1).save(root / "rust/1-40.jpg")
    write_table()
    assert "data.splits_from=" in refused(
        *job, "data.split=groups", f"init_from={first}", f"out={second}"
    )
    plantnet(*job, f"data.splits_from={first}", f"init_from={first}", f"out={second}")
    assert metrics(second)["test_digest"] == metrics(first)["test_digest"]
    assert metrics(second)["photos"]["train"] == metrics(first)["photos"]["train"] + 1

    assert "no test score" in plantnet(*job, "data.final=true", f"out={final}").out
    assert metrics(final)["test"] is None and not (final / "predictions.csv").exists()
    assert "final fit" in refused("evaluate", f"run={final}")


def test_the_dual_stream_report_shows_attention(trained_dual):
    page = (trained_dual / "report.html").read_text("utf-8")
    assert page.partition("<h2>Attention</h2>")[2].count("<img") == 3
