"""The `plantnet` command. It imports a command's code only to run it, so `--help` is instant."""

import argparse
import importlib
import os
import signal
import sys
from pathlib import Path

from plantnet.errors import InputError

CONFIGURED = {
    "train": "train a model, or with -m a sweep; takes KEY=VALUE overrides",
    "evaluate": "score a run again, or on other photos; takes KEY=VALUE overrides",
}


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    configured = bool(arguments) and arguments[0] in CONFIGURED
    parsed = arguments[1:] if configured else _parser().parse_args(arguments)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        importlib.import_module("plantnet.commands.process").prepare_process()
        importlib.import_module(f"plantnet.commands.{arguments[0]}").main(parsed)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has all it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        if os.environ.get("PLANTNET_DEBUG"):
            raise
        remedy = "; check the path, its permissions and free space." * isinstance(error, OSError)
        print(f"Error: {error}{remedy}", file=sys.stderr)
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="plantnet", description="From plant photos to a classifier, with honest figures."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, text: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=text, description=text)

    for name, text in CONFIGURED.items():
        command(name, text)

    report = command("report", "show a run's figures, or compare the methods of a sweep")
    report.add_argument("folder", type=Path, metavar="RUN_OR_SWEEP")
    return parser
