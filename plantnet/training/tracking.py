"""Where a run is logged besides its own folder."""

import netrc
import os
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import numpy as np
import pandas as pd

from plantnet.console import pasteable, say
from plantnet.runs.metrics import HEADLINE, RunMetrics

if TYPE_CHECKING:
    import wandb

# The client's own limits are 90 s to start a run and for ever to finish one.
START_S, FINISH_S = 15.0, 30.0
RETRY_S = 600.0  # so that not every job of a sweep waits for a server that does not answer
_silent_until: dict[str, float] = {}


class Tracker:
    """`logger=csv`: the run folder is the whole record, and nothing leaves the machine."""

    @contextmanager
    def run(
        self, folder: Path, run_id: str, group: str | None, config: dict[str, Any]
    ) -> Iterator[None]:
        yield

    def log_epoch(self, row: dict[str, float]) -> None:
        pass

    def log_result(self, metrics: RunMetrics, mistakes: Sequence[tuple[np.ndarray, str]]) -> None:
        pass

    def log_table(self, name: str, table: pd.DataFrame) -> None:
        pass


@dataclass
class WandbTracker(Tracker):
    """`logger=wandb`. Whatever goes wrong with W&B, training goes on."""

    project: str = "plantnet"
    entity: str | None = None
    offline: bool = False
    photos: bool = False
    _run: Any = field(default=None, init=False)
    _troubled: bool = field(default=False, init=False)

    @contextmanager
    def run(
        self, folder: Path, run_id: str, group: str | None, config: dict[str, Any]
    ) -> Iterator[None]:
        self._run, self._troubled = None, False
        with _no_error_reports():
            with self._tolerating():
                run_id = self._start(folder, run_id, group, config)
            exit_code = 1
            try:
                yield
                exit_code = 0
            finally:
                if self._run is not None:
                    self._finish(exit_code, folder, run_id)

    def log_epoch(self, row: dict[str, float]) -> None:
        names = [key.replace("train_", "train/").replace("val_", "val/") for key in row]
        self._log(dict(zip(names, row.values(), strict=True)))

    def log_result(self, metrics: RunMetrics, mistakes: Sequence[tuple[np.ndarray, str]]) -> None:
        import wandb

        if self._run is None:
            return
        split = "test" if metrics.test else "val"
        with self._tolerating():
            self._run.summary.update(
                {f"{split}/{name}": getattr(metrics.held_out, name) for name in HEADLINE}
            )
        if self.photos and mistakes:
            self._log({"mistakes": [wandb.Image(x, caption=text) for x, text in mistakes]})
        classes, confusion = metrics.classes, np.array(metrics.held_out.confusion)
        cells = [[classes[a], classes[p], int(confusion[a, p])] for a, p in np.argwhere(confusion)]
        fields: list[Any] = ["Actual", "Predicted", "nPredictions"]
        chart = wandb.plot_table(
            "wandb/confusion_matrix/v1", wandb.Table(fields, cells), {f: f for f in fields}
        )
        self._log({f"{split}/confusion": chart})

    def log_table(self, name: str, table: pd.DataFrame) -> None:
        import wandb

        self._log({name: wandb.Table(dataframe=table)})

    def _start(self, folder: Path, run_id: str, group: str | None, config: dict[str, Any]) -> str:
        """Returns the id under which the run belongs on the server."""
        import wandb

        client = wandb.setup().settings  # holds `wandb offline`, `wandb disabled` and WANDB_*
        if client.mode == "disabled":
            return run_id

        def begin(mode: Any, local_id: str) -> None:
            self._run = wandb.init(
                project=self.project,
                entity=self.entity,
                dir=folder,
                id=local_id,
                name=folder.name,
                group=group,
                job_type="train" if group else "report",
                config=config,
                mode=mode,
                resume="allow",
                settings=_run_settings(client),
            )
            self._run.define_metric("*", step_metric="epoch")

        if self.offline or not _worth_trying(client):
            begin("offline", run_id)
            return run_id
        started = time.monotonic()
        try:
            begin(client.mode, run_id)
        except Exception as error:
            say(f"W&B did not take this run, so it is logged offline ({_first_line(error)}).")
            new_id = uuid.uuid4().hex[:12]  # the client holds on to the id that failed
            begin("offline", new_id)
            if "deleted" in str(error):  # the server never takes that id again
                return new_id
            if time.monotonic() - started >= self._run.settings.init_timeout:
                _silent_until[client.base_url] = time.monotonic() + RETRY_S
        return run_id

    def _finish(self, exit_code: int, folder: Path, run_id: str) -> None:
        offline, own_folder = self._run.offline, Path(self._run.dir).parent
        with self._tolerating():
            self._run.finish(exit_code)
        sync = ["wandb", "sync", "--id", run_id]
        if offline:  # the folder also holds what a resumed run logged earlier
            say(f"W&B logged offline. To upload: {pasteable(*sync, folder / 'wandb')}")
        elif self._troubled:
            say(f"To upload what W&B missed: {pasteable(*sync, '--include-online', own_folder)}")

    def _log(self, values: dict[str, Any]) -> None:
        if self._run is not None:
            with self._tolerating():
                self._run.log(values)

    @contextmanager
    def _tolerating(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the client's errors have no common class
            if not self._troubled:
                say(f"W&B failed, which does not affect the run ({_first_line(error)}).")
            self._troubled = True


@contextmanager
def _no_error_reports() -> Iterator[None]:
    """The client reports to its makers in any mode, and only this variable stops it."""
    chosen = "WANDB_ERROR_REPORTING" in os.environ
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    try:
        yield
    finally:
        if not chosen:
            del os.environ["WANDB_ERROR_REPORTING"]


def _run_settings(client: wandb.Settings) -> wandb.Settings:
    import wandb

    return wandb.Settings(
        silent=True,
        console="off",
        disable_git=True,
        reinit="create_new",
        init_timeout=client.init_timeout if "init_timeout" in client.model_fields_set else START_S,
        finish_timeout=client.finish_timeout or FINISH_S,
        finish_timeout_raises=True,
    )


def _worth_trying(client: wandb.Settings) -> bool:
    if client.mode in ("offline", "dryrun"):
        return False
    if time.monotonic() < _silent_until.get(client.base_url, 0):
        return False
    return _has_key(client)  # without one, the client would wait at a prompt


def _has_key(client: wandb.Settings) -> bool:
    if client.api_key or client.identity_token_file:
        return True
    host = urlsplit(client.base_url).netloc
    for file in (os.environ.get("NETRC"), Path.home() / ".netrc", Path.home() / "_netrc"):
        with suppress(OSError, netrc.NetrcParseError):  # where `wandb login` leaves it
            if file and netrc.netrc(file).authenticators(host):
                return True
    return False


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(".") or type(error).__name__
