"""The main job from an empty cache, and optionally timm's train.py on the same folds."""

import json
import shutil
import tempfile
from pathlib import Path

import pandas as pd
import peer
from timing import timed


def ours(fold: int, work: Path) -> dict[str, float]:
    job = ["scheduler=proposed", "data=sugarcane", f"fold={fold}", f"out={work / 'run'}"]
    timing = timed("-m", "plantnet", "train", *job, PLANTNET_CACHE=work / "cache")
    test = json.loads((work / "run/metrics.json").read_text())["test"]
    figures = {key: test[key] for key in ("accuracy", "f1")}
    return {"seconds": timing.seconds, "peak_gb": timing.peak_gb, **figures}


def timm(checkout: Path, work: Path) -> dict[str, float]:
    photos = peer.link_split(work / "run", work / "photos")
    timing = peer.train(checkout, photos, 8, work / "timm")
    accuracy = peer.accuracy(checkout, photos, work / "timm")
    return {"seconds": timing.seconds, "peak_gb": timing.peak_gb, "accuracy": accuracy}


def main() -> None:
    parser = peer.parser_with_timm(__doc__, required=False)
    parser.add_argument("--folds", type=int, default=3)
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
    summary = table.groupby("tool")[["seconds", "accuracy", "f1"]].mean()
    summary["time_ratio"] = summary["seconds"] / summary.loc["plantnet", "seconds"]
    summary["median_seconds"] = table.groupby("tool")["seconds"].median()
    print(summary.round(4).to_string())


if __name__ == "__main__":
    main()
