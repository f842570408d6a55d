"""Gives each photo the label, group and split that a table has for it."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from plantnet.console import say
from plantnet.errors import InputError, require_choice, some
from plantnet.photos.columns import HEADINGS, Row, read_rows
from plantnet.photos.layout import split_name
from plantnet.photos.matching import PhotoIndex

# Past this share of photos with several labels, they are no slips: the set is multi-label.
MOST_DISPUTED = 0.05
# How Label Studio and pandas write a list into a cell.
LIST_CELL = re.compile(r"""(?:\{"choices": ?)?\[(["'].*["'])\]\}?""")


def read_labels(
    file: Path, paths: list[str], columns: Mapping[str, str | None]
) -> tuple[pd.DataFrame, list[str]]:
    """The photos that have a row, and what the rows name that match no photo.

    Each has `path`, `label`, `split`, `site`, and `disputed` if it was given several labels.
    `columns` names the heading for a role where the usual ones do not apply.
    """
    for role in columns:
        require_choice("data.columns", role, HEADINGS)
    rows = read_rows(file, {role: str(name) for role, name in columns.items() if name})
    rows_of, unmatched = _match_rows(file, _tidy(file, rows), paths)
    records, disputed = [], {}
    for path in filter(rows_of.__contains__, paths):
        own = rows_of[path]
        labels = sorted({label for row in own for label in row.labels})
        if len(labels) > 1:
            disputed[path] = labels
        label = labels[0] if len(labels) == 1 else ""
        records.append((path, label, *_split_and_site(file, path, own), path in disputed))
    if len(disputed) > max(2, MOST_DISPUTED * len(rows_of)):
        examples = some((f"{path}: {' + '.join(labels)}" for path, labels in disputed.items()), 2)
        raise InputError(
            f"{file} gives several labels to {len(disputed)} photos ({examples}), and multi-label "
            "sets are not supported; give each photo one label, with a name of its own for a "
            "mixture, or choose one column with data.columns.label=NAME."
        )
    return pd.DataFrame(records, columns=["path", "label", "split", "site", "disputed"]), unmatched


def _tidy(file: Path, rows: list[Row]) -> list[Row]:
    """The rows with whole numbers spelt one way, and with lists of labels taken apart."""
    cells = {label for row in rows for label in row.labels}
    meanings = _meanings(cells)
    if "NA" in cells:
        say(f"{file.name}: NA is read as a class. If it means no label, empty those cells.")
    return [
        replace(
            row,
            photo=_whole(row.photo),
            labels=tuple(label for cell in row.labels for label in meanings[cell]),
            group=row.group and _whole(row.group),
        )
        for row in rows
    ]


def _whole(text: str) -> str:
    """pandas saves the id 12 as 12.0."""
    return re.sub(r"^(-?\d+)[.,]00?$", r"\1", text)


def _meanings(cells: set[str]) -> dict[str, list[str]]:
    """The labels that each cell stands for. A list is known by its parts being labels too."""
    meanings = {}
    for cell in cells:
        parts = re.split(r" ?[;|] ?| ?,(?!\d) ?", cell)
        if listed := LIST_CELL.fullmatch(cell):
            meanings[cell] = re.split(r"""["'], ?["']""", listed[1][1:-1])
        elif len(parts) > 1 and cells.issuperset(parts):
            meanings[cell] = parts
        else:
            meanings[cell] = [_whole(cell) if _whole(cell) in cells else cell]
    spaced = {cell: cell.split() for cell in cells if " " in cell and cells >= set(cell.split())}
    # One or two such names are chance, as with `yellow`, `rust` and `yellow rust`.
    return meanings | spaced if len(spaced) > 2 else meanings


def _match_rows(
    file: Path, rows: list[Row], paths: list[str]
) -> tuple[dict[str, list[Row]], list[str]]:
    """Each photo's rows, and what the other rows name. A whole match beats a partial one."""
    index = PhotoIndex(paths)
    found = [(row, *index.find(row.photo, f"{file}, row {row.line}")) for row in rows]
    matched_whole = {path for _, path, exact in found if exact}
    rows_of, unmatched = defaultdict(list), []
    for row, path, exact in found:
        if path is not None and (exact or path not in matched_whole):
            rows_of[path].append(row)
        else:
            unmatched.append(row.photo or f"row {row.line}")
    return rows_of, unmatched


def _split_and_site(file: Path, path: str, rows: list[Row]) -> tuple[str, str]:
    labelled = [row for row in rows if row.labels]
    for row in labelled:
        where = f"{file}, row {row.line}"
        if row.split is not None and not split_name(row.split):
            raise InputError(f"{where}: split is {row.split!r}; write train, val or test.")
        if row.group == "":
            raise InputError(f"{where}: the group is blank; fill it in on every row.")
    places = {(split_name(row.split or ""), row.group or "") for row in labelled or rows[:1]}
    if len(places) > 1:
        raise InputError(f"{file} gives {path} two groups or splits; keep one row for it.")
    return places.pop()
