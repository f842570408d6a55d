"""`plantnet adapt`."""

from argparse import Namespace
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from plantnet.console import pasteable, results, show_table
from plantnet.errors import InputError
from plantnet.field.adapting import Adapted, adapt
from plantnet.field.labelling import Farm, read_farm, table_among
from plantnet.field.reading import one_run
from plantnet.files import digest, new_folder, refuse_inside
from plantnet.inference.run_graph import save_graph
from plantnet.models.devices import usable_device
from plantnet.photos.catalog import announce, with_files
from plantnet.reports.adaptation import change_table, sentences
from plantnet.reports.run_report import write_run_report
from plantnet.runs.description import read_description
from plantnet.runs.folder import RunFolder, require_empty
from plantnet.runs.identity import Settings
from plantnet.runs.metrics import PhotoCounts, RunMetrics
from plantnet.runs.records import write_record
from plantnet.runs.saved_model import library_versions, load_model, save_model
from plantnet.runs.tables import write_left_out, write_predictions, write_splits
from plantnet.scoring.metrics import score_split


def main(arguments: Namespace) -> None:
    out = arguments.out or new_folder("run")
    metrics = adapt_into(
        out,
        arguments.run,
        arguments.photos,
        arguments.labels,
        dict(arguments.column),
        arguments.class_folders,
        arguments.device,
    )
    assert metrics.adaptation is not None
    show_table(*change_table(metrics.adaptation))
    results.print("\n".join(sentences(metrics.adaptation)))
    results.print(f"Report: {RunFolder(out).report}")
    results.print(f"Next:   {pasteable('plantnet', 'predict', out, arguments.photos)}")


def adapt_into(
    out: Path,
    run: Path,
    photos: Path,
    labels: Path | None = None,
    columns: Mapping[str, str | None] | None = None,
    class_folders: str | None = None,
    device: str | None = None,
) -> RunMetrics:
    """Makes the run `out` from `run` and the labelled ones among `photos`."""
    old, new = one_run(run), RunFolder(out)
    refuse_inside(out, photos, "--out NEW_RUN")
    if out.resolve().is_relative_to(run.resolve()):
        raise InputError(f"The old run {run} stays as it is; go elsewhere with --out NEW_RUN.")
    require_empty(out)
    where = usable_device(device)
    labels = labels or table_among(photos)
    model = load_model(old)
    farm = read_farm(photos, labels, columns, class_folders, model.classes, model.network.size)
    announce(farm.left_out)
    adapted = adapt(old, model, farm, where)

    metrics = _metrics(adapted, old.read_metrics(), photos)
    config = _config(old, out, photos)
    with new.claim():
        require_empty(out)  # another process may have taken it meanwhile
        _write(new, config, farm, adapted, metrics, read_description(old).subject)
    return metrics


def _metrics(adapted: Adapted, old: RunMetrics, photos: Path) -> RunMetrics:
    model, scored = adapted.model, len(adapted.predictions)
    return RunMetrics(
        data=old.data,
        subject=f"{old.subject or old.data} and {photos.resolve().name}",
        classes=model.classes,
        split="adapted",
        photos=PhotoCounts(train=len(adapted.photos) - scored, val=scored, test=0),
        parameters=sum(parameter.numel() for parameter in model.parameters()),
        val=score_split(adapted.predictions, model.classes),
        test=None,
        test_digest=digest([]),
        versions=library_versions(),
        adaptation=adapted.record,
    )


def _config(old: RunFolder, out: Path, photos: Path) -> Settings:
    """The old run's, which says how the network was trained, with the farm as its data."""
    config = old.read_config()
    data = {"class": "Folder", "root": str(photos.resolve())}
    return {**config, "data": data, "out": str(out)}


def _write(
    run: RunFolder,
    config: Settings,
    farm: Farm,
    adapted: Adapted,
    metrics: RunMetrics,
    subject: str,
) -> None:
    run.write_config(config)
    write_left_out(run.left_out, farm.left_out)
    write_splits(run, adapted.photos)
    write_predictions(run.predictions, adapted.predictions)
    # The app takes its title from the subject, which should still name the plant.
    save_model(run, adapted.model, replace(metrics, subject=subject))
    adapted.memory.save(run)
    adapted.seen.save(run)
    write_run_report(run, metrics, with_files(adapted.predictions, farm.listing), adapted.model)
    save_graph(run, adapted.model)
    write_record(run.metrics, metrics)
