import json
import shutil
import signal

import pandas as pd
import pytest

from plantnet.csvfile import read_csv
from plantnet.training import run
from tests.helpers import finish, metrics, snapshot, start, wait_for, write_photos

GRID = ["-m", "experiment=lr_policy", "scheduler=step,proposed", "fold=0,1"]


def table(sweep):
    return read_csv(sweep / "table.csv").filter(regex="^(?!train_s)")


def finished(sweep):
    return sorted(file.parent for file in sweep.glob("*/metrics.json"))


@pytest.fixture(scope="module")
def sweep(plantnet, tiny, tmp_path_factory):
    out = tmp_path_factory.mktemp("sweep") / "Cañas, 2024 (v2)"
    plantnet("train", *GRID, *tiny, f"out={out}")
    return out


def test_a_sweep_ends_with_its_report(plantnet, sweep):
    summary = table(sweep).set_index("method")
    assert list(summary.index) == ["step", "proposed"]
    steps = [metrics(job)["test"]["f1"] for job in finished(sweep) if "-step-" in job.name]
    assert float(summary.loc["step", "f1"]) == pytest.approx(sum(steps) / 2)
    assert "difference" in plantnet("report", sweep).out
    assert all(
        "proposed" in (sweep / n).read_text("utf-8")
        for n in ("report.html", "table.md", "table.tex")
    )


def test_a_longer_list_adds_only_the_new_jobs(plantnet, tiny, sweep, photos, tmp_path):
    grown = shutil.copytree(sweep, tmp_path / "sweep")
    before = [snapshot(job) for job in finished(grown)]
    moved = shutil.copytree(photos, tmp_path / "photos")
    more = ["fold=2,1,0", f"data.root={moved}", f"out={grown}"]
    assert "2 of 6 jobs" in plantnet("train", *GRID, *tiny, *more).err
    assert all(file.read_bytes() == data for job in before for file, data in job.items())
    assert list(table(grown)["folds"]) == ["3", "3"]


def test_other_photos_or_settings_are_never_averaged_in(plantnet, tiny, sweep, tmp_path):
    grown = shutil.copytree(sweep, tmp_path / "sweep")
    job = ["train", *GRID, *tiny, "scheduler=step", "fold=0", f"out={grown}"]
    plantnet(*job, "fit.label_smoothing=0.2")
    plantnet(*job, f"data.root={write_photos(tmp_path / 'other', first=50)}")
    summary = table(grown)
    assert list(summary["folds"]) == ["2", "2", "1", "1"] and summary["data"].nunique() == 2
    assert summary["method"][2] == "step, fit.label_smoothing=0.2"


def test_an_edited_table_is_refused_before_any_training(refused, tiny, sweep, tmp_path):
    grown = shutil.copytree(sweep, tmp_path / "sweep")
    (grown / "table.csv").write_text("my notes")
    assert "table.csv" in refused("train", *GRID, *tiny, "fold=2", f"out={grown}")
    assert not list(grown.glob("*fold2*"))


def test_failing_jobs_are_listed_and_stop_no_other(plantnet, tiny, tmp_path, monkeypatch):
    train = run.train
    monkeypatch.setattr(
        run, "train", lambda job, *a, **k: exit(3) if job.data.fold == 0 else train(job, *a, **k)
    )
    grid = ["-m", *tiny, "fold=0,1,9", "scheduler.base_lr=1e30,0.001"]
    printed = plantnet("train", *grid, f"out={tmp_path}", code=1)
    assert len(finished(tmp_path)) == 1 and "5 of 6 jobs failed" in printed.err
    for text in (printed.out, (tmp_path / "report.html").read_text("utf-8")):
        assert [text.count(why) for why in ("SystemExit", "finite", "out of range")] == [2, 1, 2]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_sweep_stops_whole_and_resumes_to_the_same_table(
    plantnet, tiny, sweep, tmp_path, stop
):
    process = start(*GRID, *tiny, f"out={tmp_path}")
    wait_for(lambda: len(list(tmp_path.glob("*/history.csv"))) >= 2, process)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode != 0 and len(finished(tmp_path)) <= 2
    assert "not finished" in plantnet("report", tmp_path).out
    plantnet("train", *GRID, *tiny, f"out={tmp_path}")
    pd.testing.assert_frame_equal(table(tmp_path), table(sweep))


def test_two_jobs_on_two_processes_each_give_two_whole_results(tiny, sweep, tmp_path):
    launcher = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "trainer.devices=2"]
    _, said = finish(start(*GRID, *tiny, "scheduler=step", *launcher, f"out={tmp_path}"))
    assert len(finished(tmp_path)) == 2 and "distributed" not in said
    for job in finished(tmp_path):
        assert len(read_csv(job / "predictions.csv")) == 9
        together, alone = (
            pd.read_csv(folder / "history.csv") for folder in (job, sweep / job.name)
        )
        pd.testing.assert_frame_equal(
            together[["lr", "val_loss"]], alone[["lr", "val_loss"]], atol=0.02
        )


def test_predicting_with_a_sweep_averages_one_methods_folds(plantnet, refused, sweep, photos):
    photo = photos / "rust/1-0.jpg"
    assert "--method step, proposed" in refused("predict", sweep, photo)

    def rust(*source):
        return json.loads(plantnet("predict", *source, photo, "--json").out)[0]["probabilities"][
            "rust"
        ]

    folds = [rust(job) for job in finished(sweep) if "-step-" in job.name]
    assert rust("--method", "step", sweep) == pytest.approx(sum(folds) / 2, abs=1e-5)
