"""Runs Lightning's Trainer over a run folder's checkpoint."""

import signal
from collections.abc import Callable

import pandas as pd
import torch
from lightning.pytorch import Trainer

from plantnet.console import say
from plantnet.csvfile import write_csv
from plantnet.data.datamodule import PhotoDataModule
from plantnet.errors import InputError
from plantnet.models.devices import unusable_cards_hidden
from plantnet.runs.folder import RunFolder
from plantnet.training.callbacks import LeaveSigterm, SaveEpoch, ShowProgress
from plantnet.training.hardware import Hardware
from plantnet.training.module import ClassifierModule


def fit(
    module: ClassifierModule,
    data: PhotoDataModule,
    run: RunFolder,
    hardware: Hardware,
    epochs: int,
    log_epoch: Callable[[dict[str, float]], None],
    in_sweep: bool,
) -> None:
    """Starts or resumes, and leaves the chosen weights in the module's network."""
    state = run.read_checkpoint() if run.checkpoint.exists() else None
    if state is None or not state["finished"]:
        if state:
            say(f"Resuming {run.path} after epoch {len(state['history'])}.")
        with unusable_cards_hidden():
            trainer = Trainer(
                **hardware.trainer_arguments(),
                max_epochs=epochs,
                callbacks=[
                    LeaveSigterm(),
                    SaveEpoch(run, log_epoch),
                    ShowProgress(lines=not in_sweep),
                ],
                default_root_dir=run.path,
                logger=False,
                enable_progress_bar=False,
                enable_model_summary=False,
                num_sanity_val_steps=0,
                use_distributed_sampler=False,  # it pads with repeats; the loaders share rows
            )
            _run_trainer(trainer, module, data, run)
        state = run.read_checkpoint()
    write_csv(run.history, pd.DataFrame(state["history"]))
    module.network.load_state_dict(state["chosen"], strict=False)


def _run_trainer(
    trainer: Trainer, module: ClassifierModule, data: PhotoDataModule, run: RunFolder
) -> None:
    resume_from = run.checkpoint if run.checkpoint.exists() else None
    try:
        trainer.fit(module, datamodule=data, ckpt_path=resume_from, weights_only=True)
    except SystemExit as stop:
        # Lightning turns both signals into an exit, which a sweep would take for a failure.
        if trainer.received_sigterm or isinstance(stop.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise
    except torch.multiprocessing.ProcessRaisedException as failure:
        _, found, message = str(failure).rpartition(f"{InputError.__name__}: ")
        if found:
            raise InputError(message.strip()) from None
        raise
    finally:
        if trainer.strategy.launcher:  # or the devices' processes would train on after a stop
            trainer.strategy.launcher.kill(signal.SIGTERM)
