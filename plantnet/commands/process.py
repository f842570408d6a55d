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
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every terminal can show every name
        sys.stdout.reconfigure(errors="backslashreplace")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")  # on small images, more are slower
    if not os.environ.get("PLANTNET_DEBUG"):
        # Our own messages use the console, so all that is logged or warned of is the libraries'.
        logging.disable(logging.WARNING)
        warnings.simplefilter("ignore", append=True)  # last, so that -W error still counts
        os.environ["PYTHONWARNINGS"] = "ignore"
        atexit.register(_skip_last_collection)


def prepare_job_process() -> None:
    """For a job of a sweep. A launcher's worker has not been through `main`."""
    import multiprocessing

    prepare_process()
    # joblib makes its own start method the default, with which no loader or device process starts.
    if multiprocessing.get_start_method(allow_none=True) == "loky":
        multiprocessing.set_start_method(None, force=True)


def _skip_last_collection() -> None:
    """It takes a second, for objects about to vanish. Triton would list those as leaks."""
    gc.freeze()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def _keep_freed_memory() -> None:
    """glibc returns each large tensor to the system, and faulting it back halves a CPU's speed."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 2**28)
        mallopt(_M_TRIM_THRESHOLD, 2**29)
