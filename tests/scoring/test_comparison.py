import pandas as pd
import pytest

from plantnet.csvfile import write_csv
from plantnet.files import write_json
from plantnet.reports.tables import NAMES, Table
from plantnet.runs.folder import RunFolder
from plantnet.runs.sweep import SweepJob
from plantnet.scoring.comparison import Block

BASE = [0.80, 0.90, 0.85, 0.70, 0.75]
NOISE = [0.002, -0.001, 0.0, 0.001, -0.002]


@pytest.fixture
def job(tmp_path):
    def make(method, fold, f1, seed=0, curve=(0.5, 0.8), photos="same"):
        run = RunFolder(tmp_path / f"{method}-{fold}-{seed}")
        test = dict.fromkeys(NAMES, f1) | {"intervals": dict.fromkeys(NAMES, (0, 1))}
        test |= {"specificity": 1, "photos": 10, "calibration_error": 0, "confusion": []}
        test |= {"per_class": {}, "per_group": {}}
        counts = {"photos": {"train": 80, "val": 10, "test": 10}, "parameters": 1, "versions": {}}
        rest = {"format": 1, "test_digest": f"{photos}{fold}", "data": "", "split": "folds"}
        write_json(run.metrics, {"test": test, "val": test, "classes": [], **counts, **rest})
        write_csv(run.history, pd.DataFrame({"val_f1": curve, "mean_lr": 0.1}))
        return SweepJob({"fold": fold}, {}, [], run=run, method=method)

    return make


def test_pairing_finds_a_small_steady_lead_and_not_noise(job):
    jobs = [job("plain", k, BASE[k]) for k in range(5)]
    jobs += [job("same", k, BASE[k] + 3 * NOISE[k]) for k in range(5)]
    assert Block("set", jobs).verdict.startswith("No difference detected")
    jobs += [job("better", k, BASE[k] + 0.03 - NOISE[k]) for k in range(5)]
    assert "better beats" in Block("set", jobs).verdict
    assert Block("set", jobs).verdict.endswith("No other difference detected.")


def test_seeds_are_averaged_within_a_fold_first(job):
    jobs = [job("a", 0, 0.6), job("a", 0, 0.8, seed=1), job("a", 1, 0.9)]
    summary = Block("set", jobs).summary.iloc[0]
    assert (summary["folds"], summary["f1"]) == (2, pytest.approx(0.8))


def test_runs_tested_on_other_photos_are_not_paired(job):
    jobs = [job(method, k, BASE[k], photos=method) for method in "ab" for k in range(5)]
    assert Block("set", jobs).verdict.startswith("No test is possible")


def test_convergence_is_counted_to_a_score_that_all_reach(job):
    jobs = [job("fast", 0, 0.9, curve=(0.7, 0.9, 0.95)), job("slow", 0, 0.8, curve=(0.5, 0.6, 0.8))]
    assert list(Block("set", jobs).summary["epochs_to_common"]) == [2, 3]


def test_names_stay_text_in_latex_and_markdown():
    table = Table(["name"], [["<b>x"], ["-ve"], ["=1+1"], [r"[a_b|\input{c}] 5%"]])
    assert "\\textless{}b\\textgreater{}x \\\\\n{-}ve \\\\\n=1+1 \\\\\n" in table.latex()
    assert r"{[}a\_b\textbar{}\textbackslash{}input\{c\}{]} 5\%" in table.latex()
    assert r"| \<b\>x |" in table.markdown() and r"a\_b\|" in table.markdown()
