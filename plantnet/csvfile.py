"""CSV files whose text stays text in a spreadsheet and reads back unchanged."""

import re
from pathlib import Path

import pandas as pd

from plantnet.files import write_text

# Apostrophes that were there already get one more, which keeps the escape reversible.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def escape(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_csv(path: Path, table: pd.DataFrame) -> None:
    safe = table.rename(columns=escape)
    for column in safe.select_dtypes(exclude="number"):
        safe[column] = safe[column].map(escape)
    write_text(path, safe.to_csv(index=False, lineterminator="\n"))


def read_csv(path: Path) -> pd.DataFrame:
    """Every cell as text, so that classes named `NA` or `007` survive."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    return table.map(unescape).rename(columns=unescape)
