"""Stops torch's idle threads from spinning while other work needs the cores.

On Linux they are GNU OpenMP's, which spin for milliseconds after each operator. That is fastest on
a quiet machine, but on a busy one a thread spins on the very core that its partner is waiting for.
No fixed spin count suits both, and fewer threads would change a run's rounding. GNU OpenMP does
cut the spin to microseconds whenever it has more threads than cores, so we keep some spare ones
asleep for as long as the machine is crowded.
"""

import ctypes
import functools
import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from plantnet.parallel import cores

_LOOK_S = 0.25
_CROWDED_SHARE = 0.15  # of that time, spent waiting for a core


@functools.cache
def give_way_when_crowded() -> None:
    users_choice = "OMP_WAIT_POLICY" in os.environ or "GOMP_SPINCOUNT" in os.environ
    if Path("/proc/self/schedstat").exists() and not users_choice:
        threading.Thread(target=_watch, daemon=True).start()


def _watch() -> None:
    with suppress(RuntimeError):  # no thread can start while Python exits
        while True:
            if _crowded() and hasattr(ctypes.CDLL(None), "GOMP_parallel"):  # torch has loaded it
                owner = threading.Thread(target=_keep_spare_threads, daemon=True)
                owner.start()
                owner.join()


def _keep_spare_threads() -> None:
    """OpenMP's threads live as long as the thread that first gave them work."""
    loaded = ctypes.CDLL(None)
    loaded.GOMP_parallel(loaded.getpid, None, cores() + 1, 0)
    while _crowded():
        pass


def _crowded() -> bool:
    before = _seconds_waited()
    time.sleep(_LOOK_S)
    after = _seconds_waited()
    waited = sum(after[thread] - before[thread] for thread in after.keys() & before.keys())
    return waited > _CROWDED_SHARE * _LOOK_S


def _seconds_waited() -> dict[str, float]:
    """How long each of this process's threads has been ready to run, with no core to run on."""
    waited = {}
    for thread in os.listdir("/proc/self/task"):
        with suppress(OSError):  # it has just ended
            _, nanoseconds, _ = Path(f"/proc/self/task/{thread}/schedstat").read_bytes().split()
            waited[thread] = int(nanoseconds) / 1e9
    return waited
