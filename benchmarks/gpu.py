"""Runs everything that needs a GPU with its default settings, then the timing beside timm.

Every check runs even if an earlier one fails. `--device cpu --small` only tries this script.
"""

import contextlib
import copy
import io
import json
import subprocess
import sys
import tempfile
import time
import traceback
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import peer
import torch
from timing import timed

from plantnet import Predictor, cli
from plantnet.csvfile import read_csv
from plantnet.errors import InputError
from plantnet.models.backbone import TimmClassifier
from plantnet.models.devices import takes_channels_last, usable_device
from plantnet.models.dual_stream import DualStreamNet
from plantnet.models.fusion import folded
from plantnet.photos.decode import read_pixels
from plantnet.photos.demo import LESIONS, draw_leaf

LEAVES = [draw_leaf(label, number) for label in LESIONS for number in range(1000, 1004)]
SMALL = ("data.per_class=20", "data.folds=4", "model.size=64", "trainer.max_epochs=3")
LEARNED_F1 = 0.5  # on the demo's leaves, where a model that learned nothing scores about 0.1
FP32_DIFFERENCE = 2e-4  # of a probability


class CheckFailed(Exception):
    pass


def require(holds: bool, finding: str) -> str:
    if not holds:
        raise CheckFailed(finding)
    return finding


def plantnet(*arguments: object) -> str:
    """Runs a command in this process, which saves starting CUDA again, and returns its output."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = cli.main(list(map(str, arguments)))
    require(code == 0, err.getvalue()[-1000:])
    return out.getvalue()


@dataclass
class Checks:
    """Each returns what it found, or raises."""

    device: torch.device
    work: Path
    small: bool

    @property
    def job(self) -> list[str]:
        return ["data=demo", f"trainer.accelerator={self.device.type}", *SMALL * self.small]

    @property
    def run(self) -> Path:
        return self.work / "default"

    def gradients(self) -> str:
        """Loose enough for TF32. A wrong kernel is off by more than the gradient itself."""
        size = 64 if self.small else 128
        pixels = torch.from_numpy(np.stack([read_pixels(leaf, size) for leaf in LEAVES]))
        mobilenet = TimmClassifier(5, peer.MODEL, size, freeze=0)
        differences = []
        for network in (mobilenet, DualStreamNet(5, size=size, dropout=0)):
            expected = _gradient(network, pixels, torch.device("cpu"))
            difference = _gradient(network, pixels, self.device) - expected
            differences.append((difference.norm() / expected.norm()).item())
        worst = np.max(differences)
        return require(worst <= 0.3, f"within {worst:.2g} of the CPU's")

    def folding(self) -> str:
        network = folded(TimmClassifier(5, peer.MODEL, 64).to(self.device))
        left = sum(isinstance(layer, torch.nn.BatchNorm2d) for layer in network.modules())
        return require(left == 0, f"{left} batch norms left")

    def train(self) -> str:
        return self._train(self.run.name)

    def fp16_with_sgd(self) -> str:
        return self._train("sgd", "trainer.precision=16-mixed", "optimizer=sgd")

    def fp16_with_muon(self) -> str:
        return self._train("muon", "trainer.precision=16-mixed", "optimizer=muon")

    def bf16(self) -> str:
        if self.device.type == "cuda" and not torch.cuda.is_bf16_supported(False):
            return "not tried, as this card has none"
        return self._train("bf16", "trainer.precision=bf16-mixed")

    def stored_features(self) -> str:
        return self._train("features", "augment=none", "model.freeze=all")

    def two_cards(self) -> str:
        if self.device.type != "cuda" or torch.cuda.device_count() < 2:
            return "not tried, as there are not two"
        timed("-m", "plantnet", "train", *self.job, "trainer.devices=2", f"out={self.work}/two")
        return self._learned(self.work / "two")

    def resume(self) -> str:
        run = self.work / "resumed"
        command = [sys.executable, "-m", "plantnet", "train", *self.job, f"out={run}"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, **quiet) as process:
            while process.poll() is None and not (run / "history.csv").exists():
                time.sleep(0.01)
            process.kill()
        stopped_after = len(read_csv(run / "history.csv"))
        finding = self._train(run.name)
        rates, unbroken = (list(read_csv(r / "history.csv")["lr"]) for r in (run, self.run))
        require(stopped_after < len(rates), "it ended before it could be killed")
        require(rates == unbroken, "its rates differ from an unbroken run's")
        return f"killed after epoch {stopped_after}; {finding}"

    def joblib_sweep(self) -> str:
        sweep = self.work / "sweep"
        grid = ["fold=0,1", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", f"out={sweep}"]
        timed("-m", "plantnet", "train", "-m", *self.job, *grid)
        findings = [self._learned(file.parent) for file in sweep.glob("*/metrics.json")]
        return require(len(findings) == 2, "; ".join(findings))

    def evaluate(self) -> str:
        """The run's final scores, and those of `evaluate` on the device, against the CPU's."""
        for name, where in {"reference": "cpu", "evaluated": self.device.type}.items():
            options = [f"trainer.accelerator={where}", f"out={self.work / name}"]
            plantnet("evaluate", f"run={self.run}", *options)
        confidences = [
            read_csv(self.work / name / "predictions.csv")["confidence"].astype(float)
            for name in ("reference", "evaluated", self.run.name)
        ]
        return _agree(np.array(confidences))

    def predict(self) -> str:
        probabilities = []
        for predictor in (Predictor(self.run), Predictor(self.run, device=str(self.device))):
            results = predictor.predict_all(LEAVES)
            probabilities.append([list(result.probabilities.values()) for result in results])
        return _agree(np.array(probabilities))

    def export(self) -> str:
        """It checks its own result against PyTorch's."""
        return " ".join(plantnet("export", self.run, "--out", self.work / "model.onnx").split())

    def _train(self, name: str, *options: str) -> str:
        plantnet("train", *self.job, *options, f"out={self.work / name}")
        return self._learned(self.work / name)

    def _learned(self, run: Path) -> str:
        metrics = json.loads((run / "metrics.json").read_text("utf-8"))
        f1, hardware = metrics["test"]["f1"], metrics["hardware"]
        finding = f"F1 {f1:.3f} on {hardware['accelerator']} in {hardware['precision']}"
        return require(f1 >= LEARNED_F1 and hardware["accelerator"] == self.device.type, finding)


