"""Runs a network over many batches, with all of a CPU's cores."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import torch

from plantnet.parallel import in_parallel

T = TypeVar("T")
R = TypeVar("R")


def map_batches(work: Callable[[T], R], batches: Sequence[T], device: torch.device) -> Iterator[R]:
    """`map` without gradients. Each core takes whole batches, which beats sharing each operator.

    A sweep's worker, which has one thread, thus also uses the cores of those that wait for it.
    """
    work = torch.no_grad()(work)
    if device.type != "cpu" or len(batches) == 1:
        yield from map(work, batches)
        return
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield from in_parallel(work, batches)
    finally:
        torch.set_num_threads(threads)
