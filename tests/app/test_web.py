import shutil
import socket
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from plantnet import Predictor
from plantnet.app import web
from tests.helpers import leaf

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not BROWSER, reason="needs Chromium on the PATH")


@pytest.fixture(scope="module")
def address(trained):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(web, "MAX_UPLOAD_MB", 1)
        page = web.build_page(Predictor(trained))
        web.launch(page, "127.0.0.1", port)
    yield f"http://127.0.0.1:{port}"
    page.close()


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        yield browser.new_page()
        browser.close()


@pytest.mark.parametrize(("width", "name"), [(1280, "leaf.jpg"), (375, "leaf.heic")])
def test_a_dropped_photo_shows_its_classes_and_heat_map(page, address, tmp_path, width, name):
    leaf(200, 2).save(tmp_path / name)
    elsewhere = []

    def stay_local(route):
        if urlsplit(route.request.url).hostname == "127.0.0.1":
            return route.continue_()
        elsewhere.append(route.request.url)
        return route.abort()

    page.route("**/*", stay_local)
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(address)
    page.set_input_files("input[type=file]", tmp_path / name)
    expect(page.locator("#heat img")).to_be_visible(timeout=30_000)
    assert "<b>x (" in page.locator("#verdict").get_by_role("textbox").input_value()
    for label in ("<b>x", "=1+1", "-ve"):
        expect(page.get_by_text(label, exact=True)).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert elsewhere == []


def test_bad_and_oversized_uploads_get_a_message(page, address, tmp_path):
    (tmp_path / "bad.jpg").write_text("not a photo")
    (tmp_path / "big.jpg").write_bytes(bytes(2_000_000))
    page.goto(address)
    page.set_input_files("input[type=file]", tmp_path / "bad.jpg")
    message = "This file cannot be used: not a known image format; save it as JPEG or PNG."
    expect(page.locator("#verdict").get_by_role("textbox")).to_have_value(message, timeout=30_000)
    page.reload()
    page.set_input_files("input[type=file]", tmp_path / "big.jpg")
    expect(page.get_by_text("exceed the maximum allowed size").first).to_be_visible(timeout=30_000)
