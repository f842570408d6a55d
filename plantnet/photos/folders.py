"""Finds the photos under a folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from plantnet.errors import InputError

PHOTO_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"),
    *(".avif", ".heic", ".heif", ".hif", ".jp2", ".j2k", ".ppm", ".pgm", ".pnm"),
}
# These two kinds are listed so that they are named as unreadable, not passed over in silence.
RAW_SUFFIXES = {
    *(".cr2", ".cr3", ".crw", ".nef", ".nrw", ".arw", ".sr2", ".dng", ".raf", ".orf", ".rw2"),
    *(".pef", ".srw", ".x3f", ".3fr", ".iiq", ".rwl", ".raw", ".gpr"),
}
OTHER_IMAGE_SUFFIXES = {".jxl", ".jxr", ".psd", ".xcf", ".tga", ".exr", ".pcx", ".czi", ".nd2"}
# What often lies beside photos in its thousands, and is not worth opening. A .thm is a video's.
SIDECAR_SUFFIXES = {".txt", ".xml", ".json", ".csv", ".xmp", ".aae", ".npy", ".thm"}
PHOTO_SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|BM....\0\0\0\0"
    rb"|....ftyp(hei[cx]|mif1|avif)|\0\0\0\x0cjP  ",
    re.DOTALL,
)
SYSTEM_FOLDERS = {
    *("__macosx", "@eadir", "@__thumb", "system volume information", "lost+found", "found.000"),
    *("$recycle.bin", "recycle.bin", "recycle bin", "recycler", "#recycle", "@recycle"),
    *("#snapshot", "@recently-snapshot", "network trash folder", "temporary items"),
}


def find_photos(root: Path) -> list[str]:
    """Sorted paths relative to `root`, following links and skipping hidden files."""
    files = {path: os.path.splitext(path) for path in _walk(str(root), "", frozenset())}
    photos = {path for path, (_, suffix) in files.items() if suffix.lower() in PHOTO_SUFFIXES}
    # RAW+JPEG saves each photo twice, and editors leave a.jpg.bak or a.jpg_original behind.
    developed = photos | {files[path][0] for path in photos}
    others = [
        path
        for path, (stem, suffix) in files.items()
        if path not in photos and not (suffix and stem in developed) and _is_image(root / path)
    ]
    return sorted([*photos, *others])


def _is_image(file: Path) -> bool:
    """Downloads and messaging apps leave photos with no extension, or a strange one."""
    suffix = file.suffix.lower()
    if suffix in RAW_SUFFIXES or suffix in OTHER_IMAGE_SUFFIXES:
        return True
    if suffix in SIDECAR_SUFFIXES or not os.path.isfile(file) or not os.access(file, os.R_OK):
        return False
    with file.open("rb") as content:
        return PHOTO_SIGNATURE.match(content.read(16)) is not None


def _walk(folder: str, prefix: str, ancestors: frozenset[str]) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in ancestors:
        return
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        raise InputError(
            f"{folder} cannot be opened ({error.strerror}); check its permissions, or move it away."
        ) from None
    for entry in entries:
        if entry.name.startswith(".") or entry.name.casefold() in SYSTEM_FOLDERS:
            continue
        # The entry's own test is quicker, but raises on a link that points to itself.
        is_folder = os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()
        if is_folder:
            yield from _walk(entry.path, f"{prefix}{entry.name}/", ancestors | {real})
        else:
            yield prefix + entry.name
