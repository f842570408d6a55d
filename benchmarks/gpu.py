"""Checks a GPU's results against the CPU's, then runs the training benchmarks on it."""

import copy
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import peer
import torch
from timing import timed

from plantnet import Predictor
from plantnet.models.backbone import TimmClassifier
from plantnet.models.classifier import Classifier
from plantnet.models.dual_stream import DualStreamNet
from plantnet.photos.decode import read_pixels
from plantnet.photos.demo import LESIONS, draw_leaf

LEAVES = [draw_leaf(label, number) for label in LESIONS for number in range(1000, 1004)]


def require_close(what: str, difference: float, tolerance: float) -> None:
    print(f"{what}: {difference:.2g}")
    if not difference <= tolerance:
        sys.exit(f"That is more than {tolerance}.")


def check_gradients(network: Classifier, device: str) -> None:
    pixels = torch.from_numpy(np.stack([read_pixels(leaf, network.size) for leaf in LEAVES]))
    gradients = []
    for where in ("cpu", device):
        moved = copy.deepcopy(network).to(where)
        moved(pixels.to(where)).logsumexp(1).mean().backward()
        gradients.append(torch.cat([p.grad.flatten().cpu() for p in moved.parameters()]))
    difference = (gradients[0] - gradients[1]).norm() / gradients[0].norm()
    require_close(f"{network.architecture['name']}, gradients", difference.item(), 0.01)


def check_runs(device: str, work: Path) -> None:
    scores = []
    for number, where in enumerate(("cpu", device)):
        run = work / str(number)
        timed("-m", "plantnet", "train", "data=demo", f"trainer.accelerator={where}", f"out={run}")
        scores.append(json.loads((run / "metrics.json").read_text())["test"]["f1"])
    require_close("the demo's macro-F1", abs(scores[0] - scores[1]), 0.05)
    first, second = (
        np.array([list(result.probabilities.values()) for result in predictor.predict_all(LEAVES)])
        for predictor in (Predictor(run), Predictor(run, device=device))
    )
    require_close("probabilities", np.abs(first - second).max(), 0.01)


def main() -> None:
    parser = peer.parser_with_timm(__doc__, required=False)
    parser.add_argument("--device", default="cuda", help="or mps; cpu only tries this script")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = False  # which alone would exceed the tolerance
    check_gradients(TimmClassifier(5, peer.MODEL, 128, freeze=0), arguments.device)
    check_gradients(DualStreamNet(5, size=128, dropout=0), arguments.device)
    with tempfile.TemporaryDirectory() as work:
        check_runs(arguments.device, Path(work))
    for name in ("main_job.py", "throughput.py") if arguments.timm else ():
        print(timed(Path(__file__).with_name(name), "--timm", arguments.timm).output)


if __name__ == "__main__":
    main()
