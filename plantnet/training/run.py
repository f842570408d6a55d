"""One run, from a job to a finished run folder."""

import time
from pathlib import Path

import torch

from plantnet.console import say
from plantnet.data.features import FeatureStore
from plantnet.data.partition import Partition
from plantnet.errors import InputError, some
from plantnet.inference.run_graph import save_graph
from plantnet.models.classifier import Classifier
from plantnet.models.fusion import folded
from plantnet.models.trunk import split_frozen
from plantnet.photos.catalog import announce, with_files
from plantnet.reports.mistakes import captioned_mistakes
from plantnet.reports.run_report import write_run_report
from plantnet.runs.folder import RunFolder
from plantnet.runs.identity import method_name, method_of
from plantnet.runs.metrics import RunMetrics, Timings
from plantnet.runs.records import write_record
from plantnet.runs.saved_model import save_model
from plantnet.runs.seen import SeenPhotos
from plantnet.runs.tables import write_left_out, write_splits
from plantnet.scoring.metrics import current_metrics
from plantnet.scoring.shortcuts import find_shortcuts
from plantnet.training.finishing import calibrate_and_score
from plantnet.training.fitting import fit
from plantnet.training.job import Job
from plantnet.training.module import ClassifierModule
from plantnet.training.start import starting_network, starting_split


def train(job: Job, out: Path, in_sweep: bool = False) -> RunMetrics:
    """Trains, resumes or skips, and returns the run's metrics."""
    run = RunFolder(out)
    job.data.refuse_inside(out)
    run.check_identity(job.identity, job.defaults)
    if run.finished:
        say(f"{out} is already finished.")
        return _finished_metrics(run)

    started = time.perf_counter()
    if job.data.batch_size < 4 * job.hardware.devices:
        raise InputError("Each device needs 4 photos of a batch; raise data.batch_size.")
    # Before the folder is claimed, so that bad input leaves nothing behind.
    resumed = run.splits.exists()
    network, seen = _prepare(job, run, in_sweep)
    with run.claim():
        run.check_identity(job.identity, job.defaults)
        if run.finished:  # by another process, while this one waited
            return run.read_metrics()
        if not run.splits.exists():
            _begin(job, run)
        elif not resumed:  # another process began it meanwhile, and its split holds
            network, seen = _prepare(job, run, in_sweep)
        run.write_config({**job.settings, "out": str(out)})
        metrics = _complete(job, run, network, seen, started, in_sweep)
        write_record(run.metrics, metrics)
    return metrics


def _finished_metrics(run: RunFolder) -> RunMetrics:
    metrics = current_metrics(run)
    assert isinstance(metrics, RunMetrics)
    return metrics


def _prepare(job: Job, run: RunFolder, in_sweep: bool) -> tuple[Classifier, SeenPhotos]:
    device = job.hardware.device  # first, as a missing GPU is refused before any work
    partition = starting_split(job, run, in_sweep)
    announce(partition.left_out)
    network, seen = starting_network(job, partition, resumed=run.splits.exists())
    job.data.feed(partition, _feature_store(job, network, device))
    return network, seen


def _feature_store(job: Job, network: Classifier, device: torch.device) -> FeatureStore | None:
    """Where views are fixed and a trunk is frozen, its outputs never change."""
    augment = job.data.augment
    if augment is None or not (augment.fixed and job.data.store_features):
        return None
    trunk, _ = split_frozen(folded(network))
    return None if trunk is None else FeatureStore(trunk, job.data.size, augment, device)


def _begin(job: Job, run: RunFolder) -> None:
    """The split comes last: a run that has one has the rest."""
    partition = job.data.partition
    run.write_identity(job.identity, len(partition.photos))
    write_left_out(run.left_out, partition.left_out)
    write_splits(run, partition.photos)


def _complete(
    job: Job, run: RunFolder, network: Classifier, seen: SeenPhotos, started: float, in_sweep: bool
) -> RunMetrics:
    data = job.data
    on_features = data.loaders.features is not None
    hardware = job.hardware.choose(on_features)
    module = ClassifierModule(
        network,
        job.make_optimizer,
        job.make_scheduler,
        data.loaders.steps_per_epoch,
        job.options,
        job.seed,
        on_features,
    )
    if in_sweep:
        say(f"Training {run.path.name} on {hardware}.")
    else:
        say(f"{data.name}: {_describe(data.partition)}. Training on {hardware}.")
    method = method_of(run.path.name) if in_sweep else method_name(job.identity)
    tracker = job.make_tracker()
    with tracker.run(run.path, run.read_identity().id, method, dict(run.read_config())):
        prepared = time.perf_counter()
        fit(module, data, run, hardware, job.epochs, tracker.log_epoch, in_sweep)
        trained = time.perf_counter()
        network.to(hardware.device)
        model, metrics, predictions = calibrate_and_score(network, data, run, job.views)
        metrics.hardware = {"accelerator": hardware.device.type, "precision": hardware.precision}
        metrics.timings = Timings(
            prepare_s=round(prepared - started, 2),
            train_s=round(trained - prepared, 2),
            score_s=round(time.perf_counter() - trained, 2),
        )
        metrics.shortcuts = find_shortcuts(data.photos, data.listing, data.size)
        save_model(run, model.cpu(), metrics)
        seen.save(run)
        write_run_report(run, metrics, with_files(predictions, data.listing), model, brief=in_sweep)
        if not in_sweep:  # where it would slow each job, and double its size
            save_graph(run, model)
        tracker.log_result(metrics, captioned_mistakes(predictions, data.size))
    return metrics


def _describe(partition: Partition) -> str:
    counts = ", ".join(f"{len(partition.part(s))} {s}" for s in ("train", "val", "test"))
    repeats = f"; {partition.repeats} identical files count once" if partition.repeats else ""
    return f"{len(partition.classes)} classes ({some(partition.classes)}); {counts}{repeats}"
