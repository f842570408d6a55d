"""The table that `predict --csv` writes."""

import csv
import os
from collections.abc import Sequence
from pathlib import Path

from plantnet.csvfile import unescape, write_rows
from plantnet.inference.results import Failure, Prediction
from plantnet.outputs import not_replaceable
from plantnet.photos.origin import read_origin

FIRST_COLUMNS = ["path", "label", "confidence", "uncertain", "error"]
LAST_COLUMNS = ["reason", "time", "latitude", "longitude"]


def write_table(file: Path, results: Sequence[Prediction | Failure], classes: list[str]) -> None:
    columns = FIRST_COLUMNS + [_column_of(name) for name in classes] + LAST_COLUMNS
    rows = [[row.get(column) for column in columns] for row in map(_row, results)]
    write_rows(file, [columns, *rows])


def _row(result: Prediction | Failure) -> dict[str, object]:
    path = str(result.path)
    row = vars(result) | {"path": os.fsencode(path).decode(errors="replace")}
    if isinstance(result, Prediction):
        row |= {_column_of(name): value for name, value in result.probabilities.items()}
        row |= vars(read_origin(path))
    return row


def _column_of(name: str) -> str:
    return f"p({name})"


def check_replaceable(file: Path) -> None:
    """Refuses anything but an earlier table of ours with no column, note or correction added."""
    if not file.exists() or not file.stat().st_size:
        return
    try:
        with file.open(encoding="utf-8", newline="") as text:
            rows = csv.reader(text)
            header = next(rows)
            ours = _is_our_header(header) and all(
                _is_our_row(dict(zip(header, row, strict=True))) for row in rows
            )
    except OSError, ValueError, KeyError, csv.Error:
        ours = False
    if not ours:
        raise not_replaceable(file, "--csv FILE")


def _is_our_header(header: list[str]) -> bool:
    chances = [column for column in header if column.startswith("p(")]
    # Version 0.2.0 had no last columns.
    return bool(chances) and header in (
        FIRST_COLUMNS + chances,
        FIRST_COLUMNS + chances + LAST_COLUMNS,
    )


def _is_our_row(row: dict[str, str]) -> bool:
    """Raises ValueError or KeyError for text where a number or a class belongs."""
    if not row["label"]:
        return {column for column, cell in row.items() if cell} == {"path", "error"}
    chances = {column: float(cell) for column, cell in row.items() if column.startswith("p(")}
    of_label = chances[_column_of(unescape(row["label"]))]
    reasons = {"True": ("doubtful", "unfamiliar"), "False": ("",)}[row["uncertain"]]
    return (
        of_label == float(row["confidence"]) == max(chances.values())
        and not row["error"]
        and row.get("reason", reasons[0]) in reasons
        and _is_photos_own(row)
    )


def _is_photos_own(row: dict[str, str]) -> bool:
    """Whether the time and place were not typed in. A photo that has moved cannot tell."""
    written = [row.get(column, "") for column in ("time", "latitude", "longitude")]
    path = unescape(row["path"])
    if not any(written) or not os.path.isfile(path):
        return True
    time, *place = written
    numbers = [float(cell) if cell else None for cell in place]
    return [time or None, *numbers] == list(vars(read_origin(path)).values())
