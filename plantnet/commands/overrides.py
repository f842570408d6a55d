"""Hydra's command line: paths that its grammar would reject, and its errors as one line."""

import argparse
import functools
import os
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, cast
from unittest.mock import patch

import hydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from plantnet.commands.keys import known_keys, meant_key, our_name
from plantnet.commands.resolvers import register_resolvers
from plantnet.console import pasteable
from plantnet.errors import InputError

_PACKAGE = Path(__file__).parents[1]
# A wheel holds conf/ inside the package; a checkout, beside it.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
TEXT_KEYS = re.compile(
    r"\+*(out|run|method|init_from|model\.pretrained|data\.(root|labels|rename|splits_from|url|columns\.\w+))"
)
LIST_KEYS = re.compile(r"\+*data\.(root|labels)")

register_resolvers()


def run_hydra(task: Callable[[DictConfig], Any], config_name: str, arguments: list[str]) -> None:
    _refuse_others_names(arguments, config_name)
    sweeping = is_multirun(arguments)
    # argparse takes no overrides after a flag that follows other overrides.
    arguments = [a for a in arguments if a not in ("-m", "--multirun")]
    quoted = ["-m"] * sweeping + [_quote_text(argument, sweeping) for argument in arguments]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # raise, so that the message can be ours
    original, sys.argv = sys.argv, [sys.argv[0], *quoted]
    failures: list[Exception] = []

    @functools.wraps(task)
    def quietly(config: DictConfig) -> Any:
        """Hydra would put a line of its own before an error that passes through it."""
        try:
            return task(config)
        except (InputError, OSError, OmegaConfBaseException) as error:
            failures.append(error)

    try:
        # argparse refuses a help text that is no string, and Hydra 1.3 has one (its issue 3121).
        with patch.object(argparse.ArgumentParser, "_check_help"):
            hydra.main(str(CONF), config_name, version_base="1.3")(task if sweeping else quietly)()
        if failures:
            raise failures[0]
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(explain(error, config_name)) from None
    finally:
        sys.argv = original


def is_multirun(arguments: Sequence[str]) -> bool:
    return "-m" in arguments or "--multirun" in arguments


def resolved(config: DictConfig) -> dict[str, Any]:
    keys = [str(key) for key in config if key != "hydra"]
    plain = OmegaConf.to_container(
        OmegaConf.masked_copy(config, keys), resolve=True, throw_on_missing=True
    )
    return cast(dict[str, Any], plain)


def quoted_text(text: str) -> str:
    return QuotedString(text.replace("${", r"\${"), Quote.single).with_quotes()


def command_line(command: str, *arguments: object) -> str:
    """A command that can be pasted back, in the form that the user started this one."""
    script = Path(sys.argv[0])
    start = ["plantnet", command]
    if script.name in ("train.py", "evaluate.py") and command in ("train", "evaluate"):
        start = ["python", str(script.with_name(f"{command}.py"))]
    return pasteable(*start, *arguments)


def explain(error: Exception, config_name: str) -> str:
    first = str(error).strip().splitlines()[0]
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        return f"{group}={name} is not known; use one of {', '.join(error.options)}."
    if isinstance(error, MissingMandatoryValue):
        return f"{error.full_key} is needed; add {error.full_key}=VALUE."
    if isinstance(error, OverrideParseException):
        return f"Cannot read {error.override!r}; write KEY=VALUE, with odd text in quotes."
    if unknown := re.match(r"Could not override '([^']+)'", first):
        meant = meant_key(unknown[1], known_keys(CONF, config_name))
        hint = f"did you mean {meant}? " if meant else ""
        return f"{unknown[1]} is not a key of this config; {hint}'--cfg job' lists the keys."
    if first.startswith("Ambiguous value"):
        return f"{first}; add -m to sweep over a list of values."
    return f"{first}; '--help' lists the choices."


def _refuse_others_names(arguments: Sequence[str], config_name: str) -> None:
    """Hydra would take `+lr=0.1` and use it for nothing, and answer `--epochs 3` with its usage."""
    for argument in arguments:
        name = re.match(r"(\++|--)([\w-]+)(=|$)", argument)
        if not name or argument == "--run" or f"${{{name[2]}}}" in " ".join(arguments):
            continue
        key = our_name(name[2], known_keys(CONF, config_name))
        if key and (name[1] == "--" or key != name[2]):
            raise InputError(f"{name[1]}{name[2]} is not a key of this config; use {key}=VALUE.")


def _quote_text(argument: str, sweeping: bool) -> str:
    key, _, value = argument.partition("=")
    if not TEXT_KEYS.fullmatch(key) or not value:
        return argument
    choices = _comma_separated(value) if sweeping and key != "out" else [value]
    quote = _quote_list if LIST_KEYS.fullmatch(key) else _quote_path
    return f"{key}=" + ",".join(map(quote, choices))


def _quote_list(text: str) -> str:
    if not (text.startswith("[") and text.endswith("]")) or _exists(text):
        return _quote_path(text)
    paths = [path.strip() for path in _comma_separated(text[1:-1])]
    return "[" + ",".join(_quote_path(path) for path in paths if path) + "]"


def _quote_path(text: str) -> str:
    is_word = text.lower() in ("null", "true", "false")
    return text if is_word or _in_quotes(text) else quoted_text(text)


def _comma_separated(text: str) -> list[str]:
    """A comma separates unless it is in brackets, in quotes or in the name of an existing path."""
    pieces = text.split(",")
    starts = [",".join(pieces[: count + 1]) for count in range(len(pieces))]
    existing = [start for start in starts if _exists(start.strip())]
    first = existing[-1] if existing else next(filter(_closed, starts), text)
    return [text] if first == text else [first, *_comma_separated(text[len(first) + 1 :])]


def _closed(text: str) -> bool:
    text = text.strip()
    return _in_quotes(text) if text.startswith(("'", '"')) else text.count("[") == text.count("]")


def _in_quotes(text: str) -> bool:
    return len(text) > 1 and text[0] == text[-1] and text[0] in "'\""


def _exists(path: str) -> bool:
    return os.path.exists(os.path.expanduser(path))
