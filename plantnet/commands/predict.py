"""`plantnet predict`."""

import json
import os
from argparse import Namespace
from collections import Counter
from pathlib import Path

import pandas as pd

from plantnet.console import say, track
from plantnet.csvfile import write_csv
from plantnet.errors import InputError, require_extra, some
from plantnet.files import atomic, refuse_inside
from plantnet.inference.predictor import Failure, Prediction, Predictor, expand_folders

COLUMNS = ["path", "label", "confidence", "uncertain", "error"]


def main(arguments: Namespace) -> None:
    _check_outputs(arguments)
    photos = expand_folders(arguments.paths)
    predictor = Predictor(arguments.run, arguments.method, arguments.device)
    if predictor.synthetic:
        say("This model was trained on synthetic leaves, not on real plants.")
    results = list(track(predictor.predict_all(photos), "Predicting", len(photos)))
    predictions = [result for result in results if isinstance(result, Prediction)]

    if arguments.json:
        print(json.dumps([vars(result) for result in results], indent=1))
    elif not arguments.csv:
        width = max((len(result.label) for result in predictions), default=0)
        for result in predictions:
            doubt = "uncertain" if result.uncertain else ""
            print(f"{result.label:{width}}  {result.confidence:6.1%}  {doubt:9}  {result.path}")
    if arguments.csv:
        write_csv(arguments.csv, _table(results, predictor.classes))
        say(f"Wrote {len(results)} rows to {arguments.csv}.")
    if arguments.explain:
        _write_heat_maps(predictor, predictions, arguments.explain)
    if failures := [f"{r.path}: {r.error}" for r in results if isinstance(r, Failure)]:
        raise InputError(f"{len(failures)} of {len(results)} files unread. {some(failures)}.")


def _check_outputs(arguments: Namespace) -> None:
    for out, option in ((arguments.csv, "--csv FILE"), (arguments.explain, "--explain FOLDER")):
        for path in arguments.paths if out else ():
            refuse_inside(out, path, option)
    if arguments.explain:
        require_extra("explain", "pytorch_grad_cam")
    if arguments.csv and arguments.csv.exists() and arguments.csv.stat().st_size:
        with arguments.csv.open("rb") as file:
            if not file.read(100).startswith(",".join(COLUMNS).encode()):
                raise InputError(f"{arguments.csv} holds something else; give another --csv FILE.")


def _table(results: list[Prediction | Failure], classes: list[str]) -> pd.DataFrame:
    rows = [
        vars(result)
        | {f"p({name})": p for name, p in getattr(result, "probabilities", {}).items()}
        | {"path": os.fsencode(str(result.path)).decode(errors="replace")}
        for result in results
    ]
    return pd.DataFrame(rows, columns=COLUMNS + [f"p({name})" for name in classes])


def _write_heat_maps(predictor: Predictor, predictions: list[Prediction], folder: Path) -> None:
    taken: Counter[str] = Counter()
    for result in track(predictions, "Heat maps", len(predictions)):
        name = Path(str(result.path)).name
        taken[name.casefold()] += 1
        repeat = f".{taken[name.casefold()]}" if taken[name.casefold()] > 1 else ""
        with atomic(folder / f"{name}{repeat}.heat.jpg") as scratch:
            predictor.explain(str(result.path), result.label).save(scratch, "JPEG", quality=90)
    say(f"Wrote {len(predictions)} heat maps to {folder}.")
