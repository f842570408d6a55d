"""Chooses the device, the precision and the parallel strategy from what the machine has."""

import multiprocessing
import os
import re
from typing import Any

import torch
from lightning.pytorch.plugins.environments import LightningEnvironment

from plantnet.errors import InputError, require_choice, require_whole
from plantnet.models.devices import best_accelerator, has_native_bf16

PRECISIONS = ("auto", "32", "32-true", "16-mixed", "bf16-mixed")


def best_precision(accelerator: str) -> str:
    if accelerator == "cuda":
        return "bf16-mixed" if torch.cuda.get_device_capability()[0] >= 8 else "16-mixed"
    if accelerator == "cpu" and has_native_bf16():
        return "bf16-mixed"
    return "32-true"


def trainer_hardware(
    accelerator: str, devices: int, precision: str | int, on_features: bool = False
) -> dict[str, Any]:
    """Arguments for Lightning's Trainer."""
    require_choice("trainer.accelerator", accelerator, ("auto", "cpu", "cuda", "gpu", "mps"))
    require_choice("trainer.precision", str(precision), PRECISIONS)
    require_whole("trainer.devices", devices, 1)
    accelerator = best_accelerator() if accelerator in ("auto", "gpu") else accelerator
    present = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}
    if devices > present.get(accelerator, devices):
        raise InputError(
            f"This machine has {present[accelerator]} {accelerator} devices, not {devices}; "
            "lower trainer.devices or use trainer.accelerator=cpu."
        )
    if not present["cuda"]:
        # Lightning turns this on, and every optimiser step then searches for NVIDIA's library.
        os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "0"
    if precision == "auto":  # on one small layer, casting costs more than it saves
        precision = "32-true" if on_features else best_precision(accelerator)
    return {
        "accelerator": accelerator,
        "devices": [_own_gpu()] if accelerator == "cuda" and devices == 1 else devices,
        "precision": precision,
        # Plain `ddp` would rerun the whole command, and so the whole sweep, in each process.
        "strategy": "ddp_spawn" if devices > 1 else "auto",
        # Each job starts its own processes, also under Slurm.
        "plugins": [LightningEnvironment()],
    }


def _own_gpu() -> int:
    """joblib numbers its workers, which spreads side-by-side jobs over the GPUs."""
    number = re.search(r"\d+$", multiprocessing.current_process().name)
    return int(number[0]) % torch.cuda.device_count() if number else 0
