import shutil
from pathlib import Path

import pytest

from plantnet.csvfile import read_csv
from plantnet.reports import sweep_report
from plantnet.reports.card import model_card
from plantnet.runs.folder import RunFolder
from tests.helpers import snapshot
from tests.made_up_runs import predictions, write_run

FORMAT_1 = Path(__file__).parents[1] / "runs/format1"


@pytest.fixture
def undrawn(monkeypatch):
    """Drawing takes most of a report's time."""
    monkeypatch.setattr(sweep_report, "render", lambda plots, _: {p.name: "" for p in plots})


def test_separate_runs_are_paired_on_the_photos_that_they_share(plantnet, tmp_path):
    before = predictions(range(300), wrong=range(100, 140))
    after = predictions(range(100, 400), wrong=range(100, 120)).assign(path=lambda t: "x" + t.path)
    after.loc[199, "label"] = "rust"
    runs = [write_run(tmp_path / n / "run", t).path for n, t in (("old", before), ("new", after))]
    printed = plantnet("report", *runs, "--out", tmp_path / "out").out
    assert "new/run beats old/run" in printed and "label differs between runs: 1" in printed
    pair = read_csv(tmp_path / "out/pairs.csv").iloc[0]
    assert pair["photos"] == "199"
    assert float(pair["f1_difference"]) == pytest.approx(0.1, abs=0.002)
    figures = {file.name for file in (tmp_path / "out/figures").iterdir()}
    assert {"f1.pdf", "learning-rate-panels.png", "confusion-2-new-run.pdf"} <= figures


def test_runs_that_share_no_photo_are_told_to_pin_the_split(plantnet, undrawn, tmp_path):
    runs = [write_run(tmp_path / str(n), predictions(range(n, n + 50), [])).path for n in (0, 50)]
    assert "data.splits_from=" in plantnet("report", *runs, "--out", tmp_path / "out").out


def test_an_edited_table_is_not_overwritten(plantnet, refused, undrawn, tmp_path):
    sweep = shutil.copytree(FORMAT_1, tmp_path / "sweep")
    plantnet("report", sweep)
    plantnet("report", sweep)
    with (sweep / "table.csv").open("a") as table:
        table.write("my note\n")
    before = snapshot(sweep)
    assert "table.csv" in refused("report", sweep)
    plantnet("report", sweep, "--out", tmp_path / "elsewhere")
    assert snapshot(sweep) == before and (tmp_path / "elsewhere/table.csv").exists()


def test_a_comparison_replaces_no_other_report(refused, trained, tmp_path):
    other = write_run(tmp_path / "other", predictions(range(50), [])).path
    assert "report.html" in refused("report", trained, other, "--out", trained)


def test_an_ensemble_has_a_card_of_its_folds(tmp_path):
    job = next(FORMAT_1.glob("*/metrics.json")).parent
    card = model_card([RunFolder(shutil.copytree(job, tmp_path / name)) for name in "ab"])
    assert "2 of its 2 models are no better than chance" in card.splitlines()[2]
    assert "| Accuracy | 0.250 (" in card and "- Nadeau and Bengio 2003. " in card
    assert "No published weights" in card
