"""Where things are kept, and how they are written so that no reader sees half a file."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path, user_data_path

from plantnet.errors import InputError

PARTIAL = ".partial"


def cache_dir(*parts: str) -> Path:
    root = Path(os.environ.get("PLANTNET_CACHE") or user_cache_path("plantnet")).expanduser()
    folder = root.joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def data_dir() -> Path:
    return Path(os.environ.get("PLANTNET_DATA") or user_data_path("plantnet")).expanduser()


def new_folder(kind: str) -> Path:
    # The random part keeps apart commands that start in the same second.
    return Path("runs", f"{datetime.now():%Y-%m-%d_%H-%M-%S}-{kind}-{uuid.uuid4().hex[:4]}")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a scratch path, which replaces `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def digest(value: object) -> str:
    """A short stable name for any JSON value."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def refuse_inside(out: Path, photos: Path | None, option: str) -> None:
    """Nothing is ever written among the user's photos."""
    if photos is not None and out.resolve().is_relative_to(photos.resolve()):
        raise InputError(f"{out} is inside the photo folder {photos}; go elsewhere with {option}.")
