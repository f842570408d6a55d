"""Draws docs/overview.jpg: the report and the phone app of a run on the demo's synthetic leaves.

Run `python -m docs.draw_overview` in the source folder. It needs Chromium and npm on the PATH.
"""

import io
import shutil
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw
from playwright.sync_api import Browser, Page, sync_playwright

from plantnet import cli
from plantnet.photos.demo import draw_leaf
from tests.app.screen import Screen, hosting

HEIGHT = 760
GAP = 24
PLOT = ["rust"] * 9 + ["healthy"] * 12 + ["spot"] * 3


def run(*arguments: object) -> None:
    if code := cli.main([str(argument) for argument in arguments]):
        raise SystemExit(code)


def new_page(browser: Browser, width: int) -> Page:
    return browser.new_page(viewport={"width": width, "height": HEIGHT})


def picture_of(page: Page) -> Image.Image:
    return Image.open(io.BytesIO(page.screenshot()))


def report_picture(browser: Browser, folder: Path) -> Image.Image:
    page = new_page(browser, 760)
    page.goto((folder / "report.html").as_uri())
    return picture_of(page)


def app_pictures(browser: Browser, app: Path) -> list[Image.Image]:
    """A plot's result, and one photo's answer. The seeds are past those that it trained on."""
    photos = [app.parent / f"leaf-{number}.png" for number in range(len(PLOT))]
    for seed, (photo, label) in enumerate(zip(photos, PLOT, strict=True), 1000):
        Image.fromarray(draw_leaf(f"synthetic {label}", seed)).save(photo)
    with hosting(app) as address:
        screen = Screen(new_page(browser, 390)).open(address)
        screen.add(photos)
        screen.page.evaluate("document.activeElement.blur()")
        plot = picture_of(screen.page)
        screen.rows.first.click()
        screen.page.wait_for_function("[...document.images].every((image) => image.complete)")
        return [plot, picture_of(screen.page)]


def side_by_side(pictures: list[Image.Image]) -> Image.Image:
    width = sum(picture.width + GAP for picture in pictures) + GAP
    sheet = Image.new("RGB", (width, pictures[0].height + 2 * GAP), "#dde5df")
    left = GAP
    for picture in pictures:
        corners = Image.new("L", picture.size)
        ImageDraw.Draw(corners).rounded_rectangle((0, 0, *picture.size), GAP // 2, 255)
        sheet.paste(picture, (left, GAP), corners)
        left += picture.width + GAP
    return sheet


def main(work: Path) -> None:
    run("train", "data=demo", f"out={work / 'demo'}")
    run("export", work / "demo", "--app", work / "app")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        pictures = [report_picture(browser, work / "demo"), *app_pictures(browser, work / "app")]
    side_by_side(pictures).save(Path(__file__).with_name("overview.jpg"), quality=72, optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
