"""Reads `data.rename`: a table of class names and their new names, with or without a header."""

from pathlib import Path

from plantnet.errors import InputError
from plantnet.photos.sheets import Sheet, read_sheets
from plantnet.photos.spelling import words

OLD_WORDS = {"from", "old", "original", "current", "name", "class", "label", "folder", "source"}
NEW_WORDS = {"to", "new", "target", "rename", "renamed"}


def read_renames(file: Path, classes: set[str]) -> dict[str, str]:
    """Old name: new name. `classes`, the set's own names, tell a row from a title or a header."""
    sheet = max(read_sheets(file), key=lambda sheet: _fit(sheet, classes))
    sheet.require_sound()
    table: dict[str, str] = {}
    headed = None
    for line, cells in _filled_rows(sheet).items():
        if classes.isdisjoint(cells):
            if len(cells) == 1:
                continue
            if not table and not headed and (headed := _headed_columns(cells)):
                continue
        pair = [cells[i] for i in headed if i < len(cells)] if headed else cells
        if len(pair) != 2 or not all(pair):
            raise InputError(
                f"{file}, row {line} needs just two cells: a class's name, then its new name "
                "(or the same name, to keep it). With more columns, head these 'from' and 'to'."
            )
        old, new = pair
        if table.setdefault(old, new) != new:
            raise InputError(f"{file}, row {line} gives {old!r} a second new name; keep one row.")
    if not table:
        raise InputError(f"{file} has no row of two cells: a class's name, then its new name.")
    return table


def _headed_columns(cells: list[str]) -> tuple[int, int] | None:
    """The columns of the old and the new names, if this row is a header that says so."""
    headings = [set(words(cell)) for cell in cells]
    # "old leaf" and "new growth" are classes.
    known = {i for i, heading in enumerate(headings) if heading <= OLD_WORDS | NEW_WORDS}
    new = [i for i in sorted(known) if headings[i] & NEW_WORDS]
    old = [i for i in sorted(known) if headings[i] and i not in new]
    return (old[0], new[0]) if len(old) == len(new) == 1 else None


def _filled_rows(sheet: Sheet) -> dict[int, list[str]]:
    """The rows by number, without the blank margins around the table."""
    filled = [[i for i, cell in enumerate(row) if cell] for row in sheet.rows]
    left = min((columns[0] for columns in filled if len(columns) > 1), default=0)
    return {
        line: row[min(left, columns[0]) : columns[-1] + 1]
        for line, (row, columns) in enumerate(zip(sheet.rows, filled, strict=True), 1)
        if columns
    }


def _fit(sheet: Sheet, classes: set[str]) -> tuple[int, int]:
    """With no header to go by, the right sheet or delimiter is the one that gives known names."""
    rows = [cells for cells in _filled_rows(sheet).values() if len(cells) > 1]
    return sum(not classes.isdisjoint(cells) for cells in rows), len(rows)
