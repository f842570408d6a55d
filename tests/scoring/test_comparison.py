import pytest

from plantnet.reports.comparison_text import conclusions, tables, warnings
from plantnet.runs.sweep import SweepJob
from plantnet.scoring.comparison import sweep_blocks
from tests.made_up_runs import predictions, write_run

ERRORS = [40, 20, 30, 60, 50]


@pytest.fixture
def job(tmp_path):
    """A fold has 200 photos, of which the first `errors` are wrong."""

    def make(method, fold, errors, seed=0, val_errors=0, first=0, identity=(), choices=(), **run):
        photos = range(first + 200 * fold, first + 200 * (fold + 1))
        test, val = (predictions(photos, photos[:count]) for count in (errors, val_errors))
        folder = write_run(tmp_path / f"{method}-{fold}-{seed}", test, val, **run)
        identity = {"fold": fold, "seed": seed, **dict(identity)}
        return SweepJob(identity, dict(choices), [], run=folder, block="folder", method=method)

    return make


def block(jobs):
    (only,) = sweep_blocks(jobs)
    return only


def test_pairing_finds_a_small_steady_lead_and_not_noise(job):
    jobs = [job("plain", k, ERRORS[k]) for k in range(5)]
    jobs += [job("same", k, ERRORS[k] + (-1) ** k * 2) for k in range(5)]
    assert conclusions(block(jobs))[1].startswith("No difference detected")
    jobs += [job("better", k, ERRORS[k] - 8 - k % 2) for k in range(5)]
    assert "better beats" in conclusions(block(jobs))[1]
    assert conclusions(block(jobs))[1].endswith("No other difference detected.")


def test_seeds_are_averaged_within_a_fold_first(job):
    jobs = [job("a", 0, 80), job("a", 0, 40, seed=1, seconds=4.0), job("a", 1, 20)]
    summary = block(jobs).summary.iloc[0]
    assert (summary["folds"], summary["f1"]) == (2, pytest.approx(0.8))
    assert tables(block(jobs))["costs"].rows[0][-1] == "2.0 (1.0 to 4.0)"


def test_a_folder_goes_by_its_own_name(job):
    assert block([job("a", 0, 0)]).title == "leaves"


def test_tied_folds_keep_an_interval(job):
    summary = block([job("a", k, 0) for k in range(3)]).summary.iloc[0]
    assert summary["f1_low"] == pytest.approx(0.025 ** (1 / 600), abs=0.001)


def test_runs_tested_on_other_photos_are_not_paired(job):
    jobs = [job("a", 0, 10), job("b", 0, 10, first=1000)]
    assert conclusions(block(jobs))[1].startswith("No test is possible")


def test_convergence_is_counted_to_a_score_that_all_reach(job):
    jobs = [job("fast", 0, 9, curve=(0.7, 0.9, 0.95)), job("slow", 0, 9, curve=(0.5, 0.6, 0.8))]
    assert list(block(jobs).summary["epochs_to_common"]) == [2, 3]
    jobs.append(job("slow", 1, 9, curve=(0.8, 0.6, 0.8)))
    assert block(jobs).summary["epochs_to_common_high"][1] == 3


def test_the_best_is_chosen_by_validation_on_the_folds_that_all_finished(job):
    jobs = [job("lucky", 0, 0, val_errors=20), job("lucky", 1, 0), job("lucky", 2, 0)]
    jobs.append(job("sound", 0, 30, val_errors=10))
    assert conclusions(block(jobs))[0].startswith("Best by validation F1 (0.950): sound.")
    assert list(block(jobs).summary["best_by_val"]) == [False, True]


def test_a_method_at_chance_says_so_first(job):
    found = block([job("good", 0, 4), job("dead", 0, 100), job("dead", 1, 4)])
    assert warnings(found) == ["No better than chance in 1 of 2 runs: dead."]
    assert tables(found)["scores"].rows[1][0].startswith("No better than chance")


def test_what_a_choice_changes_besides_itself_is_shown(job):
    plain = {"model.freeze": 5, "model.size": 160, "trainer.max_epochs": 9}
    dual = {"model.widths": [8], "model.size": 160, "trainer.max_epochs": 50}
    jobs = [
        job(model, 0, 4, identity=identity, choices={"model": model, "optimizer": optimizer})
        for model, optimizer, identity in [("vgg16", "adamw", plain), ("dual_stream", "muon", dual)]
    ]
    rows = [["optimizer", "adamw", "muon"], ["trainer.max_epochs", "9", "50"]]
    assert tables(block(jobs))["differences"].rows == rows
    assert block(jobs).summary["also_differs"][1] == "optimizer=muon; trainer.max_epochs=50"
