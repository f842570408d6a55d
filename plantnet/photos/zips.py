"""Unpacks zip files, and keeps their copies in the cache whole."""

import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from plantnet.console import track
from plantnet.errors import InputError
from plantnet.files import cache_dir, digest, flush_to_disk, read_memo, write_memo

UTF8_FLAG = 0x800


class Unpacked(NamedTuple):
    path: str
    size: int
    modified: int


def unpacked(file: Path) -> Path:
    """The zip's folder in the cache. Whatever is missing or changed there is unpacked again."""
    with _open_zip(file) as archive:
        members = _files(archive)
        # Named by content, so that a zip that is touched, moved or copied is not unpacked again.
        contents = [(member.filename, member.file_size, member.CRC) for member in members]
        folder = cache_dir("zips") / digest(contents)
        memo = folder.with_suffix(".json")
        with FileLock(folder.with_suffix(".lock")):
            known = read_memo(memo, dict[str, Unpacked]) or {}
            lacking = [m for m in members if not _is_intact(folder, known.get(m.filename))]
            for name, path in _extract(file, archive, lacking, folder).items():
                known[name] = _describe(folder, os.path.relpath(path, folder))
            if lacking:
                write_memo(memo, known)
    return folder


def unzip(file: Path, folder: Path) -> Path:
    with _open_zip(file) as archive:
        _extract(file, archive, _files(archive), folder)
    return folder


@contextmanager
def _open_zip(file: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(file) as archive:
            yield archive
    except UnicodeDecodeError:
        raise InputError(
            f"The names in {file} are not UTF-8; unpack it and give the folder."
        ) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"{file} cannot be read as a zip file ({error}); unpack it and give the folder."
        ) from None


def _files(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """Folders' own entries are passed over unread: Python writes their names in another code."""
    files = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
    for member in files:
        member.filename = _name(member).replace("\\", "/")
    return files


def _name(member: zipfile.ZipInfo) -> str:
    if member.flag_bits & UTF8_FLAG:
        return member.filename
    raw = member.orig_filename.encode("cp437")
    # WinRAR adds the true name in a field with this one's checksum, which zipfile has read.
    if zlib.crc32(raw).to_bytes(4, "little") in member.extra:
        return member.filename
    return member.filename.encode("cp437").decode("utf-8")  # macOS writes UTF-8 without flagging it


def _extract(
    file: Path, archive: zipfile.ZipFile, members: list[zipfile.ZipInfo], folder: Path
) -> dict[str, str]:
    """Where each member now lies, safely on the disk."""
    folder.mkdir(exist_ok=True)
    if sum(member.file_size for member in members) > shutil.disk_usage(folder).free:
        raise InputError(f"{file} does not fit in {folder.parent} unpacked; free space.")
    paths = {
        member.filename: archive.extract(member, folder)
        for member in track(members, "Unpacking", len(members))
    }
    for path in paths.values():
        flush_to_disk(Path(path))
    return paths


def _describe(folder: Path, path: str) -> Unpacked:
    status = os.stat(folder / path)
    return Unpacked(path, status.st_size, status.st_mtime_ns)


def _is_intact(folder: Path, known: Unpacked | None) -> bool:
    try:
        return known is not None and known == _describe(folder, known.path)
    except OSError:
        return False
