"""Where a run is logged besides its own folder."""

import netrc
import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import pandas as pd

from plantnet.console import say
from plantnet.scoring.metrics import HEADLINE


class Tracker:
    """`logger=csv`: the run folder is the whole record, and nothing leaves the machine."""

    @contextmanager
    def run(
        self, folder: Path, run_id: str, group: str | None, config: dict[str, Any]
    ) -> Iterator[None]:
        yield

    def log_epoch(self, row: dict[str, float]) -> None:
        pass

    def log_result(
        self, metrics: dict[str, Any], mistakes: Sequence[tuple[np.ndarray, str]]
    ) -> None:
        pass

    def log_table(self, name: str, table: pd.DataFrame) -> None:
        pass


@dataclass
class WandbTracker(Tracker):
    project: str = "plantnet"
    entity: str | None = None
    offline: bool = False
    photos: bool = False
    _run: Any = field(default=None, init=False)

    @contextmanager
    def run(
        self, folder: Path, run_id: str, group: str | None, config: dict[str, Any]
    ) -> Iterator[None]:
        import wandb

        mode: Any = os.environ.get("WANDB_MODE", "online")
        if self.offline or (mode == "online" and not _has_key()):
            mode = "offline"  # without a key, W&B would wait at a prompt
        settings = wandb.Settings(
            mode=mode, silent=True, console="off", disable_git=True, reinit="create_new"
        )
        self._run = wandb.init(
            project=self.project,
            entity=self.entity,
            dir=folder,
            id=run_id,
            name=folder.name,
            group=group,
            job_type="train" if group else "report",
            config=config,
            resume="allow" if mode == "online" else None,
            settings=settings,
        )
        self._run.define_metric("*", step_metric="epoch")
        exit_code = 1
        try:
            yield
            exit_code = 0
        finally:
            self._run.finish(exit_code)
            if mode == "offline":
                runs = shlex.quote(str(folder / "wandb"))
                say(f"W&B logged offline. To upload: wandb sync {runs}/offline-run-*")

    def log_epoch(self, row: dict[str, float]) -> None:
        names = [key.replace("train_", "train/").replace("val_", "val/") for key in row]
        self._run.log(dict(zip(names, row.values(), strict=True)))

    def log_result(
        self, metrics: dict[str, Any], mistakes: Sequence[tuple[np.ndarray, str]]
    ) -> None:
        import wandb

        split = "test" if metrics["test"] else "val"
        classes, confusion = metrics["classes"], np.array(metrics[split]["confusion"])
        cells = [[classes[a], classes[p], int(confusion[a, p])] for a, p in np.argwhere(confusion)]
        fields: list[Any] = ["Actual", "Predicted", "nPredictions"]
        chart = wandb.plot_table(
            "wandb/confusion_matrix/v1", wandb.Table(fields, cells), {f: f for f in fields}
        )
        self._run.log({f"{split}/confusion": chart})
        if self.photos and mistakes:
            self._run.log({"mistakes": [wandb.Image(x, caption=text) for x, text in mistakes]})
        self._run.summary.update({f"{split}/{name}": metrics[split][name] for name in HEADLINE})

    def log_table(self, name: str, table: pd.DataFrame) -> None:
        import wandb

        self._run.log({name: wandb.Table(dataframe=table)})


def _has_key() -> bool:
    """Looks where `wandb login` and W&B's own variables leave a key."""
    import wandb

    if os.environ.get("WANDB_API_KEY") or os.environ.get("WANDB_IDENTITY_TOKEN_FILE"):
        return True
    host = urlsplit(wandb.setup().settings.base_url).netloc
    for file in (os.environ.get("NETRC"), Path.home() / ".netrc", Path.home() / "_netrc"):
        with suppress(OSError, netrc.NetrcParseError):
            if file and netrc.netrc(file).authenticators(host):
                return True
    return False
