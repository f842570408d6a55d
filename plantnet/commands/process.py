"""Process-wide settings for the commands. The library itself changes none of them."""

import atexit
import ctypes
import gc
import io
import logging
import os
import platform
import sys
import warnings

from plantnet.commands.crowding import give_way_when_crowded

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def prepare_process() -> None:
    _keep_freed_memory()
    give_way_when_crowded()
    gc.set_threshold(200_000, 100)  # by default, a quarter of the import time goes on collecting
    atexit.register(gc.freeze)  # and a second goes on collecting what is about to vanish
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every terminal can show every name
        sys.stdout.reconfigure(errors="backslashreplace")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if not os.environ.get("PLANTNET_DEBUG"):
        # Our own messages use the console, so all that is logged or warned of is the libraries'.
        logging.disable(logging.WARNING)
        warnings.simplefilter("ignore")
        os.environ["PYTHONWARNINGS"] = "ignore"


def _keep_freed_memory() -> None:
    """glibc returns each large tensor to the system, and faulting it back halves a CPU's speed."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 2**28)
        mallopt(_M_TRIM_THRESHOLD, 2**29)
