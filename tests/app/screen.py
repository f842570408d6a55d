"""The page as a user works it, and the two kinds of server behind it."""

import socket
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import uvicorn
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from playwright.sync_api import expect

from plantnet import Predictor
from plantnet.app.server import build_server
from plantnet.csvfile import read_csv

PHONE = {"width": 390, "height": 844}
DESKTOP = {"width": 1280, "height": 800}
ORIGIN = {"time": "2024-03-05T09:41:07+05:30", "latitude": -18.51, "longitude": 73.85}


class Screen:
    def __init__(self, page):
        self.page = page
        self.errors = []
        page.on("pageerror", lambda error: self.errors.append(error.message))
        self.rows = page.locator("#photos button")

    def open(self, address):
        self.page.goto(address)
        expect(self.page.locator("#take")).to_be_enabled()
        return self

    def add(self, files, button="Choose photos"):
        """Waits for the answers, and closes the view that a single one opens."""
        self.page.evaluate("document.getElementById('spoken').replaceChildren()")
        with self.page.expect_file_chooser() as chooser:
            self.press(button)
        chooser.value.set_files(files)
        expect(self.page.locator("#spoken")).to_contain_text("answered", timeout=600_000)
        expect(self.page.locator("#progress")).to_be_hidden()
        self.page.keyboard.press("Escape")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def name_it(self, name):
        self.page.locator("#question-input").fill(name)
        self.press("Save")

    def saved(self):
        """The records in the browser's storage, oldest first."""
        script = "import('./saving/database.js').then((database) => database.readPhotos())"
        return sorted(self.page.evaluate(script), key=lambda photo: photo["added"])

    def download(self, folder, button="Download this plot"):
        with self.page.expect_download() as download:
            self.press(button)
        download.value.save_as(folder.with_suffix(".zip"))
        with zipfile.ZipFile(folder.with_suffix(".zip")) as archive:
            archive.extractall(folder)
        return read_csv(folder / "labels.csv")


@contextmanager
def serving(run, host="127.0.0.1"):
    """What `plantnet serve --host HOST` does, but always on this computer alone."""
    config = uvicorn.Config(build_server(Predictor(run), host), log_config=None)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listening:
        thread = threading.Thread(target=server.run, args=([listening],))
        thread.start()
        try:
            yield f"http://{host}:{listening.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def hosting(folder):
    """A plain static host, with the app in a folder below its root."""
    handler = partial(_Quiet, directory=folder.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{folder.name}/"
        finally:
            server.shutdown()


def stranger(path):
    blocks = np.random.default_rng(0).integers(256, size=(9, 9, 3), dtype=np.uint8)
    Image.fromarray(blocks).resize((90, 90), Image.Resampling.NEAREST).save(path)
    return path


def camera_tags(orientation=1):
    """EXIF with the time and place of `ORIGIN`."""
    exif = Image.Exif()
    exif[Base.Orientation] = orientation
    exif[IFD.Exif] = {
        Base.DateTimeOriginal: "2024:03:05 09:41:07",
        Base.OffsetTimeOriginal: "+05:30",
    }
    exif[IFD.GPSInfo] = {
        GPS.GPSLatitudeRef: "S",
        GPS.GPSLatitude: (18.0, 30.0, 36.0),
        GPS.GPSLongitudeRef: "E",
        GPS.GPSLongitude: (73.0, 51.0, 0.0),
    }
    return exif.tobytes()
