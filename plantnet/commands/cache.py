"""`plantnet cache`."""

import os
import re
import shutil
from argparse import Namespace
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from rich.filesize import decimal

from plantnet.app.vendor import PACKAGES
from plantnet.console import say, show_table
from plantnet.files import PARTIAL, cache_root, cache_to_ourselves

# The cache may be any folder, so our files are known by their place and their generated names.
SCRATCH = rf"\.[0-9a-f]{{32}}{re.escape(PARTIAL)}"
SHARD = re.compile(rf"[0-9a-f]{{32}}\.(bin|json)|{SCRATCH}")
MEMO = re.compile(rf"[0-9a-f]{{16}}(\.json|\.lock)?|{SCRATCH}")
PACKAGE_NAMES = "|".join(re.escape(package.name) for package in PACKAGES)
PACKAGE = re.compile(rf"({PACKAGE_NAMES})-[\d.]+\.tgz|{SCRATCH}")
OTHER_FOLDERS = {
    "hashes": ("content hashes", MEMO),
    "groups": ("twins", MEMO),
    "zips": ("unpacked zip files", MEMO),
    "npm": ("the phone app's libraries", PACKAGE),
}


def main(arguments: Namespace) -> None:
    root = cache_root()
    if not _our_files(root):
        say(f"The cache in {root} is empty.")
    elif arguments.clear:
        with cache_to_ourselves():
            freed = _clear(root)
        say(f"Freed {decimal(freed)} in {root}. What is needed again will be rebuilt.")
    else:
        sizes = {name: sum(map(_size, paths)) for name, paths in _our_files(root).items()}
        rows = [*sorted(sizes.items()), ("total", sum(sizes.values()))]
        show_table(["store", "size"], [(name, decimal(size)) for name, size in rows])
        say(f"In {root}. To clear it, which loses only time: plantnet cache --clear")


def _our_files(root: Path) -> dict[str, list[Path]]:
    """What plantnet wrote, by the name of its store."""
    found = defaultdict(list)
    for path in root.glob("stores/*/*"):
        is_lock = path.name == "lock" and _size(path) == 0
        if path.is_file() and (is_lock or SHARD.fullmatch(path.name)):
            found[path.parent.name].append(path)
    for folder, (name, ours) in OTHER_FOLDERS.items():
        for path in root.glob(f"{folder}/*"):
            if ours.fullmatch(path.name) and (folder == "zips" or path.is_file()):
                found[name].append(path)
    return found


def _clear(root: Path) -> int:
    paths = [path for paths in _our_files(root).values() for path in paths]
    freed = sum(map(_size, paths))
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    for folder in {path.parent for path in paths}:
        with suppress(OSError):  # it holds something else
            folder.rmdir()
    return freed


def _size(path: Path) -> int:
    inside = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    total = 0
    for file in inside if path.is_dir() else [path]:
        with suppress(FileNotFoundError):  # a running job has just renamed it
            total += file.lstat().st_size
    return total
