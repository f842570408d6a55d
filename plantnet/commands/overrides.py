"""Hydra's command line: paths that its grammar would reject, and its errors as one line."""

import difflib
import functools
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from plantnet.errors import InputError

_PACKAGE = Path(__file__).parents[1]
# A wheel holds conf/ inside the package; a checkout, beside it.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
TEXT_KEYS = re.compile(
    r"\+*(out|run|method|init_from|model\.pretrained|data\.(root|labels|rename|splits_from|url|columns\.\w+))"
)


def run_hydra(task: Callable[[DictConfig], Any], config_name: str, arguments: list[str]) -> None:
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
    return shlex.join([*start, *map(str, arguments)])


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
        near = difflib.get_close_matches(unknown[1], _known_keys(config_name), 1, 0.5)
        hint = f"did you mean {near[0]}? " if near and near[0] != unknown[1] else ""
        return f"{unknown[1]} is not a key of this config; {hint}'--cfg job' lists the keys."
    if first.startswith("Ambiguous value"):
        return f"{first}; add -m to sweep over a list of values."
    return f"{first}; '--help' lists the choices."


def _quote_text(argument: str, sweeping: bool) -> str:
    key, _, value = argument.partition("=")
    own_quotes = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    if not TEXT_KEYS.fullmatch(key) or own_quotes or value.lower() in ("", "null", "true", "false"):
        return argument
    several = sweeping and key != "out" and not os.path.exists(os.path.expanduser(value))
    parts = value.split(",") if several else [value]
    return f"{key}=" + ",".join(
        p if p in ("true", "false", "null") else quoted_text(p) for p in parts
    )


def _known_keys(config_name: str) -> list[str]:
    keys = [folder.name for folder in CONF.iterdir() if folder.is_dir()]
    for file in [CONF / f"{config_name}.yaml", *CONF.glob("*/*.yaml")]:
        top_level = file.parent == CONF or file.read_text("utf-8").startswith("# @package _global_")
        keys += _keys(
            OmegaConf.to_container(OmegaConf.load(file)),
            "" if top_level else f"{file.parent.name}.",
        )
    return keys


def _keys(node: Any, prefix: str) -> Iterator[str]:
    for key, value in node.items() if isinstance(node, dict) else ():
        yield prefix + key
        yield from _keys(value, f"{prefix}{key}.")
