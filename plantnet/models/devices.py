"""Which device to compute on, and what it can be trusted with."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch

from plantnet.console import say
from plantnet.errors import InputError

# The last builds that run on drivers for CUDA 12, and on cards older than Turing.
OLDER_TORCH = (
    'pip install --force-reinstall "torch<2.15" torchvision '
    "--index-url https://download.pytorch.org/whl/cu126"
)
OLDEST_CURRENT_CARD = (7, 5)


def usable_device(name: str | torch.device | None = None, index: int | None = None) -> torch.device:
    """A device that has run a kernel. Only `auto`, or None, settles for the CPU.

    `index` is the card to take if the name leaves that open.
    """
    name = str(name or "auto")
    if not re.fullmatch(r"auto|gpu|cpu|mps(:0)?|cuda(:(0|[1-9]\d?))?", name):
        raise InputError(f"There is no device {name}; use auto, gpu, cuda, cuda:1, mps or cpu.")
    if name == "cpu":
        return torch.device("cpu")
    if torch.backends.mps.is_available() and not name.startswith("cuda"):
        return torch.device("mps")
    if name.startswith("mps"):
        raise InputError("There is no device mps here, as it needs an Apple GPU; use auto.")
    unnamed = "cuda" if index is None else f"cuda:{index}"
    card = torch.device(name if ":" in name else unnamed)
    problem = _card_problem(card)
    if problem is None:
        return card
    if name != "auto":
        raise InputError(f"There is no device {name} here that works. {problem}")
    if torch.cuda.device_count():
        _say_once(f"Using the CPU. {problem}")
    return torch.device("cpu")


@contextmanager
def unusable_cards_hidden() -> Iterator[None]:
    """Lightning and the optimisers start CUDA for any card that is listed, even on a CPU.

    With no card at all, this saves each optimiser step a search for NVIDIA's library.
    """
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    cards = [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
    if not torch.cuda.is_initialized() and all(map(_card_problem, cards)):
        os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
    try:
        yield
    finally:
        if visible is None:
            os.environ.pop("CUDA_VISIBLE_DEVICES", None)
        else:
            os.environ["CUDA_VISIBLE_DEVICES"] = visible


def _card_problem(card: torch.device) -> str | None:
    """What stops torch from using it, and the remedy. Being listed proves nothing."""
    count = torch.cuda.device_count()
    if count == 0 and not torch.backends.cuda.is_built():
        return "This torch has no CUDA; install one from https://pytorch.org, or use the CPU."
    if count == 0:
        return "No GPU is visible; check nvidia-smi and CUDA_VISIBLE_DEVICES, or use the CPU."
    if (card.index or 0) >= count:
        return f"The last GPU is cuda:{count - 1}; use that or a lower one."
    try:
        _run_kernel(card)
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        reason = re.split(r"\n|\. ", str(error).strip())[0]
        return f"torch {torch.__version__} cannot use the GPU ({reason}); {_remedy(card, reason)}"
    return None


def _run_kernel(card: torch.device) -> None:
    torch.ones(1, device=card).add(1).item()


def _remedy(card: torch.device, reason: str) -> str:
    if "driver" in reason:
        return f"update NVIDIA's driver, or run: {OLDER_TORCH}"
    if "kernel image" not in reason:
        return "see with nvidia-smi whether it is free and sound."
    if torch.cuda.get_device_capability(card) < OLDEST_CURRENT_CARD:
        return f"for a card of its age, run: {OLDER_TORCH}"
    return "install the newest torch from https://pytorch.org."


@cache
def _say_once(message: str) -> None:
    say(message)


class _FullPrecision:
    """torch's flags are shared by all threads, so the last block to end puts them back."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.blocks = 0
        self.saved: list[tuple[Any, str]] = []

    def enter(self) -> None:
        backends: Any = torch.backends
        on_gpu = (backends.cudnn.conv, backends.cuda.matmul)
        on_cpu = (backends.mkldnn.conv, backends.mkldnn.matmul)
        with self.lock:
            self.blocks += 1
            for operation in (*on_gpu, *on_cpu):
                if operation.fp32_precision in ("tf32", "bf16"):
                    self.saved.append((operation, operation.fp32_precision))
                    operation.fp32_precision = "ieee"

    def leave(self) -> None:
        with self.lock:
            self.blocks -= 1
            while self.saved and not self.blocks:
                operation, precision = self.saved.pop()
                operation.fp32_precision = precision


_FULL_PRECISION = _FullPrecision()


@contextmanager
def full_precision() -> Iterator[None]:
    """Within it fp32 is fp32, where recent cards would round to TF32. torch.export refuses it."""
    _FULL_PRECISION.enter()
    try:
        yield
    finally:
        _FULL_PRECISION.leave()


def takes_channels_last(device: torch.device) -> bool:
    """On MPS, batch norm's gradient is wrong in that layout (PyTorch's issue 175189)."""
    return device.type != "mps"


def has_native_bf16() -> bool:
    """Whether the CPU does. Emulated, bf16 is far slower than fp32."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def autocasts_to_bf16(device: str) -> bool:
    return torch.is_autocast_enabled(device) and torch.get_autocast_dtype(device) == torch.bfloat16
