"""Chooses the device, the precision and the parallel strategy from what the machine has."""

import multiprocessing
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from lightning.pytorch.plugins.environments import LightningEnvironment

from plantnet.errors import InputError, require_choice, require_whole
from plantnet.models.devices import has_native_bf16, usable_device

ACCELERATORS = ("auto", "cpu", "cuda", "gpu", "mps")
PRECISIONS = ("auto", "32", "32-true", "16-mixed", "bf16-mixed")


def best_precision(device: torch.device) -> str:
    if device.type == "cuda":
        return "bf16-mixed" if torch.cuda.get_device_capability(device)[0] >= 8 else "16-mixed"
    if device.type == "cpu" and has_native_bf16():
        return "bf16-mixed"
    return "32-true"


@dataclass(frozen=True)
class Hardware:
    device: torch.device  # the first, if there are several
    devices: int
    precision: str

    def __str__(self) -> str:
        where = str(self.device) if self.devices == 1 else f"{self.devices} x {self.device.type}"
        return f"{where}, precision {self.precision}"

    def trainer_arguments(self) -> dict[str, Any]:
        return {
            "accelerator": self.device.type,
            "devices": self.devices if self.device.index is None else [self.device.index],
            "precision": self.precision,
            # Plain `ddp` would rerun the whole command, and so the whole sweep, in each process.
            "strategy": "ddp_spawn" if self.devices > 1 else "auto",
            # Each job starts its own processes, also under Slurm.
            "plugins": [LightningEnvironment()],
        }


@dataclass(frozen=True)
class HardwareRequest:
    """The `trainer.*` keys. The machine is looked at only when a run starts on it."""

    accelerator: str = "auto"
    devices: int = 1
    precision: str | int = "auto"

    def __post_init__(self) -> None:
        require_choice("trainer.accelerator", self.accelerator, ACCELERATORS)
        require_choice("trainer.precision", str(self.precision), PRECISIONS)
        require_whole("trainer.devices", self.devices, 1)

    @cached_property
    def device(self) -> torch.device:
        device = usable_device(self.accelerator, _own_gpu() if self.devices == 1 else None)
        kind = device.type
        present = {"cuda": torch.cuda.device_count(), "mps": 1}
        if self.devices > present.get(kind, self.devices):
            raise InputError(
                f"This machine has {present[kind]} {kind} devices, not {self.devices}; "
                "lower trainer.devices or use trainer.accelerator=cpu."
            )
        return device

    def choose(self, on_features: bool) -> Hardware:
        precision = "32-true" if str(self.precision) == "32" else str(self.precision)
        if precision == "auto":  # on one small layer, casting costs more than it saves
            precision = "32-true" if on_features else best_precision(self.device)
        if precision == "16-mixed" and self.device.type == "cpu":  # as Lightning would, unsaid
            precision = "bf16-mixed"
        return Hardware(self.device, self.devices, precision)


def _own_gpu() -> int:
    """joblib numbers its workers, which spreads side-by-side jobs over the GPUs."""
    number = re.search(r"\d+$", multiprocessing.current_process().name)
    return int(number[0]) % max(torch.cuda.device_count(), 1) if number else 0
