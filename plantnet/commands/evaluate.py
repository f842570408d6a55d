"""`plantnet evaluate`, which is also `python evaluate.py`."""

from pathlib import Path

from omegaconf import DictConfig

from plantnet.commands.overrides import is_multirun, run_hydra
from plantnet.commands.report import show_run
from plantnet.errors import InputError
from plantnet.files import new_folder


def main(arguments: list[str]) -> None:
    if is_multirun(arguments):
        raise InputError("evaluate takes one run at a time; leave out -m.")
    run_hydra(task, "evaluate", arguments)


def task(config: DictConfig) -> None:
    from plantnet.commands.evaluating import evaluate_into

    out = Path(config.out or new_folder("evaluation")).expanduser()
    show_run(out, evaluate_into(out, config))
