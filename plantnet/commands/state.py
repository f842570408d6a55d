"""Undoes what Lightning and torch change for the whole process, for callers from Python."""

import logging
import os
import random
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# Lightning announces each device and offers tips; our own messages say all that matters.
CHATTY_LOGGERS = ("lightning.pytorch", "lightning.fabric")


@contextmanager
def environment_kept() -> Iterator[None]:
    """Our libraries set variables and draw random numbers, even as they are imported."""
    draws = random.getstate()
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
        random.setstate(draws)


@contextmanager
def state_kept() -> Iterator[None]:
    import cv2
    import numpy as np
    import torch

    with ExitStack() as stack:
        stack.enter_context(environment_kept())
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="lightning|torch")
        cards = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
        stack.enter_context(torch.random.fork_rng(cards))
        stack.callback(np.random.set_state, np.random.get_state())
        stack.callback(cv2.setNumThreads, cv2.getNumThreads())
        cv2.setNumThreads(0)  # its pool would compete with torch's
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        stack.callback(
            torch.use_deterministic_algorithms,
            torch.are_deterministic_algorithms_enabled(),
            warn_only=torch.is_deterministic_algorithms_warn_only_enabled(),
        )
        stack.enter_context(torch.enable_grad())  # a notebook may have turned gradients off
        for logger in map(logging.getLogger, CHATTY_LOGGERS):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        if threading.current_thread() is threading.main_thread():
            # After Ctrl-C, Lightning leaves it ignored.
            stack.callback(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        yield
