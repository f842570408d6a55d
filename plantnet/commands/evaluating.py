"""From evaluate's config to its folder, for the command and for Python."""

from pathlib import Path

from omegaconf import DictConfig, OmegaConf

from plantnet.commands.jobs import factory
from plantnet.commands.overrides import resolved
from plantnet.errors import InputError
from plantnet.inference.setting import another_setting
from plantnet.inference.summary import novelty_reference
from plantnet.models.devices import usable_device
from plantnet.outputs import LEDGER, Outputs
from plantnet.reports.run_report import write_run_report
from plantnet.runs.choice import runs_at
from plantnet.runs.folder import RunFolder
from plantnet.runs.metrics import EvaluationMetrics
from plantnet.runs.photos import data_of
from plantnet.runs.records import write_record
from plantnet.runs.sweep import SweepFolder
from plantnet.runs.tables import write_left_out, write_predictions
from plantnet.scoring.evaluation import on_other_photos, on_own_test

FILES = ("left_out.csv", "predictions.csv", "report.html", "model_card.md", "metrics.json")


def evaluate_into(out: Path, config: DictConfig) -> EvaluationMetrics:
    """With no data set in the config, the run's own test photos, perhaps at a new root."""
    settings = resolved(OmegaConf.masked_copy(config, ["run", "method", "data", "trainer"]))
    path, section = Path(settings["run"]).expanduser(), settings["data"]
    runs = runs_at(path, settings["method"])
    runs[0].require_finished()
    own = "_target_" not in section
    if own and SweepFolder(path).manifest.exists():
        raise InputError(
            f"The folds of {path} trained on each other's test photos; give new photos with "
            "data=folder data.root=PHOTOS, or give one job's folder."
        )
    data = data_of(runs[0], section["root"]) if own else factory(section)()
    data.refuse_inside(out)
    outputs = _outputs(RunFolder(out))
    device = usable_device(settings["trainer"]["accelerator"])

    if own:
        evaluation = on_own_test(runs[0], data, bool(section["root"]), device)
    else:
        evaluation = on_other_photos(runs, data, device)
    novelty = evaluation.predictions["novelty"].to_numpy()
    metrics = EvaluationMetrics(
        run=str(path),
        data=data.name,
        subject=data.subject,
        classes=evaluation.models[0].classes,
        training_copies_left_out=evaluation.training_copies,
        test=evaluation.scores,
        another_setting=None if own else another_setting(novelty, novelty_reference(runs)),
    )
    with outputs.writing("left_out.csv") as file:
        write_left_out(file, evaluation.left_out)
    with outputs.writing("predictions.csv") as file:
        write_predictions(file, evaluation.predictions)
    model = evaluation.models[0]
    write_run_report(
        RunFolder(out), metrics, evaluation.predictions, model, members=runs, outputs=outputs
    )
    with outputs.writing("metrics.json") as file:
        write_record(file, metrics)
    return metrics


def _is_evaluation(folder: RunFolder) -> bool:
    if not folder.finished:  # it may have been stopped
        return (folder.path / LEDGER).exists() and not folder.identity.exists()
    try:
        return isinstance(folder.read_any_metrics(), EvaluationMetrics)
    except InputError:
        return False


def _outputs(folder: RunFolder) -> Outputs:
    earlier = _is_evaluation(folder)
    if not earlier and folder.path.is_dir() and any(folder.path.glob("[!.]*")):
        raise InputError(
            f"{folder.path} holds a run or other files; give a new folder with out=FOLDER."
        )
    outputs = Outputs(folder.path, "evaluation", "out=FOLDER", own=earlier)
    outputs.check(FILES)
    return outputs
