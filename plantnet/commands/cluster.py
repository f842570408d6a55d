"""Sees a sweep's jobs through submitit, on Slurm or on this machine.

Hydra's own launcher gives up on all jobs when one dies, and keeps no handle to cancel them by.
"""

import getpass
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import submitit
from hydra.core.singleton import Singleton
from hydra.core.utils import JobReturn
from hydra_plugins.hydra_submitit_launcher.config import BaseQueueConf

from plantnet.console import pasteable, say, track
from plantnet.errors import InputError

REQUEUES = 10  # after a time limit; Hydra's default is none, as most programs cannot resume
LOOK_S = 10.0  # between looks at Slurm's queue, which is shared by all its users
SETTLE_S = 15.0  # for a job's result to show on a network file system

Job = submitit.Job[JobReturn]


def launch(launcher: Any, launches: Sequence[Sequence[str]], logs: Path) -> list[JobReturn | str]:
    """What each job returned, or why it returned nothing. Whatever ends the wait cancels them."""
    on_slurm = type(launcher).__name__ == "SlurmLauncher"  # Hydra loads its plugins twice
    jobs = _submit(launcher, launches, logs, "slurm" if on_slurm else "local")
    try:
        say(f"Submitted; the logs are in {logs}. Ctrl-C cancels the jobs.")
        for _ in track(_ending(jobs, on_slurm), "Jobs", len(jobs)):
            pass
    except BaseException:
        _cancel(jobs, on_slurm)
        raise
    deadline = time.monotonic() + SETTLE_S * on_slurm
    return [_outcome(job, deadline) for job in jobs]


def _submit(
    launcher: Any, launches: Sequence[Sequence[str]], logs: Path, cluster: str
) -> list[Job]:
    given = {key: value for key, value in launcher.params.items() if key != "submitit_folder"}
    requeues = given.pop("max_num_timeout", 0)
    if "hydra.launcher.max_num_timeout=0" not in launcher.config.hydra.overrides.hydra:
        requeues = requeues or REQUEUES
    common = BaseQueueConf.__dataclass_fields__
    parameters = {k if k in common else f"{cluster}_{k}": value for k, value in given.items()}
    state = Singleton.get_state()
    try:
        executor = submitit.AutoExecutor(logs / "%j", cluster, slurm_max_num_timeout=requeues)
        executor.update_parameters(**parameters)
        with executor.batch():
            return [
                executor.submit(launcher, list(overrides), "hydra.sweep.dir", number, "", state)
                for number, overrides in enumerate(launches)
            ]
    except RuntimeError as error:
        reason = " ".join(str(error).split()).rstrip(".")
        raise InputError(
            f"Slurm did not take the jobs ({reason}); "
            "start the sweep on a login node, and check the hydra.launcher keys."
        ) from None


def _ending(jobs: list[Job], on_slurm: bool) -> Iterator[Job]:
    """Each job, once it is over. Its result is no sign of that: it may have been requeued."""
    waiting = list(jobs)
    while waiting:
        time.sleep(LOOK_S if on_slurm else 0.1)
        alive = _in_queue(waiting) if on_slurm else [job for job in waiting if not job.done()]
        yield from (job for job in waiting if job not in alive)
        waiting = alive


def _in_queue(jobs: list[Job]) -> list[Job]:
    """submitit would ask sacct, which not every cluster has, and then wait for ever."""
    command = ["squeue", "--noheader", "--all", "--array", "--format=%i"]
    listed = subprocess.run([*command, "--user", getpass.getuser()], capture_output=True, text=True)
    if listed.returncode:  # the controller is busy or restarting, and the jobs go on
        return jobs
    queued = set(listed.stdout.split())
    return [job for job in jobs if job.job_id in queued]


def _cancel(jobs: list[Job], on_slurm: bool) -> None:
    if on_slurm:
        arrays = {job.job_id.partition("_")[0] for job in jobs}
        command = ["scancel", *arrays]
        failed = subprocess.run(command).returncode
        say(f"\nTo cancel the jobs: {pasteable(*command)}" if failed else "\nCancelled the jobs.")
    else:
        for job in jobs:
            job.cancel()


def _outcome(job: Job, deadline: float) -> JobReturn | str:
    while not job.paths.result_pickle.exists() and time.monotonic() < deadline:
        time.sleep(1)
    if not job.paths.result_pickle.exists():
        return f"cancelled, or out of time or memory; see {job.paths.stderr}"
    try:
        return job.result()
    except RuntimeError:
        return f"ended in an error; see {job.paths.stderr}"
