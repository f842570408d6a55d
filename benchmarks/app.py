"""The phone app in Chromium: its size, agreement with predict, time for a photo, and memory."""

import argparse
import shutil
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif
import psutil
from PIL import ExifTags, Image
from playwright.sync_api import Page, expect, sync_playwright
from timing import timed

from plantnet import Predictor
from plantnet.files import data_dir
from plantnet.photos.decode import open_upright
from plantnet.runs.folder import RunFolder
from plantnet.runs.tables import read_predictions

SAVED = "import('./saving/database.js').then((database) => database.readPhotos())"
# By EXIF orientation, what a camera would have stored for a photo that shows upright.
STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}
WATCH_TASKS = """window.longest = 0;
new PerformanceObserver((tasks) => tasks.getEntries().forEach(({ duration }) => {
    window.longest = Math.max(window.longest, duration);
})).observe({ type: "longtask" });"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def opened(app: Path, profile: Path) -> Iterator[Page]:
    handler = partial(QuietHandler, directory=str(app))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch_persistent_context(
            profile,
            executable_path=shutil.which("chromium"),
            viewport={"width": 390, "height": 844},
        )
        page = browser.pages[0]
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        expect(page.locator("#readiness")).to_have_text("Works offline", timeout=120_000)
        yield page
        browser.close()
        server.shutdown()


def browser_processes() -> list[psutil.Process]:
    return [p for p in psutil.Process().children(recursive=True) if "chrom" in p.name()]


def answer(page: Page, files: list[Path]) -> tuple[float, float, list[float]]:
    """Seconds and the browser's CPU seconds for each photo, and its private MB as it went."""

    def cpu() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in browser_processes())

    page.evaluate("document.getElementById('spoken').replaceChildren()")
    started, cpu_before, memory = time.perf_counter(), cpu(), []
    page.set_input_files("#files", files)
    while not page.inner_text("#spoken"):
        if len(files) > 1:
            memory.append(sum(p.memory_full_info().uss for p in browser_processes()) / 1e6)
        time.sleep(1 if len(files) > 1 else 0.02)
    seconds = time.perf_counter() - started
    page.keyboard.press("Escape")
    return seconds / len(files), (cpu() - cpu_before) / len(files), memory


def agreement(page: Page, predictor: Predictor, files: list[Path], what: str) -> None:
    saved = sorted(page.evaluate(SAVED), key=lambda photo: photo["added"])[-len(files) :]
    results: list[Any] = list(predictor.predict_all(files))
    labels = reasons = 0
    for photo, result in zip(saved, results, strict=True):
        labels += photo["answer"]["likeliest"][0]["name"] == result.label
        reasons += photo["answer"]["reason"] == result.reason
    print(f"Of {len(files)} {what}, {labels} labels and {reasons} flags agree with predict.")


def as_from_a_phone(photo: Path, orientation: int, out: Path) -> Path:
    """Enlarged to 12 megapixels, with a sensor's grain so that the file has a real one's size."""
    picture = open_upright(photo, 4032).resize((3024, 4032), Image.Resampling.BILINEAR)
    grain = np.random.default_rng(orientation).integers(-9, 10, (4032, 3024, 1), dtype=np.int16)
    picture = Image.fromarray((picture + grain).clip(0, 255).astype(np.uint8))
    if orientation in STORED:
        picture = picture.transpose(STORED[orientation])
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    picture.save(out, exif=exif, quality=92)
    return out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a run on sugarcane")
    parser.add_argument("--photos", type=Path, default=data_dir() / "sugarcane")
    parser.add_argument("--batch", type=int, default=200, help="12-megapixel photos in one go")
    parser.add_argument("--heic", action="store_true", help="also time a 12-megapixel HEIC")
    arguments = parser.parse_args()
    predictor = Predictor(arguments.run)
    test = [arguments.photos / path for path in read_predictions(RunFolder(arguments.run))["path"]]

    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        print(timed("-m", "plantnet", "export", arguments.run, "--app", work / "app").output)
        chosen = enumerate(test[:: len(test) // 8][:8], 1)
        large = [as_from_a_phone(photo, n, work / f"{n}.jpg") for n, photo in chosen]
        with opened(work / "app", work / "profile") as page:
            answer(page, test)
            agreement(page, predictor, test, "test photos at their own size")

            seconds, cpu, _ = zip(*(answer(page, [photo]) for photo in large), strict=True)
            agreement(page, predictor, large, "12-megapixel photos, one in each orientation")
            megabytes = statistics.fmean(photo.stat().st_size for photo in large) / 1e6
            print(
                f"One 12-megapixel JPEG of {megabytes:.1f} MB: {statistics.median(seconds):.2f} s, "
                f"and {statistics.median(cpu):.2f} CPU s in all of the browser's processes."
            )

            page.evaluate(WATCH_TASKS)
            each, cpu_each, memory = answer(page, (large * arguments.batch)[: arguments.batch])
            peaks = ", ".join(f"{part.max():.0f}" for part in np.array_split(memory, 4))
            print(
                f"{arguments.batch} in one go: {each:.2f} s and {cpu_each:.2f} CPU s each. "
                f"Peak memory in each quarter: {peaks} MB. "
                f"Longest task over 50 ms on the page's thread: {page.evaluate('longest')} ms."
            )
            if arguments.heic:
                heic = work / "photo.heic"
                picture = pillow_heif.from_pillow(open_upright(large[0], 4032))
                picture.save(heic, quality=40, enc_params={"preset": "ultrafast"})
                each, cpu_each, _ = answer(page, [heic])
                print(f"One 12-megapixel HEIC: {each:.2f} s, and {cpu_each:.2f} CPU s.")


if __name__ == "__main__":
    main()
