"""Messages and progress go to standard error, results to standard output."""

import multiprocessing
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from rich import box
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn
from rich.table import Table

T = TypeVar("T")

# Markup is off because class and file names may hold brackets.
messages = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
results = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
if not results.is_terminal:
    results.width = 200  # a pipe or a log file has no edge to wrap at


def say(message: str) -> None:
    messages.print(message)


def progress_bar() -> Progress:
    """A bar that is drawn on a terminal only, and never by jobs running side by side."""
    return Progress(
        *Progress.get_default_columns(),
        TimeElapsedColumn(),
        console=messages,
        transient=True,
        disable=not messages.is_terminal or multiprocessing.parent_process() is not None,
    )


def track(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    with progress_bar() as bar:
        yield from bar.track(items, total=total, description=description)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD)
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    results.print(table)
