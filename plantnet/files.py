"""Where things are kept, and how they are written so that no reader sees half a file."""

import atexit
import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from platformdirs import user_cache_path, user_data_path

from plantnet.errors import InputError

if TYPE_CHECKING:
    from filelock import BaseFileLock

PARTIAL = ".partial"
CLAIMS = ".plantnet-jobs"  # in the cache: a held lock for each process that uses it


def cache_root() -> Path:
    return Path(os.environ.get("PLANTNET_CACHE") or user_cache_path("plantnet")).expanduser()


def cache_dir(*parts: str) -> Path:
    """A folder in the cache. From now until this process ends, the cache will not be cleared."""
    root = cache_root().absolute()
    with suppress(OSError):  # a cache that is read-only can still be read
        _claim(root)
    folder = root.joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@cache
def _claim(root: Path) -> None:
    from filelock import FileLock  # slow to import, and predicting needs no cache

    claim = FileLock(root / CLAIMS / f"{uuid.uuid4().hex}.lock", thread_local=False)
    with FileLock(root / CLAIMS / "gate"):
        claim.acquire()
    atexit.register(_give_up, claim, os.getpid())


def _give_up(claim: BaseFileLock, owner: int) -> None:
    if os.getpid() == owner:
        claim.release()
        with suppress(OSError):
            os.unlink(claim.lock_file)


@contextmanager
def cache_to_ourselves() -> Iterator[None]:
    """Refuses while any process uses the cache, and makes those that start meanwhile wait."""
    from filelock import FileLock, Timeout

    claims = cache_root() / CLAIMS
    with FileLock(claims / "gate"):
        for claim in claims.glob("*.lock"):
            try:
                with FileLock(claim, blocking=False):
                    pass
            except Timeout:
                raise InputError(
                    f"A running job or notebook is using the cache in {cache_root()}; "
                    "clear it when that has ended."
                ) from None
            claim.unlink(missing_ok=True)  # left by a process that was killed
        yield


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
        flush_to_disk(scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def flush_to_disk(path: Path) -> None:
    """Without this, a power cut can leave a file that has its name but not its content."""
    with path.open("r+b") as file:  # Windows flushes only what is open for writing
        os.fsync(file.fileno())


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def read_memo[T](path: Path, shape: type[T]) -> T | None:
    """A JSON file in the cache, or None if it is absent, cut off or not of that shape."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=shape)
    except OSError, UnicodeDecodeError, msgspec.DecodeError:
        return None


def write_memo(path: Path, value: object) -> None:
    write_bytes(path, msgspec.json.encode(value))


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
