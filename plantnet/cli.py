"""The `plantnet` command. It imports a command's code only to run it, so `--help` is instant."""

import argparse
import importlib
import os
import signal
import sys
from pathlib import Path

from plantnet.errors import InputError

COMMANDS = {
    "audit": "look for copies, leaks, shortcuts and wrong labels in a set",
    "train": "train a model, or with -m a sweep; takes KEY=VALUE overrides",
    "evaluate": "score a run again, or on other photos; takes KEY=VALUE overrides",
    "report": "show a run's figures, or compare runs or the methods of a sweep",
    "predict": "name the class of each photo",
    "suggest": "pick the photos from a new farm that are most worth labelling",
    "adapt": "make a new run from an old one and a few labelled photos",
    "export": "write the model as one ONNX file, or as a phone app",
    "serve": "start a web page that classifies photos",
    "cache": "show the size of the stores, or clear them",
}
CONFIGURED = ("train", "evaluate")
NEW_FOLDER = "default: a new folder in runs/"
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
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    commands = {
        name: subparsers.add_parser(name, help=text, description=text)
        for name, text in COMMANDS.items()
    }
    for name in ("predict", "export", "serve"):
        commands[name].add_argument("run", type=Path, metavar="RUN", help="or a sweep to average")
        commands[name].add_argument("--method", help="which method of a sweep")
    for name in ("export", "serve"):
        commands[name].add_argument("--title", help="what the page says that the model is for")
    _audit_arguments(commands["audit"])
    _predict_arguments(commands["predict"])
    _field_arguments(commands["suggest"], commands["adapt"])
    _export_arguments(commands["export"])

    report, serve, cache = commands["report"], commands["serve"], commands["cache"]
    report.add_argument("folders", type=Path, nargs="+", metavar="RUN_OR_SWEEP")
    _add_out(report, "where to write the report")
    serve.add_argument("--host", default="127.0.0.1", help="default: this computer only")
    serve.add_argument("--port", type=int, default=7860)
    cache.add_argument("--clear", action="store_true", help="delete the stores; only time is lost")
    return parser


def _audit_arguments(audit: argparse.ArgumentParser) -> None:
    audit.add_argument("photos", type=Path, nargs="+", metavar="PHOTOS", help="folders or zips")
    _add_labels(audit)
    audit.add_argument("--rename", type=Path, metavar="FILE", help="a table of old and new classes")
    audit.add_argument(
        "--no-bursts", action="store_true", help="skip the checks for bursts and wrong labels"
    )
    audit.add_argument("--json", action="store_true", help="print one JSON document")
    _add_out(audit, NEW_FOLDER)


def _predict_arguments(predict: argparse.ArgumentParser) -> None:
    predict.add_argument("paths", type=Path, nargs="+", metavar="PATH", help="photos or folders")
    predict.add_argument("--json", action="store_true", help="print one JSON document")
    predict.add_argument("--csv", type=Path, metavar="FILE", help="write a table")
    predict.add_argument("--explain", type=Path, metavar="DIR", help="write heat maps")
    predict.add_argument("--device", help="cuda or mps, for a large model")


def _field_arguments(suggest: argparse.ArgumentParser, adapt: argparse.ArgumentParser) -> None:
    for command in (suggest, adapt):
        command.add_argument("run", type=Path, metavar="RUN")
        command.add_argument("photos", type=Path, metavar="PHOTOS", help="a folder or a zip file")
        command.add_argument("--device", help="default: a GPU if there is one")
        _add_out(command, NEW_FOLDER)
    suggest.add_argument("--count", type=int, default=40, help="how many photos; default: 40")
    _add_labels(adapt)


def _export_arguments(export: argparse.ArgumentParser) -> None:
    target = export.add_mutually_exclusive_group()
    target.add_argument("--out", type=Path, default=Path("model.onnx"), metavar="FILE")
    target.add_argument("--app", type=Path, metavar="DIR", help="write a phone app instead")
    export.add_argument("--int8", action="store_true", help="store weights in 8 bits")
    export.add_argument("--photos", type=Path, help="for --int8: the run's photos, if they moved")


def _add_labels(command: argparse.ArgumentParser) -> None:
    command.add_argument("--labels", type=Path, metavar="FILE", help="a CSV or Excel table")
    command.add_argument(
        "--column",
        action="append",
        type=lambda text: text.partition("=")[::2],
        default=[],
        metavar="ROLE=NAME",
        help="the table's heading for path, label, group or split; as data.columns.ROLE=NAME",
    )
    command.add_argument(
        "--class-folders", metavar="WHICH", help="which nested folders are the classes"
    )


def _add_out(command: argparse.ArgumentParser, text: str) -> None:
    command.add_argument("--out", type=Path, metavar="DIR", help=text)
