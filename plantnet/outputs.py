"""A command replaces only what plantnet wrote for the same purpose, and nobody has changed."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from plantnet.console import say
from plantnet.errors import InputError
from plantnet.files import atomic, digest, file_sha256

LEDGER = ".written"
EARLIER = "earlier"


def not_replaceable(file: Path, option: str) -> InputError:
    return InputError(
        f"{file} holds something else, or was changed since plantnet wrote it; "
        f"move it away, or go elsewhere with {option}."
    )


class Outputs:
    """The files that one kind of command writes into a folder. `option` names another folder.

    A hidden ledger there lists what was written, by content. With `own`, the folder is known to
    be plantnet's even if it has no ledger; files that cannot be checked are then set aside.
    """

    def __init__(self, folder: Path, purpose: str, option: str, own: bool = False) -> None:
        if folder.is_file():
            raise InputError(f"{folder} is a file; give a folder with {option}.")
        self.folder = folder
        self._purpose = purpose
        self._option = option
        self._ledger = folder / LEDGER
        has_ledger = self._ledger.exists()
        self._sets_aside = own and not has_ledger
        self._entries = set(self._ledger.read_bytes().split()) if has_ledger else set()

    def check(self, names: Iterable[str]) -> None:
        """Call it before any work, with the names that are known by then."""
        for name in names:
            file = self.folder / name
            if not (self._sets_aside or self._replaceable(file)):
                raise not_replaceable(file, self._option)

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Yields a scratch path, which becomes the file if the block finishes."""
        self.check([name])
        file = self.folder / name
        with atomic(file) as scratch:
            yield scratch
            if not self._replaceable(file):
                self._set_aside(name)
            entry = self._entry(scratch)
            self._entries.add(entry)
            # Before the file appears, so that a kill never leaves it unlisted.
            with self._ledger.open("ab") as ledger:
                ledger.write(entry + b"\n")

    def write(self, name: str, content: str | bytes) -> None:
        with self.writing(name) as scratch:
            scratch.write_bytes(content.encode() if isinstance(content, str) else content)

    def remove_others(self, subfolder: str, keep: Collection[str]) -> None:
        """Removes our own outdated files there. `keep` has names as `write` takes them."""
        for file in (self.folder / subfolder).glob("*"):
            outdated = f"{subfolder}/{file.name}" not in keep
            if outdated and file.is_file() and self._entry(file) in self._entries:
                file.unlink()

    def _replaceable(self, file: Path) -> bool:
        if not file.exists():
            return True
        return file.is_file() and (not file.stat().st_size or self._entry(file) in self._entries)

    def _entry(self, file: Path) -> bytes:
        return digest([self._purpose, file_sha256(file)]).encode()

    def _set_aside(self, name: str) -> None:
        file = self.folder / name
        kept = self.folder / EARLIER / f"{file.stem}-{file_sha256(file)[:6]}{file.suffix}"
        kept.parent.mkdir(exist_ok=True)
        file.replace(kept)
        say(f"The earlier {name} is now {kept}.")
