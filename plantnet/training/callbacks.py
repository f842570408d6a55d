"""What happens around the training loop: checkpoints, history and the progress bar."""

import logging
import signal
import threading
from collections.abc import Callable
from typing import Any

import pandas as pd
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.callbacks import Checkpoint
from rich.progress import Progress

from plantnet.console import progress_bar, say
from plantnet.csvfile import write_csv
from plantnet.files import atomic
from plantnet.runs.folder import RunFolder


class SaveEpoch(Checkpoint):
    """Lightning calls a `Checkpoint` after the module has closed the epoch."""

    def __init__(self, run: RunFolder, log: Callable[[dict[str, float]], None]) -> None:
        self.run = run
        self.log_epoch = log

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        if not trainer.is_global_zero:
            trainer.save_checkpoint(self.run.checkpoint)  # only takes part; rank 0 writes
            return
        with atomic(self.run.checkpoint) as scratch:
            trainer.save_checkpoint(scratch)
        write_csv(self.run.history, pd.DataFrame(module.history))
        self.log_epoch(module.history[-1])


class LeaveSigterm(Callback):
    """Takes SIGTERM back from Lightning, which would end a job that submitit means to go on.

    No last checkpoint is needed, as each epoch has left one.
    """

    def setup(self, *_: Any, **__: Any) -> None:
        self.handler = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, *_: Any) -> None:
        if self.handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, self.handler)


class ShowProgress(Callback):
    """A bar on a terminal, and a line an epoch in a log."""

    bar: Progress | None = None

    def __init__(self, lines: bool) -> None:
        self.lines = lines
        self.muted_up_to = logging.root.manager.disable

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A process started for another device is as quiet as its parent."""
        self.__dict__.update(state)
        logging.disable(self.muted_up_to)

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self.bar = progress_bar()
        total = module.steps_per_epoch * trainer.max_epochs
        self.task = self.bar.add_task("Training", total=total, completed=module.policy.last_epoch)
        self.bar.start()

    def on_train_batch_end(self, trainer: Trainer, module: Any, *_: Any) -> None:
        if self.bar:
            self.bar.update(self.task, completed=module.policy.last_epoch)

    def on_train_epoch_start(self, trainer: Trainer, module: Any) -> None:
        text = f"Epoch {trainer.current_epoch + 1}/{trainer.max_epochs}"
        if module.history:
            text += f", validation F1 so far {module.history[-1]['val_f1']:.3f}"
        if self.bar and not self.bar.disable:
            self.bar.update(self.task, description=text)
        elif self.lines and trainer.is_global_zero:
            say(text)

    def on_train_end(self, *_: Any) -> None:
        if self.bar:
            self.bar.stop()
        self.bar = None

    def on_exception(self, *_: Any) -> None:
        self.on_train_end()
