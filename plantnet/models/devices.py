"""Which device to compute on."""

import torch

from plantnet.errors import InputError


def best_accelerator() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def has_native_bf16() -> bool:
    """Whether the CPU does. Emulated, bf16 is far slower than fp32."""
    return torch.cpu._is_avx512_bf16_supported()


def autocasts_to_bf16(device: str) -> bool:
    return torch.is_autocast_enabled(device) and torch.get_autocast_dtype(device) == torch.bfloat16


def usable_device(name: str | None) -> torch.device:
    """The device of that name, or else the best one."""
    try:
        return torch.empty(0, device=name or best_accelerator()).device
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f"There is no device {name} here; use {best_accelerator()}.") from None
