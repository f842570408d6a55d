"""Images a second with every layer training at 128 px, beside timm's train.py.

The time is a long run's less a one-epoch run's, so it holds loading, validation and checkpoints,
but not start-up.
"""

import tempfile
from pathlib import Path

import peer
from timing import timed

from plantnet.csvfile import read_csv


def ours(epochs: int, out: Path) -> float:
    job = ["model.freeze=0", "model.size=128", "fit.grow_from=1", "data.balance=false"]
    arguments = ["train", *job, f"trainer.max_epochs={epochs}", f"out={out}"]
    return timed("-m", "plantnet", *arguments, PLANTNET_CACHE=f"{out}-cache").seconds


def main() -> None:
    parser = peer.parser_with_timm(__doc__)
    parser.add_argument("--epochs", type=int, default=4)
    arguments = parser.parse_args()
    lengths = (arguments.epochs, 1)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        times = {"plantnet": [ours(n, work / f"ours{n}") for n in lengths]}
        photos = peer.link_split(work / "ours1", work / "photos")
        times["timm"] = [
            peer.train(arguments.timm, photos, n, work / f"timm{n}").seconds for n in lengths
        ]
        images = (read_csv(work / "ours1/splits.csv")["split"] == "train").sum() * (lengths[0] - 1)
    rates = {tool: images / (long - short) for tool, (long, short) in times.items()}
    for tool, rate in rates.items():
        print(f"{tool}: {rate:.0f} images/s")
    print(f"ratio: {rates['plantnet'] / rates['timm']:.2f}")


if __name__ == "__main__":
    main()
