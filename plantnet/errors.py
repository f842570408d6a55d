"""The one exception that the commands show as a line instead of a traceback."""

from collections.abc import Collection, Iterable
from importlib.util import find_spec


class InputError(Exception):
    """Something the user can fix. The message names the cause and the remedy."""


def some(items: Iterable[object], most: int = 5) -> str:
    """The first few items, for a message that has to stay one line."""
    names = [str(item) for item in items]
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def require_choice(key: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"{key}={value} is not known; use one of {', '.join(choices)}.")


def require_flag(key: str, value: object) -> None:
    """To Hydra `no` and `off` are text, which would count as true."""
    if not isinstance(value, bool):
        raise InputError(f"{key}={value} is not allowed; use true or false.")


def require_whole(key: str, value: object, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise InputError(f"{key}={value} is not allowed; use a whole number of {least} or more.")


def require_between(key: str, value: object, low: float, high: float) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise InputError(f"{key}={value} is not allowed; use a number from {low} to {high}.")


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise InputError(
                f"{module} is not installed; in plantnet's source folder, run: "
                f'pip install ".[{extra}]"'
            )
