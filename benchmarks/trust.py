"""How runs behave in the field: agreement, calibration, and the `uncertain` flag."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import timed

from plantnet import Predictor
from plantnet.csvfile import read_csv
from plantnet.inference.runtime import Runtime
from plantnet.photos.decode import read_pixels
from plantnet.scoring.metrics import calibration_error


def exported(run: Path, pixels: np.ndarray, *options: str) -> tuple[np.ndarray, float]:
    with tempfile.TemporaryDirectory() as work:
        file = Path(work, "model.onnx")
        timed("-m", "plantnet", "export", run, "--out", file, *options)
        probabilities = Runtime(file.read_bytes()).run(pixels)[0]
        return probabilities, file.stat().st_size / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="the photos that the runs were trained with")
    parser.add_argument("strangers", type=Path, help="photos of other subjects")
    parser.add_argument("runs", type=Path, nargs="+", help="all for calibration; else the first")
    arguments = parser.parse_args()
    tables = [read_csv(run / "predictions.csv") for run in arguments.runs]
    print("calibration error of each run:", [round(calibration_error(t), 3) for t in tables])
    print(f"calibration error, pooled: {calibration_error(pd.concat(tables)):.3f}")

    run, own = arguments.runs[0], tables[0]
    predictor = Predictor(run)
    paths = [arguments.photos / path for path in own["path"]]
    results = pd.DataFrame(predictor.predict_all(paths))
    strangers = pd.DataFrame(predictor.predict_all(arguments.strangers))
    print(f"uncertain: {results['uncertain'].mean():.1%} of {len(results)} test photos")
    print(f"uncertain: {strangers['uncertain'].mean():.1%} of {len(strangers)} strangers")

    pixels = np.stack([read_pixels(path, predictor.size) for path in paths])
    answers = {"predict": (results["label"].to_numpy(), results["confidence"].to_numpy())}
    for options in ((), ("--int8",)):
        probabilities, megabytes = exported(run, pixels, *options)
        labels = np.array(predictor.classes)[probabilities.argmax(1)]
        answers[f"export {''.join(options)} ({megabytes:.1f} MB)"] = (labels, probabilities.max(1))
    for name, (labels, confidence) in answers.items():
        gap = np.abs(confidence - own["confidence"].astype(float)).max()
        print(
            f"{name}: {(labels != own['predicted']).sum()} labels differ from predictions.csv, "
            f"confidence by up to {gap:.1g}; accuracy {(labels == own['label']).mean():.3f}"
        )


if __name__ == "__main__":
    main()
