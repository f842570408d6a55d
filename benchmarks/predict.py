"""Predicting on the sugarcane photos, beside timm's inference.py and eager PyTorch."""

import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import peer
import timm
import torch
from PIL import Image
from timing import timed

from plantnet import Predictor
from plantnet.photos.decode import read_pixels
from plantnet.runs.description import read_description
from plantnet.runs.folder import RunFolder


def compare(work: str, ours: Callable[[], float], theirs: Callable[[], float], turns: int) -> None:
    pairs = [(ours(), theirs()) for _ in range(turns)]
    first, second = map(statistics.median, zip(*pairs, strict=True))
    print(f"{work}: plantnet {first:.3g} s, timm {second:.3g} s, ratio {second / first:.2f}")


def median_call(function: Callable[[Any], object], inputs: Sequence[Any]) -> float:
    times = []
    for value in inputs:
        started = time.perf_counter()
        function(value)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def backbone_of(run: Path) -> tuple[str, dict[str, int]]:
    """Its name in timm, and the arguments that make it take the run's size."""
    description = read_description(RunFolder(run))
    name = str(description.architecture["name"])
    fixed = timm.get_pretrained_cfg_value(name, "fixed_input_size")
    return name, {"img_size": description.preprocessing.size} if fixed else {}


def whole_process(checkout: Path, run: Path, photos: Path, work: Path, turns: int) -> None:
    size = Predictor(run).size
    ours = ["-m", "plantnet", "predict", run, photos, "--csv", work / "ours.csv"]
    # A file of weights, so that timm does not ask the hub whether they are up to date.
    theirs = ["--checkpoint", work / "weights.pth", "-b", 32, "--results-dir", work]
    name, options = backbone_of(run)
    theirs += ["--model", name, "--model-kwargs", *(f"{key}={n}" for key, n in options.items())]
    compare(
        f"whole process, {photos.name}",
        lambda: timed(*ours).seconds,
        lambda: peer.script(checkout / "inference.py", photos, size, *theirs).seconds,
        turns,
    )


@torch.inference_mode()
def model_loaded(run: Path, model: Any, paths: list[Path], turns: int) -> None:
    predictor = Predictor(run)
    model = model.eval().to(memory_format=torch.channels_last)
    transform = timm.data.create_transform(predictor.size, crop_pct=1.0, interpolation="bicubic")

    def eager(image: Image.Image) -> object:
        return model(transform(image)[None]).softmax(1)

    arrays = [read_pixels(path, predictor.size) for path in paths]
    compare(
        "model loaded, pixels at its size",
        lambda: median_call(predictor.predict, arrays),
        lambda: median_call(lambda array: eager(Image.fromarray(array)), arrays),
        turns,
    )
    compare(
        "model loaded, a file",
        lambda: median_call(predictor.predict, paths),
        lambda: median_call(lambda path: eager(Image.open(path).convert("RGB")), paths),
        turns,
    )


def main() -> None:
    parser = peer.parser_with_timm(__doc__)
    parser.add_argument("run", type=Path, help="a run of the main job, or of experiment=field")
    parser.add_argument("--turns", type=int, default=3)
    arguments = parser.parse_args()
    paths = sorted(peer.SUGARCANE.glob("*/*"))[::25]
    backbone, options = backbone_of(arguments.run)
    model = timm.create_model(backbone, pretrained=True, num_classes=5, **options)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        torch.save(model.state_dict(), work / "weights.pth")
        (work / "one photo").mkdir()
        shutil.copy(paths[0], work / "one photo")
        for photos in (peer.SUGARCANE, work / "one photo"):
            whole_process(arguments.timm, arguments.run, photos, work, arguments.turns)
    model_loaded(arguments.run, model, paths, arguments.turns)
    helps = [timed("-m", "plantnet", "--help").seconds for _ in range(arguments.turns)]
    print(f"plantnet --help: {statistics.median(helps):.2f} s")


if __name__ == "__main__":
    main()
