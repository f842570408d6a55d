"""On a real Slurm cluster: a job that hits its time limit resumes, and Ctrl-C cancels a sweep.

Run it on a login node, with a folder that the nodes share:

    python benchmarks/slurm.py /shared/check hydra.launcher.partition=NAME
"""

import argparse
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from timing import timed

SWEEP = [
    *("-m", "plantnet", "train", "-m", "hydra/launcher=submitit_slurm"),
    *("hydra.launcher.cpus_per_task=1", "trainer.accelerator=cpu"),
    *("data=demo", "data.per_class=20", "data.grouping=copies", "data.workers=1"),
    *("model=dual_stream", "model.size=64", "model.widths=[16,16,16]"),
]
# Slurm sends its warning up to a minute early, and the job must have started by then.
SHORT_LIMIT = ["hydra.launcher.timeout_min=2", "hydra.launcher.signal_delay_s=45"]


def check(claim: str, holds: bool) -> None:
    print(f"{'ok' if holds else 'FAILED':7}{claim}", flush=True)
    if not holds:
        sys.exit(1)


def requeue(job: list[str], folder: Path) -> None:
    timed(*job, *SHORT_LIMIT, f"out={folder / 'broken'}")
    logs = "".join(log.read_text("utf-8") for log in folder.glob("broken/.submitit/*/*_log.*"))
    resumed = logs.count("Resuming")
    check(f"the job was requeued and resumed {resumed} times (if 0, raise --epochs)", resumed > 0)
    timed(*job, f"out={folder / 'unbroken'}")
    runs = [next(folder.glob(f"{name}/*fold0*")) for name in ("broken", "unbroken")]
    first, second = (load_file(run / "model.safetensors") for run in runs)
    check("its weights equal an unbroken job's", all(np.all(first[k] == second[k]) for k in first))
    scores = [json.loads((run / "metrics.json").read_bytes())["test"] for run in runs]
    check("and so do its test scores", scores[0] == scores[1])


def cancel(job: list[str], folder: Path) -> None:
    name, out = f"plantnet-check-{int(time.time())}", folder / "cancelled"

    def states() -> list[str]:
        command = ["squeue", "--noheader", "--array", "--format=%T", "--name", name]
        return subprocess.check_output(command, text=True).split()

    signal.signal(signal.SIGINT, signal.default_int_handler)  # or, run with &, the sweep ignores it
    options = ["fold=0,1,2", "hydra.launcher.array_parallelism=1", f"hydra.launcher.name={name}"]
    with subprocess.Popen([sys.executable, *job, *options, f"out={out}"]) as sweep:
        while sweep.poll() is None and not any(out.glob("*/history.csv")):
            time.sleep(1)
        before = sorted(states())
        sweep.send_signal(signal.SIGINT)
    check(f"Ctrl-C ends a sweep whose jobs are {', '.join(before)}", sweep.returncode == 130)
    check("none of them is then waiting or running", set(states()) <= {"COMPLETING"})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="a new one")
    parser.add_argument("overrides", nargs="*", help="such as the partition and the account")
    parser.add_argument("--epochs", type=int, default=120, help="enough for 90 s on one core")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True)
    job = [*SWEEP, f"trainer.max_epochs={arguments.epochs}", *arguments.overrides]
    requeue(job, arguments.folder)
    cancel(job, arguments.folder)


if __name__ == "__main__":
    main()
