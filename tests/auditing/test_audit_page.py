import json
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from plantnet.csvfile import read_csv
from plantnet.data.datasets import Folder
from tests.helpers import AWKWARD, snapshot
from tests.photos.scenes import edited, save_all, scene

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not BROWSER, reason="needs Chromium on the PATH")


def settle_conflicts(address, table):
    """On a phone: one label for the first set, and the second set dropped."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.goto(address)
        page.get_by_role("link", name="One picture under several labels").click()
        first, second = page.locator(".review-sets").first.locator(".review-set").all()
        first.locator("[data-action=spread]").first.click()
        for drop in second.locator("[data-action=drop]").all():
            drop.click()
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        with page.expect_download() as download:
            page.click("#download")
        download.value.save_as(table)


def test_conflicts_settled_in_the_page_are_gone_from_the_next_audit_and_run(plantnet, tmp_path):
    photos = {f"{number}": scene(number) for number in range(9)}
    photos |= {"same": scene(0), "crop": edited(scene(1), np.random.default_rng(0))}
    root = save_all(tmp_path / "Cañas (v2)", photos)
    rows = [f"{n},{AWKWARD[n % 3]},plot {n // 3},{'train' if n < 6 else 'test'}" for n in range(9)]
    rows += [f"{name},{AWKWARD[2]},plot 0,train" for name in ("same", "crop")]
    given, table = tmp_path / "given.csv", tmp_path / "labels.csv"
    given.write_text("\n".join(["file,label,plot,split", *rows]))
    before = snapshot(root)

    def audit(*options):
        return json.loads(
            plantnet("audit", root, "--json", "--out", tmp_path / "out", *options).out
        )

    assert len(audit("--labels", given, "--column", "group=plot")["label_conflicts"]) == 2
    settle_conflicts((tmp_path / "out/audit.html").as_uri(), table)
    saved = read_csv(table).set_index("path")
    assert saved.loc["8.jpg"].to_dict() == {"label": AWKWARD[2], "group": "plot 2", "split": "test"}
    assert saved.loc["same.jpg", "label"] == AWKWARD[0]

    again = audit("--labels", table)
    assert again["label_conflicts"] == again["differing_labels"] == again["copy_groups"] == []
    assert [file["path"] for file in again["left_out"]] == ["1.jpg", "crop.jpg"]
    usable, left_out = Folder(root=root, labels=table, size=32).catalog().usable()
    assert (len(usable), sorted(left_out)) == (9, ["1.jpg", "crop.jpg"])
    assert snapshot(root) == before
