"""The main job from an empty cache, and optionally timm's train.py on the same folds."""

import argparse
import json
import re
import shutil
import tempfile
from pathlib import Path

import pandas as pd
from timing import timed

from plantnet.csvfile import read_csv
from plantnet.files import data_dir
from plantnet.models.speed import best_accelerator
from plantnet.training.hardware import best_precision

TIMM_MODEL = "--model mobilenetv2_100.ra_in1k --num-classes 5 --img-size 128 --crop-pct 1.0"
TIMM_RECIPE = (
    "--pretrained -b 32 --opt adamw --lr 3e-3 --weight-decay 0.01 --sched cosine "
    "--sched-on-updates --epochs 8 --warmup-epochs 1 --scale 0.4 1.0 --vflip 0.5 --color-jitter 0"
)


def ours(fold: int, work: Path) -> dict[str, float]:
    job = ["scheduler=proposed", "data=sugarcane", f"fold={fold}", f"out={work / 'run'}"]
    timing = timed("-m", "plantnet", "train", *job, PLANTNET_CACHE=work / "cache")
    test = json.loads((work / "run/metrics.json").read_text())["test"]
    figures = {key: test[key] for key in ("accuracy", "f1")}
    return {"seconds": timing.seconds, "peak_gb": timing.peak_gb, **figures}


def timm(scripts: Path, work: Path) -> dict[str, float]:
    """Only train.py is timed; its test accuracy comes from validate.py afterwards."""
    photos = work / "photos"
    for row in read_csv(work / "run/splits.csv").itertuples():
        link = photos / row.split / row.path
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to((data_dir() / "sugarcane" / row.path).resolve())
    device = best_accelerator()
    amp = {"bf16-mixed": "--amp --amp-dtype bfloat16", "16-mixed": "--amp"}
    flags = f"{TIMM_MODEL} --device {device} --channels-last -j 2"
    common = ["--data-dir", photos, *f"{flags} {amp.get(best_precision(device), '')}".split()]
    where = ["--val-split", "val", "--output", work, "--experiment", "timm"]
    timing = timed(scripts / "train.py", *common, *TIMM_RECIPE.split(), *where)
    best = ["--split", "test", "--checkpoint", work / "timm/model_best.pth.tar"]
    report = timed(scripts / "validate.py", *common, *best).output
    accuracy = float(re.findall(r'"top1": ([\d.]+)', report)[-1]) / 100
    return {"seconds": timing.seconds, "peak_gb": timing.peak_gb, "accuracy": accuracy}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folds", type=int, default=3)
    parser.add_argument("--timm", type=Path, help="a checkout of timm's repository")
    parser.add_argument("--keep", type=Path, help="a folder to copy our runs into")
    arguments = parser.parse_args()
    rows = []
    for fold in range(arguments.folds):
        with tempfile.TemporaryDirectory() as work:
            rows.append({"tool": "plantnet", "fold": fold, **ours(fold, Path(work))})
            if arguments.keep:
                shutil.copytree(Path(work, "run"), arguments.keep / f"fold{fold}")
            if arguments.timm:
                rows.append({"tool": "timm", "fold": fold, **timm(arguments.timm, Path(work))})
    table = pd.DataFrame(rows)
    print(table.round(3).to_string(index=False))
    summary = table.groupby("tool").agg({"seconds": "median", "accuracy": "mean", "f1": "mean"})
    summary["time_ratio"] = summary["seconds"] / summary.loc["plantnet", "seconds"]
    print(summary.round(4).to_string())


if __name__ == "__main__":
    main()
