"""Photos' content hashes, remembered until a file's size or times change."""

import hashlib
import os
import stat
from pathlib import Path

from plantnet.console import track
from plantnet.files import cache_dir, digest, read_memo, write_memo
from plantnet.parallel import in_parallel

Stamp = tuple[int, int, int]
Entry = tuple[Stamp, str]


def content_hashes(folder: Path, paths: list[str]) -> dict[str, str]:
    """The SHA-256 of each file that can be opened."""
    memo = cache_dir("hashes") / f"{digest(str(folder.resolve()))}.json"
    known = read_memo(memo, dict[str, Entry]) or {}
    entries, stale = {}, []
    for path in paths:
        try:
            status = os.stat(folder / path)
        except OSError:
            continue
        if path in known and known[path][0] == _stamp(status):
            entries[path] = known[path]
        elif stat.S_ISREG(status.st_mode):
            stale.append(path)
    fresh = in_parallel(lambda path: _read_entry(folder / path), stale)
    for entry, path in zip(track(fresh, "Listing photos", len(stale)), stale, strict=True):
        if entry is not None:
            entries[path] = entry
    if stale:
        write_memo(memo, entries)
    return {path: sha256 for path, (_, sha256) in entries.items()}


def forget_hash(sha256: str) -> None:
    """Drops each memo with a hash that proved wrong, as a file can change and keep its times."""
    for memo in cache_dir("hashes").glob("*.json"):
        entries = read_memo(memo, dict[str, Entry]) or {}
        if any(known == sha256 for _, known in entries.values()):
            memo.unlink(missing_ok=True)


def _read_entry(path: Path) -> Entry | None:
    """Stamp and hash come from one open file, so a renaming cannot part them."""
    try:
        with path.open("rb") as file:
            return _stamp(os.fstat(file.fileno())), hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
