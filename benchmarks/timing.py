"""Times whole commands, as a user would wait for them."""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple


class Timing(NamedTuple):
    seconds: float
    peak_gb: float  # of the largest single process
    output: str


def timed(*arguments: object, **environment: object) -> Timing:
    """Runs this Python with the arguments, and with the extra environment variables."""
    command = [sys.executable, *map(str, arguments)]
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, env=variables, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        log.seek(0)
        output = log.read()
    if status:
        sys.exit(f"{' '.join(command)} failed:\n{output[-2000:]}")
    unit = 1e9 if sys.platform == "darwin" else 1e6
    return Timing(seconds, usage.ru_maxrss / unit, output)
