"""Messages and progress go to standard error, results to standard output."""

import multiprocessing
import re
import shlex
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn
from rich.table import Table

# Markup is off because class and file names may hold brackets.
messages = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
results = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
if not results.is_terminal:
    results.width = 200  # a pipe or a log file has no edge to wrap at


def say(message: str) -> None:
    messages.print(message)


def pasteable(*arguments: object, windows: bool = sys.platform == "win32") -> str:
    """A command line that this system's shells split back into exactly these arguments."""
    quote = _quote_for_windows if windows else shlex.quote
    return " ".join(quote(str(argument)) for argument in arguments)


def _quote_for_windows(argument: str) -> str:
    """Double quotes, the only kind that both cmd.exe and PowerShell know."""
    if re.fullmatch(r"[\w+=:./\\-]+", argument):
        return argument
    if not re.search("[$%]", argument):
        return _double_quoted(argument)
    # Inside quotes, $NAME and %NAME% would be expanded, so those signs stay outside. PowerShell
    # joins the pieces only if the first is bare.
    start = re.match(r"\\*[\w./]", argument)
    bare = start.end() if start else 0
    return argument[:bare] + re.sub("[^$%]+", lambda run: _double_quoted(run[0]), argument[bare:])


def _double_quoted(text: str) -> str:
    text = re.sub(r'(\\+)(?="|$)', r"\1\1", text)  # a backslash would escape the quote after it
    return '"' + text.replace('"', '""') + '"'


def progress_bar() -> Progress:
    """A bar that is drawn on a terminal only, and never by work running side by side."""
    beside = multiprocessing.parent_process() or threading.current_thread().daemon
    return Progress(
        *Progress.get_default_columns(),
        TimeElapsedColumn(),
        console=messages,
        transient=True,
        disable=not messages.is_terminal or bool(beside),
    )


def track[T](items: Iterable[T], description: str, total: int) -> Iterator[T]:
    with progress_bar() as bar:
        yield from bar.track(items, total=total, description=description)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD)
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    results.print(table)
