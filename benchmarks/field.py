"""The figures of docs/new-farm.md: the field recipe at home, elsewhere, and after adapting.

DATA holds lab24, field24-pool, field24-check, potato-lab, potato-pakistan, sugarcane,
sugarcane-other and flowers48, each with one folder a class. Finished runs in WORK are kept.
"""

import argparse
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from photos import generate, label_by_folder, link_photos
from timing import timed

import plantnet
from plantnet.csvfile import read_csv, write_csv
from plantnet.field.adapting import adapt
from plantnet.field.labelling import read_farm
from plantnet.field.reading import Reader
from plantnet.field.suggesting import suggest_into
from plantnet.inference.setting import another_setting
from plantnet.models.calibrated import CalibratedModel
from plantnet.photos.catalog import build_catalog
from plantnet.photos.sources import list_folder
from plantnet.runs.folder import RunFolder
from plantnet.runs.saved_model import load_model
from plantnet.scoring.metrics import calibration_error
from plantnet.scoring.readouts import predict_table

SEEDS = range(3)  # each with the fold of the same number
BATCH = 30
CPU = torch.device("cpu")
figures: dict[str, list[float]] = defaultdict(list)
overrides: list[str] = []


def trained(photos: Path, work: Path, seed: int) -> RunFolder:
    out = work / f"{photos.name}-{seed}"
    job = ["experiment=field", "data=folder", f"data.root={photos}", *overrides]
    if not RunFolder(out).finished:
        timed("-m", "plantnet", "train", *job, f"fold={seed}", f"seed={seed}", f"out={out}")
    return RunFolder(out)


def catalog(folder: Path) -> pd.DataFrame:
    return build_catalog(list_folder(folder), [224], "identical").photos


def own_test(run: RunFolder) -> pd.DataFrame:
    return read_csv(run.splits).query("split == 'test'")


def answers(model: CalibratedModel, reader: Reader, photos: pd.DataFrame) -> pd.DataFrame:
    table = predict_table([model], photos, [reader.read(photos)])
    return table.assign(right=table["label"] == table["predicted"])


def note_batches(name: str, model: CalibratedModel, table: pd.DataFrame) -> None:
    """How often 30 photos are called another setting: of any classes, and of one."""
    random, reference = np.random.default_rng(0), model.settings["validation_novelty"]

    def called(novelty: pd.Series) -> float:
        batches = random.choice(novelty, (200, BATCH))
        return float(np.mean([another_setting(batch, reference) for batch in batches]))

    figures[f"{name}: batches called another setting"].append(called(table["novelty"]))
    by_class = [called(novelty) for _, novelty in table.groupby("label")["novelty"]]
    figures[f"{name}: the same, of one class"].append(float(np.mean(by_class)))


def adapted(run: RunFolder, pool: Path, labelled: pd.DataFrame, work: Path) -> CalibratedModel:
    write_csv(work / "labels.csv", labelled[["path", "label"]])
    model = load_model(run)
    farm = read_farm(pool, work / "labels.csv", None, None, model.classes, model.network.size)
    return adapt(run, model, farm, CPU).model


def next_farm(home: Path, pool: Path, check: Path, count: int, data: Path, work: Path) -> None:
    pooled, checked = catalog(pool), catalog(check)
    strangers = catalog(data / "flowers48").head(200)
    for seed in SEEDS:
        run = trained(home, work, seed)
        old = load_model(run)
        reader = Reader(old, CPU)
        picked = suggest_into(work / "suggested", run.path, pool, count, CPU)
        models = {
            "no label": old,
            f"{count} labels": adapted(
                run, pool, pooled[pooled["path"].isin(picked["path"])], work
            ),
            "whole pool": adapted(run, pool, pooled, work),
        }
        for stage, model in models.items():
            name = f"{home.name}, {stage}"
            there, at_home = (answers(model, reader, p) for p in (checked, own_test(run)))
            flagged = answers(model, reader, strangers)["uncertain"]
            figures[f"{name}: accuracy there"].append(there["right"].mean())
            figures[f"{name}: calibration error there"].append(calibration_error(there))
            figures[f"{name}: share answered there"].append(1 - there["uncertain"].mean())
            figures[f"{name}: accuracy at home"].append(at_home["right"].mean())
            figures[f"{name}: flowers flagged"].append(flagged.mean())
            note_batches(f"{name}, there", model, there)
        # Each fold's test photos alone are too few to draw a batch of one class from.
        note_batches(f"{home.name}, at home", old, answers(old, reader, unfamiliar_rest(run, old)))
        if seed == 0:
            one_class_pools(run, pool, pooled, checked, work)


def unfamiliar_rest(run: RunFolder, model: CalibratedModel) -> pd.DataFrame:
    """The photos from home that novelty is neither measured from nor calibrated on."""
    photos = read_csv(run.splits).query("split != 'val'")
    novelty = answers(model, Reader(model, CPU), photos)["novelty"]
    familiar_groups = photos.loc[novelty < 0.01, "group"]
    return photos[~photos["group"].isin(familiar_groups)]