def _gradient(network: torch.nn.Module, pixels: torch.Tensor, device: torch.device) -> torch.Tensor:
    moved = copy.deepcopy(network).to(device)
    if not takes_channels_last(device):
        moved.use_channels_first()
    moved(pixels.to(device)).logsumexp(1).mean().backward()
    return torch.cat([weight.grad.flatten().cpu() for weight in moved.parameters()])


def _agree(versions: np.ndarray) -> str:
    worst = np.ptp(versions, axis=0).max()
    return require(worst <= FP32_DIFFERENCE, f"probabilities within {worst:.2g} of the CPU's")


def run_checks(checks: Checks) -> list[str]:
    """Returns the names of those that failed."""
    failed = []
    for name, check in vars(Checks).items():
        if name.startswith("_") or not callable(check):
            continue
        started = time.perf_counter()
        try:
            finding = check(checks)
        except (Exception, SystemExit) as error:  # `timed` exits if its command fails
            finding = (
                f"FAILED: {error if isinstance(error, CheckFailed) else traceback.format_exc()}"
            )
            failed.append(name)
        print(f"{name:16}{time.perf_counter() - started:5.0f} s  {finding}", flush=True)
    return failed


def main() -> None:
    parser = peer.parser_with_timm(__doc__, required=False)
    parser.add_argument("--device", default="gpu", choices=("gpu", "cuda", "mps", "cpu"))
    parser.add_argument("--small", action="store_true", help="fewer and smaller photos")
    arguments = parser.parse_args()
    started = time.perf_counter()
    try:
        device = usable_device(arguments.device)
    except InputError as error:
        sys.exit(str(error))
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    print(f"{name}, torch {torch.__version__}")
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as work:
        failed = run_checks(Checks(device, Path(work), arguments.small))
    if arguments.timm:
        for script, *options in (("main_job.py", "--folds=1"), ("throughput.py",)):
            path = Path(__file__).with_name(script)
            print(timed(path, "--timm", arguments.timm, *options).output)
    else:
        print("For the timing beside timm, add --timm DIR.")
    print(f"{time.perf_counter() - started:.0f} s in all.")
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
