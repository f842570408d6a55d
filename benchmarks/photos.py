"""Folders of photos to benchmark on."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from plantnet.csvfile import read_csv, write_csv
from plantnet.parallel import in_parallel


def generate(
    root: Path, count: int, shares: np.ndarray, size: tuple[int, int], first: int = 0
) -> None:
    """Random colours, in a class for each of `shares`. Their labels cannot be learned."""
    bounds = np.cumsum(shares) / np.sum(shares) * count
    labels = np.searchsorted(bounds, np.arange(count) + 0.5)
    for label in range(len(shares)):
        (root / str(label)).mkdir(parents=True)
    # Without grain, a large JPEG would be far quicker to decode than a camera's.
    grain = np.random.default_rng(0).integers(16, size=(size[1], size[0], 1), dtype=np.uint8)

    def draw(number: int) -> None:
        blobs = np.random.default_rng(first + number).integers(240, size=(6, 6, 3), dtype=np.uint8)
        smooth = Image.fromarray(blobs).resize(size, Image.Resampling.BILINEAR)
        file = root / str(labels[number]) / f"{number}.jpg"
        Image.fromarray(np.asarray(smooth) + grain).save(file, quality=90)

    list(in_parallel(draw, range(count)))


def label_by_folder(suggested: Path, table: Path) -> None:
    """Fills in what `suggest` wrote, as a user would."""
    picked = read_csv(suggested / "labels.csv")
    write_csv(table, picked.assign(label=[Path(path).parent.name for path in picked["path"]]))


def link_photos(splits: pd.DataFrame, source: Path, folder: Path) -> Path:
    """The rows of a run's splits.csv, as train, val and test folders."""
    for row in splits.itertuples():
        link = folder / row.split / row.path
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to((source / row.path).resolve())
    return folder
