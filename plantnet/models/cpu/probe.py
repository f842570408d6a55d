"""The fast kernels call torch's private operators, which any release may change."""

import copy
from functools import cache

import torch
from torch import Tensor, nn

from plantnet.console import say
from plantnet.models.cpu.fused import ACTIVATIONS, FusedConv
from plantnet.models.cpu.layers import use_fast_layers

TOLERANCE = 0.03  # bf16 has three digits


@cache
def fast_kernels_work() -> bool:
    """Whether each of them runs, and agrees with the plain layers that are used otherwise."""
    try:
        with torch.random.fork_rng([]), torch.autocast("cpu", torch.bfloat16):
            torch.default_generator.manual_seed(0)
            x = torch.randn(2, 8, 6, 6).to(torch.bfloat16, memory_format=torch.channels_last)
            _check_fused(x)
            _check_gradients(x.requires_grad_())
    except Exception:  # an operator that has gone or changed can raise anything
        say(f"The fast CPU kernels do not work with torch {torch.__version__}; using its own.")
        return False
    return True


@torch.no_grad()
def _check_fused(x: Tensor) -> None:
    conv = nn.Conv2d(8, 8, 3, 2, 1)
    for activation in ACTIVATIONS:
        _require_close(FusedConv(conv, activation())(8 * x), activation()(conv(8 * x)))


def _check_gradients(x: Tensor) -> None:
    plain = nn.Conv2d(8, 8, 5, 2, 2, groups=8)
    fast = copy.deepcopy(plain)
    use_fast_layers(fast)
    got = torch.autograd.grad(fast(x).square().sum(), [x, fast.weight])
    expected = torch.autograd.grad(plain(x).square().sum(), [x, plain.weight])
    for pair in zip(got, expected, strict=True):
        _require_close(*pair)


def _require_close(got: Tensor, expected: Tensor) -> None:
    if not (got - expected).norm() <= TOLERANCE * expected.norm():
        raise ArithmeticError
