import base64
import io
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from plantnet.reports import verdict
from plantnet.reports.card import model_card
from plantnet.reports.mistakes import FULL, Allowance, mistakes_by_cell
from plantnet.reports.plots import drawable
from plantnet.reports.run_plots import accuracy_by_share
from plantnet.runs.folder import RunFolder
from plantnet.runs.metrics import Adaptation, Change, EvaluationMetrics
from tests.helpers import snapshot
from tests.made_up_runs import predictions, run_metrics

FORMAT_1 = next(Path(__file__).parents[1].glob("runs/format1/*/metrics.json")).parent
BROWSER = shutil.which("chromium")


def opened(picture):
    return Image.open(io.BytesIO(base64.b64decode(picture.uri.partition(",")[2])))


@pytest.fixture(scope="module")
def old_run(plantnet, tmp_path_factory):
    """A run of format 1, which names one class for every photo, with its report made anew."""
    run = shutil.copytree(FORMAT_1, tmp_path_factory.mktemp("old") / "run")
    return run, plantnet("report", run).out


def test_mistakes_are_upright_in_their_own_shape_and_carry_no_exif(tmp_path):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x013B: "a name"})
    Image.new("RGB", (900, 300)).save(tmp_path / "photo.jpg", exif=exif)
    table = predictions(range(4), wrong=[0, 2]).assign(file=[tmp_path / "photo.jpg", *[None] * 3])
    (cell,) = mistakes_by_cell(table, FULL)
    assert (cell.label, cell.predicted, cell.count, len(cell.pictures)) == ("rust", "spot", 2, 1)
    assert opened(cell.pictures[0]).size == (300, 900) and not opened(cell.pictures[0]).getexif()


def test_every_cell_shows_a_photo_before_any_shows_two_within_the_allowance():
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8))
    table = predictions(range(40), wrong=[*range(0, 40, 2), 39])
    table["file"] = pd.Series([noise] * 40, dtype=object)
    cells = mistakes_by_cell(table, Allowance(photos=4, pixels=4 * 64**2))
    assert [(cell.count, len(cell.pictures)) for cell in cells] == [(20, 3), (1, 1)]
    room = 2 * len(cells[0].pictures[0].uri)
    cells = mistakes_by_cell(table, Allowance(photos=4, pixels=4 * 64**2, characters=room))
    assert [len(cell.pictures) for cell in cells] == [1, 1]


def test_accuracy_against_the_share_answered():
    table = predictions(range(4), wrong=[2]).assign(confidence=[0.9, 0.8, 0.8, 0.6])
    assert accuracy_by_share(table).to_dict() == pytest.approx({0.25: 1, 0.75: 2 / 3, 1: 0.75})


def test_the_sentences_follow_from_the_figures():
    table = predictions(range(200), wrong=range(0, 40, 2)).assign(uncertain=np.arange(200) < 20)
    assert verdict.findings(run_metrics(table, classes=["rust", "spot", "smut"])) == [
        "The model is right on 90% of 200 test photos (95% interval 84% to 94%).",
        "It answers 90% of the photos, and is right on 94% of those. "
        "It flags the rest as uncertain.",
        "Most often it takes “rust” for “spot” (20 of 100).",
        "Not tested, as there is no photo of them here: smut.",
    ]


@pytest.mark.parametrize(
    ("photos", "errors", "learned", "advice"),
    [
        (200, 2, 1.0, "another field"),
        (10, 0, 1.0, "Too few photos"),
        (200, 60, 1.0, "the audit"),
        (200, 60, 0.6, "trainer.max_epochs=9"),
        (200, 100, 0.5, "scheduler.base_lr=0.001"),
        (12, 2, 1.0, "Add photos"),
    ],
)
def test_the_next_step_follows_from_the_figures(photos, errors, learned, advice):
    metrics = replace(run_metrics(predictions(range(photos), range(errors))), data="sugarcane")
    history = pd.DataFrame({"train_accuracy": [learned] * 3, "train_loss": 0.7, "lr": 0.01})
    assert advice in verdict.next_step(Path("run"), metrics, None, history).advice


