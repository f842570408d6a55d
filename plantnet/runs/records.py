"""Typed records in a run's JSON files, which are named with a remedy if they are damaged."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from plantnet.errors import InputError
from plantnet.files import read_json, write_json

FORMAT = 2

Migration = Callable[[dict[str, Any]], dict[str, Any]]


def damaged(file: Path, remedy: str = "copy the whole folder again") -> InputError:
    return InputError(f"{file} is missing or damaged; {remedy}.")


def read_record[Record](
    file: Path, kind: type[Record], from_format_1: Migration | None = None
) -> Record:
    """Old files are migrated as they are read, and stay as they are on disk."""
    try:
        fields = read_json(file)
        if fields["format"] > FORMAT:
            raise InputError(f"{file} was written by a newer plantnet; upgrade to open it.")
        if fields["format"] == 1 and from_format_1:
            fields = from_format_1(fields)
        return msgspec.convert(fields, kind)
    except OSError, ValueError, KeyError, TypeError, msgspec.ValidationError:
        raise damaged(file) from None


def write_record(file: Path, record: object) -> None:
    write_json(file, {"format": FORMAT, **msgspec.to_builtins(record)})
