"""Finds the photo that a table's cell names."""

import re
from collections import defaultdict
from itertools import takewhile
from urllib.parse import unquote

from plantnet.errors import InputError, some
from plantnet.photos.folders import PHOTO_SUFFIXES
from plantnet.photos.spelling import clean_name

# Label Studio drops an upload's folders, and puts eight random digits before its name.
UPLOAD = re.compile(r"(?:^|/)upload/\d+/[0-9a-f]{8}-([^/]+)$")
ADDRESS = re.compile(r"(?:.*/local-files/\?d=|\w{2,}://)([^?]*)")


class PhotoIndex:
    """Paths under each of their endings, with and without the file's extension."""

    def __init__(self, paths: list[str]) -> None:
        self._by_ending: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._by_upload_name: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            *folders, name = _parts(path)
            self._by_upload_name[_upload_name(name)].append(path)
            for start in range(len(folders) + 1):
                for spelling in {name, _stem(name)}:
                    self._by_ending[(*folders[start:], spelling)].append(path)
        levels = zip(*(_parts(path)[:-1] for path in paths), strict=False)
        self._wrappers = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))

    def find(self, text: str, where: str) -> tuple[str | None, bool]:
        """The photo whose path ends like `text`, and whether all of `text` was matched."""
        hits, exact = self._ending_like(text)
        if not hits and (upload := UPLOAD.search(unquote(text))):
            hits = self._by_upload_name.get(_upload_name(_parts(upload[1])[-1]), [])
        if not hits and (address := ADDRESS.match(text)):
            hits, exact = self._ending_like(unquote(address[1]))
        if len(hits) > 1:
            raise InputError(f"{where}: {text!r} could be {some(hits)}; write more of its path.")
        return (hits[0], exact) if hits else (None, False)

    def _ending_like(self, text: str) -> tuple[list[str], bool]:
        """Folders above the photos' own may differ, as the table may come from another computer."""
        parts = _parts(text)
        for start in range(len(parts)):
            hits = self._by_ending.get(tuple(parts[start:]), [])
            whole = [hit for hit in hits if len(_parts(hit)) - self._wrappers <= len(parts) - start]
            if start or (len(whole) == 1 and len(parts) > 1):
                hits = whole  # a row about `b/1.jpg`, which is gone, must not label `a/1.jpg`
            if hits:
                return hits, start == 0
        return [], False


def _parts(path: str) -> list[str]:
    parts = clean_name(path).casefold().replace("\\", "/").split("/")
    return [part.strip() for part in parts if part not in ("", ".")]


def _stem(name: str) -> str:
    stem, _, suffix = name.rpartition(".")
    return stem if f".{suffix}" in PHOTO_SUFFIXES else name


def _upload_name(name: str) -> str:
    """As a web form stores it: `leaf (2).jpg` becomes `leaf_2.jpg`."""
    return re.sub(r"[^-\w.]", "", name.replace(" ", "_"))
