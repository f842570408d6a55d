"""The model behind a path: one run's, or the average over the folds of one method in a sweep."""

import shlex
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from plantnet.console import say
from plantnet.errors import InputError, some
from plantnet.models.speed import folded
from plantnet.runs.folder import RunFolder
from plantnet.runs.identity import method_name
from plantnet.runs.saved_model import load_model
from plantnet.runs.sweep import SweepFolder


class Ensemble(nn.Module):
    """Pixels in; probabilities, novelty and `uncertain` out."""

    def __init__(self, path: Path, method: str | None = None) -> None:
        super().__init__()
        self.runs = _runs_at(path, method)
        models = [load_model(run) for run in self.runs]
        for model in models:
            model.network = folded(model.network)
        self.members: Any = nn.ModuleList(models)
        self.classes = models[0].classes
        self.size = models[0].network.size
        self.min_confidence = models[0].settings["min_confidence"]
        self.synthetic = self.runs[0].read_metrics()["data"].startswith("synthetic")
        self.eval()

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        outputs = zip(*(member(pixels) for member in self.members), strict=True)
        probabilities, novelty = (torch.stack(output).mean(0) for output in outputs)
        return probabilities, novelty, (probabilities.amax(1) < self.min_confidence) | (novelty > 1)


def _runs_at(path: Path, method: str | None) -> list[RunFolder]:
    sweep = SweepFolder(path)
    if not sweep.manifest.exists():
        return [RunFolder(path)]
    methods = defaultdict(list)
    for job in sweep.jobs():
        if job.identity:
            methods[method_name(job.identity)].append(job)
    chosen = [jobs for name, jobs in methods.items() if method in (None, name, jobs[0].method)]
    if len(chosen) != 1:
        labels = [jobs[0].method for jobs in methods.values()]
        names = labels if len(set(labels)) == len(labels) else list(methods)
        raise InputError(
            f"{path} holds {len(methods)} methods; pick one with --method "
            f"{some(map(shlex.quote, names), 12)}, or give one job's folder."
        )
    finished = [job.run for job in chosen[0] if job.run.finished]
    if not finished:
        raise InputError(f"No job of that method in {path} is finished; run the sweep again.")
    if unfinished := [job.name for job in chosen[0] if not job.run.finished]:
        say(f"Not finished, so not averaged: {some(unfinished)}")
    return finished
