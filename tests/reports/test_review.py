import base64
import io
import shutil

import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from plantnet.photos.labels import read_labels
from plantnet.reports.review import ReviewPhoto, ReviewSection, write_review
from tests.helpers import leaf

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not BROWSER, reason="needs Chromium on the PATH")

CLASSES = ["rust", "<b>x</script>", "=1+1"]
LABELS = {"a.jpg": "", 'ñ, "b".jpg': "", "c.jpg": "", "d.jpg": "rust", "e.jpg": "=1+1"}
NOT_SHOWN = {"f.jpg": "rust"}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    exif = Image.Exif()
    exif[0x010F] = "a camera"
    leaf(200, 2).resize((300, 200)).save(folder / "photo.jpg", exif=exif)
    photos = [ReviewPhoto(path, folder / "photo.jpg", guess="=1+1") for path in LABELS]
    sections = [
        ReviewSection("To label", "", [[photo] for photo in photos[:3]]),
        ReviewSection("Conflicts", "", [photos[3:]]),
    ]
    table = pd.DataFrame((LABELS | NOT_SHOWN).items(), columns=["path", "label"])
    write_review(folder / "review.html", "Review", table, CLASSES, sections)
    return (folder / "review.html").as_uri()


def downloaded_labels(page):
    with page.expect_download() as download:
        page.click("#download")
    table, unmatched = read_labels(download.value.path(), [*LABELS, *NOT_SHOWN], {})
    assert unmatched == []
    return list(table["label"])


def test_labels_typed_on_a_keyboard_survive_a_reload_and_reach_the_table(browser, address):
    page = browser.new_page()
    page.goto(address)
    page.click("#start")
    page.keyboard.press("2")
    page.keyboard.press("Enter")  # takes the guess
    page.keyboard.type("mildew\n")
    page.keyboard.press("Delete")
    page.reload()
    expect(page.locator("#progress")).to_have_text("4 of 5 photos done")
    assert downloaded_labels(page) == ["<b>x</script>", "=1+1", "mildew", "", "=1+1", "rust"]


def test_a_phone_settles_a_set_by_touch_and_sees_whole_photos_without_exif(browser, address):
    page = browser.new_page(viewport={"width": 390, "height": 800}, has_touch=True)
    page.goto(address)
    page.locator("[data-action=spread]").first.tap()
    page.locator(".open").first.tap()
    content = base64.b64decode(page.get_attribute("#large", "src").partition(",")[2])
    assert Image.open(io.BytesIO(content)).size == (300, 200)
    assert b"a camera" not in content
    page.locator("#choices button", has_text="rust").tap()
    page.tap("#close")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert downloaded_labels(page) == ["rust", "", "", "rust", "rust", "rust"]
