"""Everything that one run is made from, as objects."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from torch.optim import Optimizer

from plantnet.data.datamodule import PhotoDataModule
from plantnet.models.classifier import Classifier
from plantnet.runs.identity import Identity, Settings
from plantnet.training.hardware import HardwareRequest
from plantnet.training.options import FitOptions
from plantnet.training.schedulers import Policy
from plantnet.training.tracking import Tracker


@dataclass(kw_only=True)
class Job:
    data: PhotoDataModule
    make_network: Callable[..., Classifier]  # takes `num_classes`
    make_optimizer: Callable[..., Optimizer]
    make_scheduler: Callable[..., Policy]
    make_tracker: Callable[[], Tracker]
    options: FitOptions
    epochs: int
    seed: int
    views: int  # flips that a prediction averages
    hardware: HardwareRequest
    init_from: Path | None
    drop_classes: bool
    identity: Identity
    defaults: Identity  # see `as_recorded`
    settings: Settings  # for the record
