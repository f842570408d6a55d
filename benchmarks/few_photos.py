"""The defaults on 20 photos a class, and on classes as unequal as 20 to 1.

Both are cut from a run's training and validation photos, and scored on its whole test split.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from photos import link_photos
from timing import timed

from plantnet.csvfile import read_csv


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("photos", type=Path, help="the photos that the run was trained with")
    arguments = parser.parse_args()
    table = read_csv(arguments.run / "splits.csv").sample(frac=1, random_state=0)
    test, rest = table[table["split"] == "test"], table[table["split"] != "test"]
    counts = rest["label"].value_counts()
    most = counts.max()
    limits = {"20 a class": 20, "20 to 1": np.geomspace(most, most / 20, len(counts)).round()}
    for name, limit in limits.items():
        turn = rest.groupby("label").cumcount()
        kept = rest[turn < rest["label"].map(pd.Series(limit, counts.index))].assign(split="train")
        with tempfile.TemporaryDirectory() as work:
            root = link_photos(pd.concat([kept, test]), arguments.photos, Path(work, "photos"))
            job = ["data=folder", f"data.root={root}", f"out={work}/run"]
            timed("-m", "plantnet", "train", *job)
            figures = json.loads(Path(work, "run/metrics.json").read_text())["test"]
        print(f"{name}, {len(kept)} photos: macro-F1 {figures['f1']:.3f}")


if __name__ == "__main__":
    main()