def one_class_pools(
    run: RunFolder, pool: Path, pooled: pd.DataFrame, checked: pd.DataFrame, work: Path
) -> None:
    """Each class in turn is the whole pool, with 10 labels."""
    old = load_model(run)
    reader = Reader(old, CPU)
    before = answers(old, reader, checked)
    changes, others = [], []
    for label, photos in pooled.groupby("label"):
        plot = link_photos(photos.assign(split=""), pool, work / "plot")
        labelled = catalog(plot).head(10).assign(label=label)
        change = answers(adapted(run, plot, labelled, work), reader, checked)["right"] * 1.0
        change -= before["right"]
        changes.append(change[checked["label"] == label].mean())
        others.append(change[checked["label"] != label].mean())
        shutil.rmtree(plot)
    name = f"{run.path.name}, pools of one class"
    figures[f"{name}: worst change for that class"].append(min(changes))
    figures[f"{name}: mean change for that class"].append(float(np.mean(changes)))
    figures[f"{name}: mean change for the others"].append(float(np.mean(others)))


def lab(data: Path, work: Path) -> None:
    next_farm(data / "lab24", data / "field24-pool", data / "field24-check", 120, data, work)


def potato(data: Path, work: Path) -> None:
    source = data / "potato-pakistan"
    photos = catalog(source).sort_values("path").assign(split="")
    halves = [work / "potato-pool", work / "potato-check"]
    for start, half in enumerate(halves):
        if not half.exists():
            link_photos(photos[start::2], source, half)
    next_farm(data / "potato-lab", *halves, 15, data, work)


def sugarcane(data: Path, work: Path) -> None:
    sweep = work / "sugarcane"
    job = ["experiment=field", f"data.root={data / 'sugarcane'}", f"out={sweep}"]
    timed("-m", "plantnet", "train", "-m", "fold=range(10)", *job)
    runs = [RunFolder(file.parent) for file in sorted(sweep.glob("*/metrics.json"))]
    figures["sugarcane, ten folds: F1"] = [run.read_metrics().held_out.f1 for run in runs]
    other, strangers = catalog(data / "sugarcane-other"), catalog(data / "flowers48").head(200)
    for seed, run in zip(SEEDS, runs, strict=False):
        model = load_model(run)
        reader = Reader(model, CPU)
        there = answers(model, reader, other)
        figures["sugarcane-other: accuracy"].append(there["right"].mean())
        note_batches("sugarcane-other", model, there)
        note_batches(
            "sugarcane, at home", model, answers(model, reader, unfamiliar_rest(run, model))
        )
        flagged = answers(model, reader, strangers)["uncertain"]
        figures["sugarcane: flowers flagged"].append(flagged.mean())

        splits = read_csv(run.splits).sample(frac=1, random_state=seed)
        few = splits.query("split != 'test'").groupby("label").head(20).assign(split="train")
        folder = work / f"few{seed}"
        if not folder.exists():
            link_photos(pd.concat([few, own_test(run)]), data / "sugarcane", folder)
        result = plantnet.train(folder, experiment="field", seed=seed, out=work / f"few-{seed}")
        figures["sugarcane, 20 photos a class: F1"].append(result.metrics.held_out.f1)


def flowers(data: Path, work: Path) -> None:
    for seed in SEEDS:
        run = trained(data / "flowers48", work, seed)
        figures["flowers48: accuracy"].append(run.read_metrics().held_out.accuracy)


def times(data: Path, work: Path) -> None:
    """From an empty cache, on 1,000 photos. It needs a quiet machine."""
    folder = work / "timed"
    shutil.rmtree(folder, ignore_errors=True)
    fields = [catalog(data / name).assign(split="") for name in ("field24-pool", "field24-check")]
    pool = link_photos(fields[0], data / "field24-pool", folder / "pool")
    link_photos(fields[1].head(1000 - len(fields[0])), data / "field24-check", pool)
    job = ["experiment=field", "data=folder", f"data.root={data / 'lab24'}"]
    note_time("train", folder, "train", *job, f"out={folder / 'run'}")
    time_routine(folder / "run", pool, folder)


def growth(data: Path, work: Path) -> None:
    """After `times`: the same routine on 10,000 generated photos."""
    run = RunFolder(work / "timed/run")
    with tempfile.TemporaryDirectory(dir=work) as name:
        pool, classes = Path(name, "pool"), run.read_metrics().classes[:5]
        generate(pool, 10_000, np.ones(len(classes)), (320, 240))
        for number, label in enumerate(classes):
            (pool / str(number)).rename(pool / label)
        time_routine(run.path, pool, Path(name))


def time_routine(run: Path, pool: Path, folder: Path) -> None:
    table = folder / "labels.csv"
    note_time("suggest", folder, "suggest", run, pool, "--out", folder / "suggested")
    label_by_folder(folder / "suggested", table)
    note_time("adapt", folder, "adapt", run, pool, "--labels", table, "--out", folder / "adapted")


def note_time(name: str, folder: Path, *arguments: object) -> None:
    timing = timed("-m", "plantnet", *arguments, PLANTNET_CACHE=folder / "cache")
    figures[f"{name}: seconds"].append(timing.seconds)
    figures[f"{name}: peak GB"].append(timing.peak_gb)


def main() -> None:
    parts = {part.__name__: part for part in (lab, potato, sugarcane, flowers, times, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument(
        "--train", nargs="+", default=[], metavar="KEY=VALUE", help="for lab, potato and flowers"
    )
    arguments = parser.parse_args()
    overrides.extend(arguments.train)
    for name in arguments.only:
        parts[name](arguments.data.resolve(), arguments.work.resolve())
        for title, values in figures.items():
            print(
                f"{title}: {np.mean(values):.3f} ({min(values):.3f} to {max(values):.3f})",
                flush=True,
            )
        figures.clear()


if __name__ == "__main__":
    main()
