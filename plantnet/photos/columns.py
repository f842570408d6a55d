"""Finds a label table's header and columns, and reads each row's photo, labels, group and split."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from plantnet.console import say
from plantnet.errors import InputError, some
from plantnet.photos.layout import NO_LABEL
from plantnet.photos.sheets import Sheet, read_sheets

Lines = dict[int, list[str]]  # the cells below the header, by row number

# Further columns of the tables from suggest and the app.
OUR_OWN = {
    "guess",
    "time",
    "latitude",
    "longitude",
    "answer",
    "confidence",
    "reason",
    "original_name",
}
# For each role, the headings that can mean it, best first. Two of one rank are ambiguous.
HEADINGS = {
    "path": (
        {"path", "filepath", "imagepath", "photopath"},
        {"file", "filename", "image", "imagename", "imagefile", "photo", "picture"},
        {"imageid", "photoid"},
        {"id"},
    ),
    "label": (
        {"label", "labels"},
        {"class", "disease", "diagnosis", "species", "category"},
        {"choice"},
    ),
    "group": ({"group"},),
    "split": ({"split"},),
}
HEADER_WITHIN = 30
TICKED = {"1", "1.0", "1,0", "true"}
UNTICKED = {"0", "0.0", "0,0", "false", ""}


@dataclass(frozen=True)
class Row:
    """`group` and `split` are None if the table has no such column."""

    line: int
    photo: str
    labels: tuple[str, ...]
    group: str | None
    split: str | None


def read_rows(file: Path, chosen: Mapping[str, str]) -> list[Row]:
    """`chosen` names the heading for a role where the usual ones do not apply."""
    sheet, number = _find_header(file, chosen)
    sheet.require_sound()
    heading, lines = sheet.rows[number], _lines_below(sheet, number)
    for line, cells in lines.items():
        if any(cells[len(heading) :]):
            raise InputError(f"{file}, row {line} has more cells than the header; quote the text.")
    one_hot = _one_hot_columns(heading, lines, chosen)
    roles = [role for role in HEADINGS if not (one_hot and role == "label")]
    columns = _choose_columns(file, heading, chosen, roles)
    unused = [name for i, name in enumerate(heading) if i not in (*columns.values(), *one_hot)]
    unused = [name for name in unused if name not in OUR_OWN]
    if any(unused) and "group" not in columns:
        say(
            f"{file.name}: not using {some(repr(name) for name in unused if name)}. If one names "
            "the plant, plot or day, keep its photos together with data.columns.group=NAME "
            "(audit and adapt: --column group=NAME)."
        )
    # A column that was added and never filled in says nothing.
    filled = {role: i for role, i in columns.items() if any(row[i] for row in lines.values())}
    rows = []
    for line, cells in lines.items():
        values = {role: cells[i] for role, i in filled.items()}
        labels = [heading[i] for i in one_hot if cells[i].casefold() in TICKED]
        labels.append(values.get("label", ""))
        named = tuple(label for label in labels if label and label.casefold() not in NO_LABEL)
        if (photo := values.get("path", "")) or named:
            rows.append(Row(line, photo, named, values.get("group"), values.get("split")))
    return rows


def _find_header(file: Path, chosen: Mapping[str, str]) -> tuple[Sheet, int]:
    sheets = read_sheets(file)
    tops = [
        (sheet, number, heading)
        for sheet in sheets
        for number, heading in enumerate(sheet.rows[:HEADER_WITHIN])
        if _candidates("path", heading, chosen)
    ]
    headers = [top for top in tops if _candidates("label", top[2], chosen)] or [
        (sheet, number, heading)
        for sheet, number, heading in tops
        if _one_hot_columns(heading, _lines_below(sheet, number), chosen)
    ]
    if not headers:
        raise InputError(
            f"{file} has no header row with a photo column and a label column; name them "
            "'path' and 'label', or use data.columns.ROLE=NAME (audit: --column ROLE=NAME)."
        )
    names = dict.fromkeys(sheet.name for sheet, _, _ in headers)
    if len(names) > 1:
        raise InputError(f"{file} has labels in several sheets ({some(names)}); keep one.")
    return headers[0][:2]


def _lines_below(sheet: Sheet, number: int) -> Lines:
    """Short rows are padded. Blank ones, and the header where it repeats, are dropped."""
    heading = sheet.rows[number]
    lines = {
        line: row + [""] * (len(heading) - len(row))
        for line, row in enumerate(sheet.rows[number + 1 :], number + 2)
        if any(row) and row != heading
    }
    # NA could be a class or a region, but in several columns it is R's missing value.
    if len({i for row in lines.values() for i, cell in enumerate(row) if cell == "NA"}) > 1:
        return {line: ["" if cell == "NA" else cell for cell in row] for line, row in lines.items()}
    return lines


def _one_hot_columns(heading: list[str], lines: Lines, chosen: Mapping[str, str]) -> list[int]:
    """The columns of 0 and 1 whose headings are the classes, if the table is of that kind."""
    if "label" in chosen:
        return []
    roles = ("path", "group", "split")
    taken = {i for role in roles for i in _candidates(role, heading, chosen)}
    flags = []
    for i, name in enumerate(heading):
        values = {cells[i].casefold() for cells in lines.values()}
        varies = bool(values & TICKED and values & UNTICKED)
        if name and i not in taken and varies and values <= TICKED | UNTICKED:
            flags.append(i)
    # `disease` may be one class among others, but `label` and `class` are never a class's name.
    for i in _candidates("label", heading, chosen):
        if i not in flags or _plain(heading[i]) != "disease":
            return []
    return flags if len(flags) > 1 else []


def _plain(heading: str) -> str:
    return re.sub(r"[\s_\-.]", "", heading).casefold()


def _candidates(role: str, heading: list[str], chosen: Mapping[str, str]) -> list[int]:
    taken = {_plain(name) for other, name in chosen.items() if other != role}
    for names in [{_plain(chosen[role])}] if role in chosen else HEADINGS[role]:
        if hits := [i for i, name in enumerate(heading) if _plain(name) in names - taken]:
            return hits
    return []


def _choose_columns(
    file: Path, heading: list[str], chosen: Mapping[str, str], roles: list[str]
) -> dict[str, int]:
    columns = {}
    for role in roles:
        hits = _candidates(role, heading, chosen)
        if len(hits) > 1 or (role in chosen and not hits):
            options = some(repr(heading[i]) for i in hits or range(len(heading)))
            raise InputError(
                f"{file}: the {role} column could be {options}; name it '{role}', "
                f"or choose it with data.columns.{role}=NAME (audit: --column {role}=NAME)."
            )
        if hits:
            columns[role] = hits[0]
    return columns
