"""How long an audit's page takes to open in Chromium, at a phone's width."""

import argparse
import shutil
import time
from pathlib import Path

from playwright.sync_api import sync_playwright


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path, help="an audit.html")
    address = parser.parse_args().page.resolve().as_uri()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(3):
            page = browser.new_page(viewport={"width": 390, "height": 800})
            started = time.perf_counter()
            page.goto(address)
            print(f"{time.perf_counter() - started:.1f} s for {page.inner_text('#progress')}")
            page.close()


if __name__ == "__main__":
    main()
