"""What a run's figures mean, and what to do next, in plain sentences."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from plantnet.console import pasteable
from plantnet.errors import some
from plantnet.inference.results import percent
from plantnet.reports import adaptation
from plantnet.runs.identity import Settings
from plantnet.runs.metrics import (
    Adaptation,
    EvaluationMetrics,
    Metrics,
    RunMetrics,
    Scores,
    Shortcut,
)

# Rules of thumb for the advice; no figure depends on them.
GOOD_F1 = 0.9
FEW_TRAINING_PHOTOS = 50  # in a class
WIDE_INTERVAL = 0.2
UNDERFIT_ACCURACY = 0.7
CUES = {"size": "A photo's width and height", "border": "The colours of a photo's border"}
SYNTHETIC = "The leaves are synthetic: these figures say nothing about real plants."


class Step(NamedTuple):
    advice: str
    command: str = ""


def warnings(metrics: Metrics, with_command: bool = True) -> list[str]:
    """What a reader must know before any figure, the gravest first. A command names a path."""
    scores = metrics.held_out
    found = []
    if scores.at_chance:
        found.append(
            f"This model is no better than chance on these photos: its mean recall is "
            f"{percent(scores.recall)}, and guessing gives {percent(scores.chance)}. "
            "Do not use its answers."
        )
    if isinstance(metrics, EvaluationMetrics) and metrics.another_setting:
        found.append(
            "These photos come from another setting than those that the model learned from. "
            "The run's own score does not apply to them, and even sure answers may be wrong."
        )
        if with_command:
            found.append(f"To adapt it, start with: {_suggest(metrics.run)}")
    if not (metrics.test or adaptation_of(metrics)):
        found.append("A final fit also trains on the test photos, so it has no test score.")
    if metrics.synthetic:
        found.append(SYNTHETIC)
    return found


def findings(metrics: Metrics, with_shortcuts: bool = True) -> list[str]:
    scores = metrics.held_out
    low, high = scores.intervals["accuracy"]
    split = scored_photos(metrics)
    quality = (
        f"The model is right on {percent(scores.accuracy)} of {scores.photos:,} {split} photos "
        f"(95% interval {math.floor(100 * low)}% to {math.ceil(100 * high)}%)."
    )
    sentences = [quality, answered(scores), _confusions(scores), not_tested(scores)]
    if adapted := adaptation_of(metrics):
        sentences += adaptation.sentences(adapted)
    if with_shortcuts and isinstance(metrics, RunMetrics):
        sentences += [shortcut_sentence(own) for own in metrics.shortcuts or [] if own.flagged]
    return [sentence for sentence in sentences if sentence]


def adaptation_of(metrics: Metrics) -> Adaptation | None:
    return metrics.adaptation if isinstance(metrics, RunMetrics) else None


def scored_photos(metrics: Metrics) -> str:
    if adaptation_of(metrics):
        return "held-out new"
    return "test" if metrics.test else "validation"


def answered(scores: Scores) -> str:
    if scores.answered is None:
        return ""
    share, accuracy = scores.answered.share, scores.answered.accuracy
    if accuracy is None:
        return "It answers none of the photos: it flags them all as uncertain."
    if share == 1:
        return "It answers all of the photos, and flags none as uncertain."
    return (
        f"It answers {percent(share)} of the photos, and is right on {percent(accuracy)} of "
        "those. It flags the rest as uncertain."
    )


def not_tested(scores: Scores) -> str:
    if not scores.not_tested:
        return ""
    return f"Not tested, as there is no photo of them here: {some(scores.not_tested, 8)}."


def shortcut_sentence(shortcut: Shortcut) -> str:
    return (
        f"{CUES[shortcut.cue]} alone give its class {percent(shortcut.accuracy)} of the time "
        f"(chance: {percent(shortcut.chance)}), so the model may have learned the camera or the "
        "background."
    )


def next_step(
    run: Path, metrics: Metrics, config: Settings | None, history: pd.DataFrame | None
) -> Step:
    """The first rule that applies."""
    scores = metrics.held_out
    if metrics.synthetic:
        command = _command("train", "data=folder", "data.root=PHOTOS")
        return Step("Train on your own photos, in one folder a class.", command)
    if isinstance(metrics, EvaluationMetrics):
        return _after_evaluation(metrics)
    assert isinstance(metrics, RunMetrics)
    if metrics.adaptation and scores.f1 < GOOD_F1:
        advice = "Label more photos from this setting, and adapt again. This picks them:"
        return Step(advice, _suggest(run))
    if scores.at_chance or scores.f1 < GOOD_F1:
        return _to_improve(run, metrics, config or {}, history)
    if np.ptp(scores.intervals["f1"]) > WIDE_INTERVAL and metrics.split == "folds":
        folds = config["data"]["folds"] if config else 10
        return Step(
            "Too few photos were tested to be sure of this score. Test them all: repeat the "
            f"command with -m and {pasteable(f'fold=range({folds})')}, and a new out."
        )
    return Step(
        "These photos are like those that it learned from. Before you rely on it, score it on "
        "labelled photos from another field, season or camera.",
        _command("evaluate", f"run={run}", "data=folder", "data.root=PHOTOS"),
    )


def _confusions(scores: Scores) -> str:
    counts = np.array(scores.confusion)
    names = list(scores.per_class)
    errors = counts - np.diag(counts.diagonal())
    if not errors.any():
        return ""
    if errors.max() == 1 and errors.sum() > 2:
        return f"Its {errors.sum():,} mistakes are scattered: no confusion happens twice."
    parts = []
    for cell in np.argsort(-errors, axis=None, kind="stable")[:2]:
        label, called = divmod(int(cell), len(names))
        if count := errors[label, called]:
            share = f"{count} of {counts[label].sum()}"
            parts.append(f"“{names[label]}” for “{names[called]}” ({share})")
    return f"Most often it takes {', and '.join(parts)}."


def _after_evaluation(metrics: EvaluationMetrics) -> Step:
    if metrics.another_setting or metrics.test.f1 < GOOD_F1:
        return Step(
            "Teach it this setting. Label a few photos from it, other than these, and give them "
            "to plantnet adapt. This picks the photos to label:",
            _suggest(metrics.run),
        )
    return Step("Use it on photos like these.", _command("predict", metrics.run, "PHOTOS"))


def _to_improve(
    run: Path, metrics: RunMetrics, config: Settings, history: pd.DataFrame | None
) -> Step:
    model = config.get("model", {})
    field_recipe = config.get("fit", {}).get("discriminant", False)
    if metrics.data == "folder" and not (field_recipe or metrics.held_out.at_chance):
        return Step("Train again with experiment=field, the recipe for one's own photos.")
    if not model.get("pretrained", True) or model.get("trunk", "") is None:
        return Step("It learned from scratch. Start from pretrained weights: model=mobilenetv2.")
    learned = 1 if history is None or field_recipe else history["train_accuracy"].max()
    if history is not None and learned < UNDERFIT_ACCURACY:
        fault = f"It learned only {percent(learned)} of its own photos."
        diverged = history["train_loss"].iloc[-1] > 2 * math.log(len(metrics.classes))
        if diverged or (metrics.held_out.at_chance and len(history) > 2):
            rate = f"scheduler.base_lr={history['lr'].iloc[0] / 10:.2g}"
            return Step(f"{fault} If their labels are right, try a lower rate: {rate}.")
        return Step(f"{fault} Train for longer: trainer.max_epochs={3 * len(history)}.")
    each = metrics.photos.train / len(metrics.classes)
    if each < FEW_TRAINING_PHOTOS and not metrics.held_out.at_chance:
        pin = pasteable(f"data.splits_from={run}")
        return Step(
            f"It had about {each:.0f} training photos a class. Add photos, above all of the "
            f"classes that it confuses, and train again with {pin} to keep these test photos."
        )
    return Step(
        "Look at the mistakes. If labels are wrong, the audit finds more and helps to correct "
        "them. If they are right, add photos of those classes, or try experiment=accurate.",
        _command("audit", "PHOTOS"),
    )


def _suggest(run: str | Path) -> str:
    return _command("suggest", run, "PHOTOS", "--out", "DIR")


def _command(*arguments: object) -> str:
    return pasteable("plantnet", *arguments)
