"""Every command with its defaults, and the Python API, on generated sets of several shapes."""

import argparse
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from photos import generate, label_by_folder
from timing import timed

SETS = {  # photos, classes, width and height
    "50": (50, 5, (320, 240)),
    "2500": (2500, 5, (320, 240)),
    "25000": (25_000, 5, (320, 240)),
    "12mp": (100, 5, (4000, 3000)),
    "300classes": (3000, 300, (320, 240)),
}
API = "import sys, plantnet; list(plantnet.Predictor(sys.argv[1]).predict_all(sys.argv[2]))"


def seconds_to_serve(run: Path) -> float:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    started = time.perf_counter()
    command = [sys.executable, "-m", "plantnet", "serve", str(run), "--port", port]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        ready = any(line.startswith("Open ") for line in server.stderr)
        seconds = time.perf_counter() - started
        server.terminate()
    if not ready:
        sys.exit("plantnet serve did not start.")
    return seconds


def measure(name: str, overrides: list[str], work: Path) -> None:
    count, classes, size = SETS[name]
    photos, run = work / "photos", work / "run"
    generate(photos, count, np.ones(classes), size)
    farm, table = work / "farm", work / "labels.csv"
    generate(farm, count, np.ones(classes), size, first=count)

    def note(command: str, *arguments: object, cache: str = "") -> None:
        """Each command has a cache of its own, which starts empty."""
        folder = work / f".{cache or command}"
        timing = timed("-m", "plantnet", *command.split(), *arguments, PLANTNET_CACHE=folder)
        print(f"{name} {command}: {timing.seconds:.1f} s, {timing.peak_gb:.1f} GB", flush=True)

    note("audit", photos, "--out", work / "audit")
    note("train", "data=folder", f"data.root={photos}", f"out={run}", *overrides)
    note("evaluate", f"run={run}", f"out={work / 'evaluation'}")
    note("report", run)
    note("predict", run, photos, "--csv", work / "predictions.csv")
    note("suggest", run, farm, "--count", min(8 * classes, 1000), "--out", work / "suggested")
    label_by_folder(work / "suggested", table)
    note("adapt", run, farm, "--labels", table, "--out", work / "adapted", cache="suggest")
    note("export", run, "--out", work / "model.onnx")
    note("export --app", work / "app", run)
    note("cache", cache="train")
    timing = timed("-c", API, run, photos)
    print(f"{name} Predictor: {timing.seconds:.1f} s, {timing.peak_gb:.1f} GB")
    print(f"{name} serve, until ready: {seconds_to_serve(run):.1f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--train", nargs="+", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    for name in arguments.sets:
        with tempfile.TemporaryDirectory() as work:
            measure(name, arguments.train, Path(work))


if __name__ == "__main__":
    main()
