import ctypes
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from tests.helpers import ROOT

OPENMP = Path(torch.__file__).parent / "lib/libgomp.so.1"
pytestmark = pytest.mark.skipif(
    not (OPENMP.exists() and Path("/proc/self/schedstat").exists()), reason="needs GNU OpenMP"
)

# Torch's OpenMP alone, which loads in no time. The process and its rival share one core.
SCRIPT = """
import ctypes, os, subprocess, sys, time
from plantnet.commands import crowding
from plantnet.commands.process import prepare_process

def work_until(threads):
    deadline = time.monotonic() + 60
    while len(os.listdir("/proc/self/task")) != threads:
        assert time.monotonic() < deadline

os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
prepare_process()
ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival:
    try:
        work_until(threads=4)  # the main one, the watcher, and a spare team of two
    finally:
        rival.kill()
crowding._CROWDED_SHARE = 1e9  # quiet, whatever else this machine is doing
work_until(threads=2)
"""


def test_openmp_has_more_threads_than_cores_only_while_a_rival_runs():
    environment = {k: v for k, v in os.environ.items() if "OMP_" not in k}
    subprocess.run([sys.executable, "-c", SCRIPT, OPENMP], env=environment, cwd=ROOT, check=True)


def test_torch_loads_openmp_where_the_watcher_looks():
    assert hasattr(ctypes.CDLL(None), "GOMP_parallel")
