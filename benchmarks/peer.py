"""timm's own scripts, on our photos and folds, with the best settings for this machine."""

import argparse
import re
from pathlib import Path

from photos import link_photos
from timing import Timing, timed

from plantnet.csvfile import read_csv
from plantnet.data.loaders import loader_processes
from plantnet.files import data_dir
from plantnet.models.devices import usable_device
from plantnet.training.hardware import best_precision

SUGARCANE = data_dir() / "sugarcane"
MODEL = "mobilenetv2_100.ra_in1k"
RECIPE = (
    "--pretrained -b 32 --opt adamw --lr 3e-3 --weight-decay 0.01 --sched cosine "
    "--sched-on-updates --warmup-epochs 1 --scale 0.4 1.0 --vflip 0.5 --color-jitter 0"
)
AMP = {"bf16-mixed": "--amp --amp-dtype bfloat16", "16-mixed": "--amp"}


def parser_with_timm(description: str | None, required: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--timm", type=Path, required=required, help="a checkout of its repository")
    return parser


def link_split(run: Path, folder: Path) -> Path:
    return link_photos(read_csv(run / "splits.csv"), SUGARCANE, folder)


def script(file: Path, photos: Path, size: int, *options: object) -> Timing:
    device = usable_device()
    flags = (
        f"--model {MODEL} --num-classes 5 --img-size {size} --crop-pct 1.0 --device {device} "
        f"--channels-last -j {max(2, loader_processes(device.type == 'cuda'))} "
        f"{AMP.get(best_precision(device), '')}"
    )
    return timed(file, "--data-dir", photos, *flags.split(), *options)


def train(checkout: Path, photos: Path, epochs: int, out: Path) -> Timing:
    where = ["--val-split", "val", "--output", out.parent, "--experiment", out.name]
    return script(checkout / "train.py", photos, 128, *RECIPE.split(), "--epochs", epochs, *where)


def accuracy(checkout: Path, photos: Path, out: Path) -> float:
    """On the test split, with the epoch that was best on validation."""
    best = ["--split", "test", "--checkpoint", out / "model_best.pth.tar"]
    report = script(checkout / "validate.py", photos, 128, *best).output
    return float(re.findall(r'"top1": ([\d.]+)', report)[-1]) / 100
