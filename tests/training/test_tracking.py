"""The real W&B client, against a server of our own on loopback."""

import json
import os
import shlex
import subprocess
import sys
from types import SimpleNamespace

import pandas as pd
import pytest
import wandb

from plantnet.training import tracking
from plantnet.training.callbacks import SaveEpoch
from plantnet.training.tracking import WandbTracker
from tests.helpers import metrics
from tests.wandb_server import WandbServer

HISTORY = "wandb-history.jsonl"


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tracking, "_silent_until", {})
    with WandbServer() as server:
        monkeypatch.setenv("WANDB_BASE_URL", server.url)
        monkeypatch.setenv("WANDB_API_KEY", "0" * 40)
        monkeypatch.setenv("WANDB_CONFIG_DIR", str(tmp_path / "config"))
        wandb.teardown()  # the client reads its settings once
        yield server
        server.status = 200
        wandb.teardown()
        server.shutdown()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(tracking, "START_S", 0.3)


def log(folder, epochs=(1, 2), run_id="abc", **options):
    tracker = WandbTracker(**options)
    with tracker.run(folder, run_id, "method", {"fold": 0}):
        for epoch in epochs:
            tracker.log_epoch({"epoch": epoch, "val_f1": epoch / 10})


def epochs(server, run_id="abc"):
    return [row["epoch"] for row in server.streamed(run_id, HISTORY) if "val/f1" in row]


def wandb_command(*arguments):
    subprocess.run([sys.executable, "-m", "wandb", *arguments], check=True, timeout=120)


def paste_sync(said):
    """Runs the last command that was printed, and returns the run's id."""
    arguments = shlex.split(said.rpartition(": wandb sync")[2].splitlines()[0])
    wandb_command("sync", *arguments)
    return arguments[1]


def test_the_server_gets_config_curves_and_scores_but_photos_only_if_asked(
    plantnet, tiny, server, tmp_path
):
    out = tmp_path / "run"
    assert "wandb sync" not in plantnet("train", *tiny, "logger=wandb", f"out={out}").err
    ((run_id, run),) = server.runs.items()
    assert run["displayName"] == "run" and run["groupName"]
    assert json.loads(run["config"])["fold"]["value"] == 0
    curve = [row["val/f1"] for row in server.streamed(run_id, HISTORY) if "val/f1" in row]
    assert curve == pytest.approx(list(pd.read_csv(out / "history.csv")["val_f1"]))
    assert json.loads(server.files["wandb-summary.json"])["test/f1"] == metrics(out)["test"]["f1"]
    (table,) = (json.loads(body) for name, body in server.files.items() if "confusion" in name)
    assert sum(count for *_, count in table["data"]) == len(pd.read_csv(out / "predictions.csv"))

    def sent_a_photo():
        return any(mark in body for _, body in server.requests for mark in (b"\x89PNG", b"JFIF"))

    assert not sent_a_photo()
    plantnet("train", *tiny, "logger=wandb", "logger.photos=true", f"out={tmp_path / 'photos'}")
    assert sent_a_photo()


def test_a_sweep_logs_a_run_for_each_job_and_one_for_the_table(
    plantnet, tiny, server, tmp_path, monkeypatch
):
    command = ["train", "-m", *tiny, "logger=wandb", "fold=0,1", f"out={tmp_path / 'sweep'}"]
    save = SaveEpoch.on_train_epoch_end

    def fail_in_fold_0(self, *arguments):
        save(self, *arguments)
        assert "fold0" not in self.run.path.name

    with monkeypatch.context() as patch:
        patch.setattr(SaveEpoch, "on_train_epoch_end", fail_in_fold_0)
        plantnet(*command, code=1)
    plantnet(*command)
    broken, whole, report = server.runs
    assert epochs(server, broken) == epochs(server, whole) == [0, 1]
    assert server.runs[broken]["groupName"] == server.runs[whole]["groupName"] != ""
    assert "table" in server.streamed(report, HISTORY)[-1]


@pytest.mark.parametrize("mode", ["offline", "disabled"])
@pytest.mark.parametrize("chosen_by", ["command", "environment"])
def test_the_clients_own_mode_makes_no_contact(server, tmp_path, monkeypatch, mode, chosen_by):
    if chosen_by == "command":
        wandb_command(mode)
    else:
        monkeypatch.setenv("WANDB_MODE", mode)
    log(tmp_path / "run", offline=mode == "disabled")
    wandb.teardown()
    assert server.requests == []
    assert len(list(tmp_path.glob("run/wandb/offline-run-*"))) == (mode == "offline")


@pytest.mark.parametrize("has_key", [True, False])
def test_offline_or_with_no_key_makes_no_contact(server, tmp_path, monkeypatch, capsys, has_key):
    if not has_key:
        monkeypatch.delenv("WANDB_API_KEY")
    log(tmp_path, offline=has_key)
    wandb.teardown()
    assert server.requests == [] and "wandb sync" in capsys.readouterr().err


def test_after_refusals_the_printed_command_uploads_the_whole_run(server, tmp_path, capsys):
    server.status = 401
    log(tmp_path / "Cañas (v2)", (1, 2))
    log(tmp_path / "Cañas (v2)", (3,))
    said = capsys.readouterr().err
    assert "401" in said and not server.runs
    server.status = 200
    assert paste_sync(said) == "abc" and epochs(server) == [1, 2, 3]


def test_a_deleted_run_goes_on_under_a_new_id(server, impatient, tmp_path, capsys):
    server.deleted.add("abc")
    log(tmp_path)
    assert epochs(server, paste_sync(capsys.readouterr().err)) == [1, 2]
    assert not tracking._silent_until


def test_only_the_first_job_waits_for_a_server_that_is_down(server, impatient, tmp_path, capsys):
    server.status = 503
    log(tmp_path / "first", run_id="first")
    log(tmp_path / "second", run_id="second")
    assert not any(b"second" in body for _, body in server.requests)
    assert capsys.readouterr().err.count("wandb sync") == 2


def test_a_server_lost_while_training_stops_nothing(server, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(tracking, "FINISH_S", 0.3)
    tracker = WandbTracker()
    with tracker.run(tmp_path, "abc", "method", {}):
        server.status = 503
        tracker.log_epoch({"epoch": 1, "val_f1": 0.5})
    server.status = 200
    paste_sync(capsys.readouterr().err)
    assert epochs(server) == [1]


def test_error_reports_are_off_for_the_client_alone(tmp_path, monkeypatch):
    seen = []

    def setup():
        seen.append(os.environ["WANDB_ERROR_REPORTING"])
        return SimpleNamespace(settings=SimpleNamespace(mode="disabled"))

    monkeypatch.setattr(wandb, "setup", setup)  # so the real client never runs with them on
    monkeypatch.delenv("WANDB_ERROR_REPORTING")
    log(tmp_path)
    assert seen == ["false"] and "WANDB_ERROR_REPORTING" not in os.environ