def test_a_weak_score_on_own_photos_points_to_the_field_recipe_once():
    metrics = run_metrics(predictions(range(200), range(60)))
    for is_field in (False, True):
        step = verdict.next_step(Path("run"), metrics, {"fit": {"discriminant": is_field}}, None)
        assert ("experiment=field" in step.advice) != is_field


def test_an_evaluation_in_another_setting_says_so_and_points_to_adapting():
    own = run_metrics(predictions(range(200), wrong=[]))
    fields = {"data": "folder", "classes": own.classes, "test": own.test, "run": "my run"}
    home = EvaluationMetrics(**fields, training_copies_left_out=0)
    away = replace(home, another_setting=True)
    assert not verdict.warnings(home) and "another setting" in verdict.warnings(away)[0]
    assert "my run" not in "".join(verdict.warnings(away, with_command=False))
    assert "suggest 'my run'" in verdict.next_step(Path("out"), away, None, None).command


def test_a_name_that_the_font_lacks_becomes_its_number():
    assert drawable(["Cañas $1$", "锈病"], "class", 24) == ["Cañas $1$", "class 2"]


def test_a_run_has_its_figures_and_a_card_that_names_no_path(trained, awkward_photos):
    plots = ("accuracy", "answered", "confusion", "learning-rate", "loss", "reliability")
    assert {file.name for file in (trained / "figures").iterdir()} == {
        f"{plot}.{kind}" for plot in plots for kind in ("pdf", "png")
    }
    assert b"/Type3" not in (trained / "figures/loss.pdf").read_bytes()
    card = (trained / "model_card.md").read_text("utf-8")
    assert card == model_card([RunFolder(trained)])
    expected = (awkward_photos.name, "apache-2.0", "Sandler et al. 2018. ", "width and height")
    assert all(text in card for text in (*expected, "3 epochs", "5 stratified folds"))
    assert str(awkward_photos.parent) not in card and "<b>" not in card


def test_an_adapted_runs_card_tells_of_adapting_and_not_of_a_final_fit(trained):
    change = Change(photos=9, before=(0.5, 0, 1), after=(0.9, 0, 1), difference=(0.4, 0.1, 0.7))
    lists = {"added_classes": [], "unlabelled_classes": []}
    record = Adaptation(run="old", labelled=9, farm=change, home=change, **lists)
    run = RunFolder(trained)
    card = model_card([run], replace(run.read_metrics(), test=None, adaptation=record))
    assert "adapted with 9 labelled photos" in card and "+0.400 (+0.100 to +0.700)" in card
    assert "final fit" not in card and "epochs" not in card


def test_a_model_without_its_run_still_has_a_card(trained, tmp_path):
    shutil.copy(trained / "model.json", tmp_path)
    card = model_card([RunFolder(tmp_path)])
    assert "## Classes" in card and "scores are unknown" in card and "apache-2.0" in card


def test_a_run_at_chance_says_so_first(old_run):
    run, printed = old_run
    page = (run / "report.html").read_text("utf-8")
    card = (run / "model_card.md").read_text("utf-8")
    first = (printed.splitlines()[0], re.search("<p.*", page)[0], card.splitlines()[2])
    assert all("no better than chance" in text for text in first)


def test_an_old_report_is_kept_and_the_new_one_is_not_written_twice(plantnet, old_run):
    run, _ = old_run
    (earlier,) = (run / "earlier").iterdir()
    assert earlier.read_bytes() == (FORMAT_1 / "report.html").read_bytes()
    before = snapshot(run)
    plantnet("report", run)
    assert snapshot(run) == before


def test_a_report_is_never_written_among_the_photos(refused, trained, awkward_photos):
    assert "inside the photo folder" in refused("report", trained, "--out", awkward_photos / "x")


@pytest.mark.skipif(not BROWSER, reason="needs Chromium")
def test_on_a_phone_the_page_fits_and_a_mistake_can_be_enlarged(old_run):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.goto((old_run[0] / "report.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        f1 = page.get_by_role("columnheader", name="F1").bounding_box()
        assert f1["x"] + f1["width"] < 390
        assert page.locator("svg text", has_text="Epoch").first.bounding_box()["height"] > 10
        page.locator(".confusion a").first.click()
        photo = page.locator(":target img")
        photo.click()
        assert photo.bounding_box()["height"] == 800
