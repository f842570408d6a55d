"""Fetches public sets. What is cut off or is not the expected content never takes its place."""

import hashlib
import tempfile
from collections.abc import Callable, Sequence
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from plantnet.console import progress_bar
from plantnet.errors import InputError
from plantnet.files import atomic
from plantnet.photos.zips import unzip

TIMEOUT = 30  # seconds of silence from the server
BLOCK = 2**16
FAILURES = (OSError, HTTPException, ValueError, InputError)


def download(url: str, file: Path, md5: str | None = None) -> None:
    checksum = hashlib.md5(usedforsecurity=False)
    with urlopen(url, timeout=TIMEOUT) as response, atomic(file) as scratch:
        length = int(response.headers.get("Content-Length", 0))
        with scratch.open("wb") as out, progress_bar() as bar:
            task = bar.add_task(f"Downloading {file.name}", total=length or None)
            while block := response.read(BLOCK):
                out.write(block)
                checksum.update(block)
                bar.advance(task, len(block))
        if scratch.stat().st_size < length:
            raise InputError("the connection broke off")
        if md5 is not None and checksum.hexdigest() != md5:
            raise InputError(f"{file.name} is not the published file")


def download_from_any(urls: Sequence[str], file: Path, md5: str) -> None:
    for url in urls[:-1]:
        try:
            return download(url, file, md5)
        except FAILURES:
            continue
    download(urls[-1], file, md5)


def download_zip(url: str, root: Path, check: Callable[[Path], None]) -> None:
    """Unpacks it as `root`, which is absent or empty, once `check` has passed its folder."""
    root = root.resolve()  # an empty folder may be a link to a larger disk
    with tempfile.TemporaryDirectory(prefix=".", dir=root.parent) as scratch:
        archive = Path(scratch, f"{root.name}.zip")
        download(url, archive)
        folder = unzip(archive, Path(scratch, root.name))
        check(folder)
        if root.exists():
            root.rmdir()  # Windows renames nothing onto a folder, even an empty one
        folder.rename(root)
