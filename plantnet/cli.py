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
FILE_REMEDY = "; check the path, its permissions and free space."


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    configured = bool(arguments) and arguments[0] in CONFIGURED
    # Hydra reads its own arguments.
    parsed = arguments[1:] if configured else _parser().parse_args(arguments)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        from plantnet.commands.process import prepare_process

        prepare_process()
        _import_own_classes()
        command = importlib.import_module(f"plantnet.commands.{arguments[0]}")
        command.main(parsed)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has all it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        if os.environ.get("PLANTNET_DEBUG"):
            raise
        remedy = FILE_REMEDY if isinstance(error, OSError) else ""
        print(f"Error: {error}{remedy}", file=sys.stderr)
        return 1
    return 0


def _import_own_classes() -> None:
    """A run with a user's own model or data set opens only if the user names its module."""
    for module in os.environ.get("PLANTNET_IMPORT", "").replace(",", " ").split():
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise InputError(f"PLANTNET_IMPORT: {error}; add its folder to PYTHONPATH.") from None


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
    audit = command("audit", "look for copies, leaks, shortcuts and wrong labels in a set")
    audit.add_argument("photos", type=Path, metavar="PHOTOS", help="a folder or a zip file")
    audit.add_argument("--labels", type=Path, metavar="FILE", help="a CSV or Excel table")
    audit.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="ROLE=NAME",
        help="the table's heading for path, label, group or split; as data.columns.ROLE=NAME",
    )
    audit.add_argument(
        "--no-bursts",
        action="store_true",
        help="skip bursts and wrong labels, which need downloaded weights",
    )
    audit.add_argument("--out", type=Path, metavar="DIR", help="default: a new folder in runs/")

    predict = command("predict", "name the class of each photo")
    export = command("export", "write the model as one ONNX file")
    serve = command("serve", "start a web page that classifies photos")
    for user in (predict, export, serve):
        user.add_argument("run", type=Path, metavar="RUN", help="a run, or a sweep to average")
        user.add_argument("--method", help="which method of a sweep")
    for printer in (audit, predict):
        printer.add_argument("--json", action="store_true", help="print one JSON document")

    predict.add_argument("paths", type=Path, nargs="+", metavar="PATH", help="photos or folders")
    predict.add_argument("--csv", type=Path, metavar="FILE", help="write a table")
    predict.add_argument("--explain", type=Path, metavar="DIR", help="write heat maps")
    predict.add_argument("--device", help="cuda or mps, for a large model")

    export.add_argument("--out", type=Path, default=Path("model.onnx"), metavar="FILE")
    export.add_argument("--int8", action="store_true", help="store weights in 8 bits")
    export.add_argument("--photos", type=Path, help="for --int8: the run's photos, if they moved")

    serve.add_argument("--host", default="127.0.0.1", help="default: this computer only")
    serve.add_argument("--port", type=int, default=7860)
    return parser
