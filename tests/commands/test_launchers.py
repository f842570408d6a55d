"""joblib and submitit. Slurm's commands are stand-ins here; benchmarks/slurm.py uses real ones."""

import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
from submitit.core.utils import DelayedSubmission, cloudpickle_dump

from plantnet.commands import cluster
from tests.helpers import finish, same_weights, start

posix = pytest.mark.skipif(sys.platform == "win32", reason="submitit needs POSIX")


def history(run):
    return pd.read_csv(run / "history.csv")[["lr", "train_loss", "val_loss"]]


def test_joblib_jobs_start_loader_processes_and_match_a_plain_run(plantnet, tiny, tmp_path):
    job = [*tiny, "trainer.precision=32"]
    launcher = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "data.workers=1"]
    finish(start("-m", *job, *launcher, f"out={tmp_path / 'sweep'}"))
    plantnet("train", *job, f"out={tmp_path / 'plain'}")
    (run,) = tmp_path.glob("sweep/*fold0*")
    pd.testing.assert_frame_equal(history(run), history(tmp_path / "plain"), atol=0.01)


@posix
def test_a_submitit_job_outlives_sigterm_and_is_requeued_to_the_same_weights(
    plantnet, tiny, tmp_path
):
    job, sweep = [*tiny, "trainer.max_epochs=12", "data.workers=1"], tmp_path / "sweep"

    def after_epochs(count):
        deadline = time.monotonic() + 120
        while not any(file.read_bytes().count(b"\n") > count for file in sweep.glob("*/hist*v")):
            assert time.monotonic() < deadline
            time.sleep(0.002)

    def act_as_slurm():
        after_epochs(1)
        (logs,) = sweep.glob(".submitit/[0-9]*")
        (task,) = psutil.Process(int(logs.name)).children()
        task.send_signal(signal.SIGTERM)
        after_epochs(3)
        for process in [*task.children(), task]:
            process.send_signal(signal.SIGUSR2)
        return logs

    with ThreadPoolExecutor() as pool:
        acting = pool.submit(act_as_slurm)
        plantnet("train", "-m", *job, "hydra/launcher=submitit_local", f"out={sweep}")
    assert "Resuming" in next(acting.result().glob("*.err")).read_text("utf-8")
    plantnet("train", *job, f"out={tmp_path / 'unbroken'}")
    assert same_weights(next(sweep.glob("*fold0*")), tmp_path / "unbroken")


@pytest.fixture
def slurm(plantnet, tiny, tmp_path, monkeypatch):
    """Takes a sweep of two jobs as array 7. One of `steps` precedes each look at the queue."""
    commands, out = tmp_path / "bin", tmp_path / "sweep"
    commands.mkdir()
    monkeypatch.setenv("PATH", f"{commands}{os.pathsep}{os.environ['PATH']}")

    def script(name, text):
        (commands / name).write_text(f"#!/bin/sh\n{text}\n")
        (commands / name).chmod(0o755)

    def run(steps, *overrides, code):
        clock = SimpleNamespace(sleep=lambda _: steps.pop(0)(), monotonic=time.monotonic)
        monkeypatch.setattr(cluster, "time", clock)
        monkeypatch.setattr(cluster, "SETTLE_S", 0)
        grid = ["-m", *tiny, "fold=0,1", "hydra/launcher=submitit_slurm", *overrides]
        return plantnet("train", *grid, f"out={out}", code=code)

    script("sbatch", "echo Submitted batch job 7")
    script("scancel", f'echo "$@" > "{tmp_path}/cancelled"')
    for unused in ("srun", "sacct"):
        script(unused, "exit 1")
    return SimpleNamespace(run=run, script=script, out=out)


def submitted(slurm, number):
    return DelayedSubmission.load(slurm.out / f".submitit/{number}/{number}_submitted.pkl")


@posix
def test_one_dead_job_does_not_fail_those_still_running(slurm, monkeypatch):
    def finish_the_second():
        environment = SimpleNamespace(job_id="7_1")
        monkeypatch.setattr(cluster.submitit, "JobEnvironment", lambda: environment)
        result = ("success", submitted(slurm, "7_1").result())
        cloudpickle_dump(result, slurm.out / ".submitit/7_1/7_1_0_result.pkl")
        slurm.script("squeue", "echo 99_1")

    steps = [
        lambda: slurm.script("squeue", "echo 7_1"),
        lambda: slurm.script("squeue", "exit 1"),  # the controller does not answer
        finish_the_second,
    ]
    printed = slurm.run(steps, code=1)
    assert not steps and "1 of 2 jobs failed" in printed.err and "7_0_0_log.err" in printed.out


@posix
@pytest.mark.parametrize(
    ("overrides", "requeues"), [([], cluster.REQUEUES), (["hydra.launcher.max_num_timeout=0"], 0)]
)
def test_ctrl_c_cancels_the_jobs_which_may_be_requeued(slurm, tmp_path, overrides, requeues):
    def interrupt():
        raise KeyboardInterrupt

    assert "To go on" in slurm.run([interrupt], *overrides, code=130).err
    assert (tmp_path / "cancelled").read_text() == "7\n"
    assert submitted(slurm, "7_0")._timeout_countdown == requeues


def test_a_loader_killed_by_the_requeue_is_no_failure(plantnet, tiny, tmp_path, monkeypatch):
    def requeue(*_, **__):
        try:
            sys.exit(-1)
        finally:
            raise RuntimeError("DataLoader worker is killed by signal: Terminated.")

    monkeypatch.setattr("plantnet.training.run.train", requeue)
    monkeypatch.setenv("SUBMITIT_EXECUTOR", "slurm")
    with pytest.raises(SystemExit, match="-1"):
        plantnet("train", "-m", *tiny, f"out={tmp_path}")


@posix
def test_slurms_refusal_is_one_line(slurm):
    slurm.script("sbatch", "echo 'sbatch: error: invalid partition specified: gpu' >&2; exit 1")
    last = slurm.run([], code=1).err.splitlines()[-1]
    assert last.startswith("Error: ") and "invalid partition" in last
