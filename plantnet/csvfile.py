"""CSV files whose text stays text in a spreadsheet and reads back unchanged."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from plantnet.files import write_text

if TYPE_CHECKING:  # importing pandas would double the time to predict one photo
    import pandas as pd

# Apostrophes that were there already get one more, which keeps the escape reversible.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def escape(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_rows(path: Path, rows: Iterable[Iterable[object]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(escape, row) for row in rows)
    write_text(path, text.getvalue())


def write_csv(path: Path, table: pd.DataFrame) -> None:
    safe = table.rename(columns=escape)
    for column in safe.select_dtypes(exclude="number"):
        safe[column] = safe[column].map(escape)
    write_text(path, safe.to_csv(index=False, lineterminator="\n"))


def read_csv(path: Path) -> pd.DataFrame:
    """Every cell as text, so that classes named `NA` or `007` survive."""
    import pandas as pd

    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    return table.map(unescape).rename(columns=unescape)
