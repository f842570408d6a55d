"""Reads a CSV or Excel table of labels and matches its rows to photos."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from plantnet.console import say
from plantnet.csvfile import unescape
from plantnet.errors import InputError, require_choice, some
from plantnet.photos.folders import PHOTO_SUFFIXES, clean_name, split_name

Grid = list[list[str]]
Index = dict[tuple[str, ...], list[str]]

# For each role, the headings that can mean it, best first. Two of one rank are ambiguous.
HEADINGS = {
    "path": (
        {"path", "filepath", "imagepath", "photopath"},
        {"file", "filename", "image", "imagename", "imagefile", "photo", "picture"},
        {"imageid", "photoid"},
        {"id"},
    ),
    "label": ({"label", "labels"}, {"class", "disease", "diagnosis", "species", "category"}),
    "group": ({"group"},),
    "split": ({"split"},),
}
HEADER_WITHIN = 30
SPREADSHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"}
WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}


def read_labels(
    file: Path, paths: list[str], columns: Mapping[str, str | None]
) -> tuple[pd.DataFrame, list[str]]:
    """`path`, `label`, `split` and `site` for each photo, and the ids that match no photo.

    `columns` names the heading for a role where the usual ones do not apply.
    """
    for role in columns:
        require_choice("data.columns", role, HEADINGS)
    index = _index_by_name(paths)
    levels = zip(*(_parts(path)[:-1] for path in paths), strict=False)
    wrappers = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    records, unmatched = [], []
    for line, row in _read_rows(file, {role: str(c) for role, c in columns.items() if c}):
        where = f"{file}, row {line}"
        for role in row.keys() & {"path", "group"}:  # pandas saves the id 12 as 12.0
            row[role] = re.sub(r"^(\d+)\.0$", r"\1", row[role])
        path, exact = _match(row["path"], index, wrappers, where)
        if path is None:
            unmatched.append(row["path"] or f"row {line}")
            continue
        split = split_name(row.get("split", ""))
        if row["label"] and "split" in row and not split:
            raise InputError(f"{where}: split is {row['split']!r}; write train, val or test.")
        if row["label"] and row.get("group") == "":
            raise InputError(f"{where}: the group is blank; fill it in on every row.")
        records.append((path, row["label"], split, row.get("group", ""), exact, row["path"]))
    table = pd.DataFrame(records, columns=["path", "label", "split", "site", "exact", "text"])
    beaten = table["exact"] < table.groupby("path")["exact"].transform("max")
    unmatched += list(table.loc[beaten, "text"])
    table = (
        table[~beaten & (table["label"] != "")].drop(columns=["exact", "text"]).drop_duplicates()
    )
    if len(twice := table.loc[table.duplicated(["path", "label"]), "path"]):
        raise InputError(f"{file} gives {some(twice)} two groups or splits; keep one row each.")
    return pd.DataFrame({"path": paths}).merge(table, how="left").fillna(""), unmatched


def _read_rows(file: Path, chosen: dict[str, str]) -> list[tuple[int, dict[str, str]]]:
    found = {}
    for name, grid in _grids(file).items():
        for number, heading in enumerate(grid[:HEADER_WITHIN]):
            if all(_candidates(role, heading, chosen) for role in ("path", "label")):
                found[name] = (number, grid)
                break
    if not found:
        raise InputError(
            f"{file} has no header row with a photo column and a label column; name them "
            "'path' and 'label', or use data.columns.ROLE=NAME (audit: --column ROLE=NAME)."
        )
    if len(found) > 1:
        raise InputError(f"{file} has labels in several sheets ({some(found)}); keep one.")
    ((number, grid),) = found.values()
    heading = grid[number]
    columns = _choose_columns(file, heading, chosen)
    rows = []
    for line, row in enumerate(grid[number + 1 :], number + 2):
        if any(row[len(heading) :]):
            raise InputError(f"{file}, row {line} has more cells than the header; quote the text.")
        cells = {role: row[i] if i < len(row) else "" for role, i in columns.items()}
        if (cells["path"] or cells["label"]) and row != heading:
            rows.append((line, cells))
    # A column that was added and never filled in says nothing.
    used = {"path", "label"} | {role for _, row in rows for role, cell in row.items() if cell}
    return [(line, {role: row[role] for role in used}) for line, row in rows]


def _grids(file: Path) -> dict[str, Grid]:
    """Each way to read the file as rows of text: one for each sheet, or for each delimiter."""
    try:
        if file.suffix.lower() in WORKBOOKS:
            book = CalamineWorkbook.from_path(file)
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
                for name in book.sheet_names
            }
            return {n: [list(map(_cell, row)) for row in rows] for n, rows in sheets.items()}
        text = file.read_text(encoding="utf-8-sig")
        return {
            mark: [
                list(map(_cell, row))
                for row in csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True)
            ]
            for mark in ",;\t|"
        }
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text; save it as 'CSV UTF-8' or .xlsx.") from None
    except (OSError, CalamineError, csv.Error) as error:
        raise InputError(f"{file} cannot be read ({error}); check the path and file.") from None


def _cell(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # a workbook holds the id 12 as 12.0
    text = unescape(clean_name(str(value)))
    return "" if text in SPREADSHEET_ERRORS else text


def _plain(heading: str) -> str:
    return re.sub(r"[\s_\-]", "", heading).casefold()


def _candidates(role: str, heading: list[str], chosen: dict[str, str]) -> list[int]:
    taken = {_plain(name) for other, name in chosen.items() if other != role}
    for names in [{_plain(chosen[role])}] if role in chosen else HEADINGS[role]:
        if hits := [i for i, name in enumerate(heading) if _plain(name) in names - taken]:
            return hits
    return []


def _choose_columns(file: Path, heading: list[str], chosen: dict[str, str]) -> dict[str, int]:
    columns = {}
    for role in HEADINGS:
        hits = _candidates(role, heading, chosen)
        if len(hits) > 1 or (role in chosen and not hits):
            options = some(repr(heading[i]) for i in hits or range(len(heading)))
            raise InputError(
                f"{file}: the {role} column could be {options}; name it '{role}', "
                f"or choose it with data.columns.{role}=NAME (audit: --column {role}=NAME)."
            )
        if hits:
            columns[role] = hits[0]
    unused = [name for i, name in enumerate(heading) if name and i not in columns.values()]
    if unused and "group" not in columns:
        say(
            f"{file.name}: not using {some(map(repr, unused))}. If one names the plant, plot or "
            "day, keep its photos together with data.columns.group=NAME."
        )
    return columns


def _parts(path: str) -> list[str]:
    parts = clean_name(path).casefold().replace("\\", "/").split("/")
    return [part.strip() for part in parts if part not in ("", ".")]


def _stem(name: str) -> str:
    stem, _, suffix = name.rpartition(".")
    return stem if f".{suffix}" in PHOTO_SUFFIXES else name


def _index_by_name(paths: list[str]) -> Index:
    """Paths under each of their endings, with and without the file's extension."""
    index = defaultdict(list)
    for path in paths:
        *folders, name = _parts(path)
        for start in range(len(folders) + 1):
            for spelling in {name, _stem(name)}:
                index[(*folders[start:], spelling)].append(path)
    return dict(index)


def _match(text: str, index: Index, wrappers: int, where: str) -> tuple[str | None, bool]:
    """The photo whose path ends like `text`, and whether all of `text` was matched.

    Folders above the photos' own may differ, as the table may come from another computer.
    """
    parts = _parts(text)
    for start in range(len(parts)):
        hits = index.get(tuple(parts[start:]), [])
        whole = [hit for hit in hits if len(_parts(hit)) - wrappers <= len(parts) - start]
        if start or (len(whole) == 1 and len(parts) > 1):
            hits = whole  # a row about `b/1.jpg`, which is gone, must not label `a/1.jpg`
        if len(hits) > 1:
            raise InputError(f"{where}: {text!r} could be {some(hits)}; write more of its path.")
        if hits:
            return hits[0], start == 0
    return None, False
