"""One run, from a resolved config to a finished run folder."""

import time
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from lightning.pytorch import Trainer

from plantnet.console import say
from plantnet.csvfile import write_csv
from plantnet.data.datamodule import PhotoDataModule
from plantnet.data.features import FeatureStore
from plantnet.errors import InputError, some
from plantnet.files import write_bytes, write_json
from plantnet.inference.graph import checked_graph
from plantnet.models.calibrated import CalibratedModel
from plantnet.models.classifier import Classifier
from plantnet.models.ensemble import Ensemble
from plantnet.models.fusion import folded
from plantnet.models.trunk import split_frozen
from plantnet.reports.run_report import captioned_mistakes, write_run_report
from plantnet.runs.folder import RunFolder
from plantnet.runs.identity import method_name
from plantnet.runs.saved_model import load_model, save_model
from plantnet.runs.seen import SeenPhotos
from plantnet.scoring.readouts import calibrate_and_score
from plantnet.training.callbacks import SaveEpoch, ShowProgress
from plantnet.training.hardware import trainer_hardware
from plantnet.training.job import Config, Job, factory
from plantnet.training.module import ClassifierModule


def train(job: Job, out: Path, in_sweep: bool = False) -> dict[str, Any]:
    """Trains, resumes or skips, and returns the run's metrics."""
    run = RunFolder(out)
    job.refuse_inside_photos(out)
    run.check_identity(job.identity)
    if run.finished:
        say(f"{out} is already finished.")
        return run.read_metrics()

    started = time.perf_counter()
    config, data = job.config, job.data
    data.setup()
    network, seen = _starting_point(config, data)
    smallest = job.options.side(network.size, 0, config["trainer"]["max_epochs"])
    if smallest < network.size:
        network.embedding_width(smallest, "use fit.grow_from=1")
    hardware = _hardware(config["trainer"], data, network)
    module = ClassifierModule(
        network,
        factory(config["optimizer"]),
        factory(config["scheduler"], skip=("name", "base_lr")),
        data.steps_per_epoch,
        job.options,
        config["seed"],
        on_features=data.features is not None,
    )
    tracker = job.make_tracker()
    if not in_sweep:
        say(_describe_split(data))

    with run.claim(job.identity):
        if run.finished:  # by another process, while this one waited
            return run.read_metrics()
        run.write_config(job.saved_config(out))
        write_csv(run.splits, data.photos[["path", "label", "group", "split", "sha256"]])
        reasons = pd.DataFrame(sorted(data.left_out.items()), columns=["path", "reason"])
        write_csv(run.left_out, reasons)
        with tracker.run(out, run.run_id, method_name(job.identity), job.saved_config(out)):
            callbacks = [SaveEpoch(run, tracker.log_epoch), ShowProgress(lines=not in_sweep)]
            trainer = _trainer(config["trainer"] | hardware, callbacks, out)
            prepared = time.perf_counter()
            _fit(trainer, module, data, run)
            trained = time.perf_counter()
            model, metrics, predictions = calibrate_and_score(
                network.to(_device(hardware)), data, run, job.views
            )
            metrics["hardware"] = {key: hardware[key] for key in ("accelerator", "precision")}
            metrics["timings"] = {
                "prepare_s": round(prepared - started, 2),
                "train_s": round(trained - prepared, 2),
                "score_s": round(time.perf_counter() - trained, 2),
            }
            save_model(run, model.cpu(), synthetic=data.name.startswith("synthetic"))
            seen.save(run)
            write_run_report(run, metrics, predictions, model)
            if not in_sweep:  # where it would slow each job, and double its size
                _save_graph(run, model)
            tracker.log_result(metrics, captioned_mistakes(predictions, data.size))
        write_json(run.metrics, metrics)
    return metrics


