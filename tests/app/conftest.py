import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.app.screen import PHONE, Screen

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def chromium():
    if not BROWSER:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium


@pytest.fixture(scope="module")
def browser(chromium):
    # The name stands for a computer on the local network, which is no secure context.
    rules = "--host-resolver-rules=MAP farm.test 127.0.0.1"
    launched = chromium.launch(executable_path=BROWSER, args=[rules, "--no-proxy-server"])
    yield launched
    launched.close()


@pytest.fixture
def screen(browser):
    context = browser.new_context(viewport=PHONE)
    opened = Screen(context.new_page())
    yield opened
    context.close()
    assert opened.errors == []


@pytest.fixture
def start_browser(chromium, tmp_path):
    """Starts a browser that has all that the one before it saved."""
    contexts = []

    def start(**options):
        if contexts:
            contexts[-1].close()
        options |= {"executable_path": BROWSER, "viewport": PHONE}
        contexts.append(chromium.launch_persistent_context(tmp_path / "profile", **options))
        return Screen(contexts[-1].pages[0])

    yield start
    contexts[-1].close()
