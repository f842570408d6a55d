"""Reads a CSV file or a workbook, as people save them, into rows of clean text."""

import csv
import locale
import re
from dataclasses import dataclass
from pathlib import Path

from bs4 import UnicodeDammit
from python_calamine import CalamineError, CalamineWorkbook

from plantnet.csvfile import unescape
from plantnet.errors import InputError
from plantnet.photos.spelling import clean_name

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
DELIMITERS = ",;\t|"
NO_VALUE = {
    *("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"),
    *("N/A", "n/a", "NaN", "nan", "<NA>", "NULL"),
}
QUOTED_OR_BARE_NA = re.compile(r'("[^"]*")|(?<![^,;\t\r\n])NA(?![^,;\t\r\n])')


@dataclass(frozen=True)
class Sheet:
    """One way to read a file: a workbook's sheet, or a text file with one delimiter."""

    name: str
    rows: list[list[str]]
    flaw: str | None = None  # matters only if this turns out to be the way to read the file

    def require_sound(self) -> None:
        if self.flaw:
            raise InputError(self.flaw)


def read_sheets(file: Path) -> list[Sheet]:
    try:
        if file.suffix.lower() in WORKBOOKS:
            return _read_workbook(file)
        text = _read_text(file)
    except (OSError, CalamineError) as error:
        raise InputError(f"{file} cannot be read ({error}); check the path and file.") from None
    if text.startswith('"'):  # R quotes all text, and writes a missing value as a bare NA
        text = QUOTED_OR_BARE_NA.sub(lambda match: match[1] or "", text)
    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)
    return [_split_lines(file, lines, mark) for mark in DELIMITERS]


def _read_workbook(file: Path) -> list[Sheet]:
    book = CalamineWorkbook.from_path(file)
    sheets = []
    for name in book.sheet_names:
        rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
        sheets.append(Sheet(name, [list(map(_cell, row)) for row in rows]))
    return sheets


def _read_text(file: Path) -> str:
    # Excel's "Unicode text" has a byte-order mark; its plain "CSV" is in the computer's code page.
    # The order is fixed, as detectors that guess take some UTF-8 tables for Western text.
    encodings = ["utf-8", locale.getencoding(), "windows-1252"]
    return UnicodeDammit(file.read_bytes(), user_encodings=encodings).unicode_markup or ""


def _split_lines(file: Path, lines: list[str], mark: str) -> Sheet:
    reader = csv.reader(lines, delimiter=mark, skipinitialspace=True)
    rows: list[list[str]] = []
    start = 0
    try:
        for row in reader:
            if reader.line_num > start + 1:
                _require_one_record(lines[start : reader.line_num], mark)
            rows.append(list(map(_cell, row)))
            start = reader.line_num
    except csv.Error:
        flaw = f'{file}, line {start + 1} opens a quote (") and does not close it; remove it.'
        return Sheet(mark, rows, flaw)
    return Sheet(mark, rows)


def _require_one_record(lines: list[str], mark: str) -> None:
    """A cell may span lines, but a stray quote must not swallow the rows below it."""
    row, *_ = csv.reader(lines, delimiter=mark, skipinitialspace=True, strict=True)
    each_is_a_row = all(line.count(mark) == len(row) - 1 for line in lines)
    if each_is_a_row and len(row) > 1 and not any(", " in cell for cell in row):
        raise csv.Error


def _cell(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # a workbook holds the id 12 as 12.0
    text = unescape(clean_name(str(value)))
    return "" if text in NO_VALUE else text
