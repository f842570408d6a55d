"""Training on a quiet machine and beside one busy process, with and without giving way."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from statistics import median

from timing import timed

from plantnet.parallel import cores

SETTINGS = {
    "default": {"OMP_NUM_THREADS": cores()},
    "always spinning": {"OMP_NUM_THREADS": cores(), "GOMP_SPINCOUNT": 300_000},  # OpenMP's default
    "one thread": {"OMP_NUM_THREADS": 1},
}


@contextmanager
def busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def seconds(job: list[str], environment: dict[str, int]) -> float:
    with tempfile.TemporaryDirectory() as out:
        return timed("-m", "plantnet", "train", *job, f"out={out}", **environment).seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", nargs="*", default=["data=sugarcane", "trainer.max_epochs=3"])
    parser.add_argument("--repeats", type=int, default=1)
    arguments = parser.parse_args()
    seconds([*arguments.job, "trainer.max_epochs=1"], SETTINGS["default"])  # fills the stores
    for machine, rival in {"quiet": nullcontext, "busy": busy_process}.items():
        with rival():
            for name, environment in SETTINGS.items():
                times = [seconds(arguments.job, environment) for _ in range(arguments.repeats)]
                print(f"{machine:6}{name:16}{median(times):6.1f} s", flush=True)


if __name__ == "__main__":
    main()