def _starting_point(config: Config, data: PhotoDataModule) -> tuple[Classifier, SeenPhotos]:
    """The network to train, and every photo that will have shaped its weights."""
    torch.manual_seed(config["seed"])
    network = factory(config["model"])(num_classes=len(data.classes))
    used = data.photos[data.photos["split"] != "test"]
    near_copies = data.grouping != "identical"
    seen = SeenPhotos.of(list(used["sha256"]), near_copies)
    if not config["init_from"]:
        return network, seen
    earlier = RunFolder(Path(config["init_from"]).expanduser())
    test = data.part("test")
    inherited = SeenPhotos.load(earlier)
    if leaked := inherited.recognises(list(test["sha256"])).sum():
        raise InputError(
            f"{earlier.path} was trained on {leaked} of this run's test photos; "
            f"keep its test set with data.splits_from={earlier.path}."
        )
    _take_weights(network, data.classes, load_model(earlier), earlier.path)
    return network, seen + inherited


@torch.no_grad()
def _take_weights(network: Classifier, classes: list[str], old: CalibratedModel, at: Path) -> None:
    try:
        network.body.load_state_dict(old.network.body.state_dict())
    except RuntimeError:
        name = old.network.architecture["name"]
        raise InputError(f"{at} holds another architecture ({name}); use the same model.") from None
    for row, name in enumerate(classes):
        if name in old.classes:
            network.head.weight[row] = old.network.head.weight[old.classes.index(name)]
            network.head.bias[row] = old.network.head.bias[old.classes.index(name)]


def _hardware(section: Config, data: PhotoDataModule, network: Classifier) -> Config:
    """Also moves the data to the feature store, where views are fixed and a trunk is frozen."""
    fixed = data.augment is not None and data.augment.fixed and data.store_features
    trunk = split_frozen(folded(network))[0] if fixed else None
    hardware = trainer_hardware(
        section["accelerator"], section["devices"], section["precision"], trunk is not None
    )
    if data.batch_size < 4 * section["devices"]:
        raise InputError("Each device needs 4 photos of a batch; raise data.batch_size.")
    if trunk is not None and data.augment is not None:
        data.use_features(FeatureStore(trunk, data.size, data.augment, _device(hardware)))
    return hardware


def _device(hardware: Config) -> torch.device:
    if isinstance(hardware["devices"], list):
        return torch.device(hardware["accelerator"], hardware["devices"][0])
    return torch.device(hardware["accelerator"])


def _trainer(arguments: Config, callbacks: list[Any], out: Path) -> Trainer:
    return Trainer(
        **arguments,
        callbacks=callbacks,
        default_root_dir=out,
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        num_sanity_val_steps=0,
        use_distributed_sampler=False,  # it pads with repeats; the DataModule shares rows itself
    )


def _fit(trainer: Trainer, module: ClassifierModule, data: PhotoDataModule, run: RunFolder) -> None:
    """Leaves the chosen weights in the module's network."""
    state = run.read_checkpoint() if run.checkpoint.exists() else None
    if state is None or not state["finished"]:
        if state:
            say(f"Resuming {run.path} after epoch {len(state['history'])}.")
        try:
            resume_from = run.checkpoint if state else None
            trainer.fit(module, datamodule=data, ckpt_path=resume_from, weights_only=True)
        except SystemExit as stop:
            # Lightning turns both signals into an exit, which a sweep would take for a failure.
            if trainer.received_sigterm or isinstance(stop.__context__, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            raise
        except torch.multiprocessing.ProcessRaisedException as failure:
            _, found, message = str(failure).rpartition(f"{InputError.__name__}: ")
            if found:
                raise InputError(message.strip()) from None
            raise
        state = run.read_checkpoint()
    write_csv(run.history, pd.DataFrame(state["history"]))
    module.network.load_state_dict(state["chosen"], strict=False)


def _save_graph(run: RunFolder, model: CalibratedModel) -> None:
    try:
        proto, _ = checked_graph(Ensemble([model]), trace=True)
    except InputError as error:
        say(f"Predictions will use PyTorch, which is slower. {str(error).rpartition('; ')[0]}.")
    else:
        write_bytes(run.graph, proto.SerializeToString())


def _describe_split(data: PhotoDataModule) -> str:
    counts = ", ".join(f"{len(data.part(split))} {split}" for split in ("train", "val", "test"))
    repeats = f"; {data.repeats} identical files count once" if data.repeats else ""
    return f"{data.name}: {len(data.classes)} classes ({some(data.classes)}); {counts}{repeats}."
