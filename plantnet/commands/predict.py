"""`plantnet predict`."""

import json
from argparse import Namespace
from collections import defaultdict
from pathlib import Path

from plantnet.console import pasteable, say, track
from plantnet.errors import InputError, some
from plantnet.files import refuse_inside
from plantnet.inference.heat_files import HeatFiles
from plantnet.inference.predictor import Predictor, expand_folders
from plantnet.inference.results import Failure, Prediction, as_json, chance, percent
from plantnet.inference.summary import Summary
from plantnet.inference.table import check_replaceable, write_table

NO_DIAGNOSIS = "?"


def main(arguments: Namespace) -> None:
    for out, option in ((arguments.csv, "--csv FILE"), (arguments.explain, "--explain DIR")):
        for path in arguments.paths if out else ():
            refuse_inside(out, path, option)
    if arguments.csv:
        check_replaceable(arguments.csv)
    photos = [Path(str(photo)) for photo in expand_folders(arguments.paths)]
    heat_files = arguments.explain and HeatFiles(arguments.explain, arguments.paths, photos)
    predictor = Predictor(arguments.run, arguments.method, arguments.device)
    for caution in predictor.cautions:
        say(caution)

    results = list(track(predictor.predict_all(photos), "Predicting", len(photos)))
    predictions = [result for result in results if isinstance(result, Prediction)]
    summaries = _by_folder(predictor, predictions)
    _warn_of_another_setting(arguments, predictor.summarise(predictions), summaries)
    if arguments.json:
        print(json.dumps([as_json(result) for result in results], indent=1), flush=True)
    elif not arguments.csv:
        _print_lines(predictions)
    for folder, summary in summaries.items():
        _show_summary(folder, summary)
    _advise(predictions)

    if arguments.csv:
        write_table(arguments.csv, results, predictor.classes)
        say(f"Wrote {len(results)} rows to {arguments.csv}.")
    if heat_files and predictions:
        results += heat_files.write(predictor, predictions)
        say(f"Wrote the heat maps to {arguments.explain}.")
    if failures := [f"{r.path}: {r.error}" for r in results if isinstance(r, Failure)]:
        raise InputError(f"{len(failures)} of {len(photos)} files unread. {some(failures)}.")


def _by_folder(predictor: Predictor, predictions: list[Prediction]) -> dict[Path, Summary]:
    folders = defaultdict(list)
    for result in predictions:
        folders[Path(str(result.path)).parent].append(result)
    return {folder: predictor.summarise(inside) for folder, inside in folders.items() if inside[1:]}


def _warn_of_another_setting(
    arguments: Namespace, whole: Summary, summaries: dict[Path, Summary]
) -> None:
    flagged = [folder for folder, summary in summaries.items() if summary.another_setting]
    if whole.another_setting:
        which, first = "These photos", arguments.paths[0]
        folder = first if first.is_dir() else first.parent
    elif flagged:
        which, folder = f"The photos in {some(flagged, 3)}", flagged[0]
    else:
        return
    say(
        f"{which} come from another setting than the model's own, such as another farm, camera "
        "or season. The run's score does not apply, and even sure answers may be wrong. "
        "To adapt the model, label a few of them:"
    )
    options = ["--count", 40, "--out", "to-label"]
    say(f"  {pasteable('plantnet', 'suggest', arguments.run, folder, *options)}")


def _print_lines(predictions: list[Prediction]) -> None:
    width = max((len(result.label) for result in predictions), default=0)
    for result in predictions:
        label, confidence = result.label, chance(result.confidence)
        if result.reason == "unfamiliar":
            label, confidence = NO_DIAGNOSIS, "-"
        doubt = f"uncertain: {result.reason}" if result.reason else ""
        print(f"{label:{width}}  {confidence:>6}  {doubt:21}  {result.path}")
    print(end="", flush=True)  # before the summary, if both go to one pipe


def _show_summary(folder: Path, summary: Summary) -> None:
    total = summary.counted + summary.doubtful + summary.unfamiliar
    setting = ", from another setting" if summary.another_setting else ""
    say(f"\n{folder}: {total} photos{setting}")
    shares = [share for share in summary.shares if share.count]
    width = max((len(share.name) for share in shares), default=0)
    for share in shares:
        count = f"{share.count:{len(str(total))}} of {summary.counted}"
        interval = f"95% interval {percent(share.low)} to {percent(share.high)}"
        part = percent(share.count / summary.counted)
        say(f"  {share.name:{width}}  {count}  {part:>4}  ({interval})")
    if summary.counted < total:
        say(f"  Not counted: {summary.doubtful} doubtful, {summary.unfamiliar} unfamiliar.")
    if not summary.shares:
        say("  Too many are uncertain to give each class's share.")


def _advise(predictions: list[Prediction]) -> None:
    if any(result.reason == "unfamiliar" for result in predictions):
        say("An unfamiliar photo is unlike those that the model learned from: it has no diagnosis.")
