"""`plantnet train`, which is also `python train.py`."""

import gc
import os
import traceback
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from plantnet.commands.overrides import command_line, is_multirun, resolved, run_hydra
from plantnet.commands.process import prepare_job_process
from plantnet.commands.report import show_run
from plantnet.console import results, say
from plantnet.errors import InputError
from plantnet.files import new_folder


def main(arguments: list[str]) -> None:
    arguments = [argument for argument in arguments if argument not in ("out=", "out=null")]
    if not any(argument.startswith("out=") for argument in arguments):
        out = new_folder("sweep" if is_multirun(arguments) else "run")
        # Hydra takes its overrides in one unbroken row.
        overrides = (i for i, text in enumerate(arguments) if "=" in text and text[0] != "-")
        arguments.insert(next(overrides, len(arguments)), f"out={out}")
    try:
        run_hydra(task, "train", arguments)
    except KeyboardInterrupt:
        say(f"\nStopped. To go on from the last epoch: {command_line('train', *arguments)}")
        raise


def task(config: DictConfig) -> str | None:
    if HydraConfig.get().mode == RunMode.MULTIRUN:
        return _sweep_job(config)
    from plantnet.commands.read_ahead import reading_ahead

    with reading_ahead(config, str(HydraConfig.get().runtime.choices.get("data"))):
        settings = resolved(config)
        from plantnet.commands.jobs import make_job
        from plantnet.training.run import train

    out = Path(settings["out"]).expanduser()
    metrics = train(make_job(settings), out)
    show_run(out, metrics)
    if metrics.held_out.at_chance:
        results.print("Next:   open the report, which says what to try.")
    else:
        results.print(f"Next:   {command_line('predict', out, 'PHOTOS')}")
    results.print(f"   or:  {command_line('evaluate', f'run={out}')}")
    return None


def _sweep_job(config: DictConfig) -> str | None:
    """Returns why the job failed, if it did, so that the other jobs go on."""
    prepare_job_process()
    from plantnet.commands.jobs import make_job
    from plantnet.training.run import train

    out = Path(config.out)
    try:
        metrics = train(make_job(resolved(config)), out, in_sweep=True)
    except (Exception, SystemExit) as error:
        if "SUBMITIT_EXECUTOR" in os.environ and (requeue := _exit_behind(error)):
            say(f"Requeued {out.name}.")
            raise requeue from None
        if not isinstance(error, InputError | OSError):
            traceback.print_exc()
        reason = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        say(f"Failed {out.name}: {reason}")
        return reason
    finally:
        gc.collect()  # a Trainer and its module refer to each other
    say(f"Finished {out.name}: validation F1 {metrics.val.f1:.3f}")
    return None


def _exit_behind(error: BaseException | None) -> SystemExit | None:
    """submitit exits a job that it has requeued. Slurm's killing of loaders may then hide that."""
    while error is not None and not isinstance(error, SystemExit):
        error = error.__context__
    return error
