"""A method is what a report compares: one run, or the folds and seeds of one recipe."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from plantnet.files import digest
from plantnet.runs.folder import RunFolder
from plantnet.runs.identity import Identity
from plantnet.runs.metrics import HEADLINE, EvaluationMetrics, RunMetrics
from plantnet.runs.tables import read_history, read_predictions
from plantnet.scoring.intervals import Difference, Figure, Interval, figures, mean_of_seeds
from plantnet.scoring.metrics import current_metrics
from plantnet.scoring.statistics import difference_over_folds, score_over_folds


@dataclass
class Result:
    """A finished run or evaluation that has a test score."""

    run: RunFolder
    identity: Identity = field(default_factory=dict)
    choices: dict[str, str] = field(default_factory=dict)  # a sweep's name for each config group

    @cached_property
    def metrics(self) -> RunMetrics | EvaluationMetrics:
        return current_metrics(self.run)

    @cached_property
    def history(self) -> pd.DataFrame | None:
        return read_history(self.run) if self.run.history.exists() else None

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Indexed by content, so that renamed photos pair too."""
        table = read_predictions(self.run)
        if "sha256" not in table:  # an evaluation of format 1, which pairs with nothing
            table["sha256"] = table["group"] = f"{self.run.path}/" + table["path"]
        repeat = table.groupby("sha256").cumcount().astype(str)
        return table.set_index(table["sha256"] + repeat).sort_index()

    @cached_property
    def test_set(self) -> str:
        """The same for results with the same photos, labels and groups."""
        return digest(self.predictions[["sha256", "label", "group"]].to_numpy().tolist())

    @property
    def fold(self) -> str:
        return str(self.identity.get("fold", 0))


@dataclass
class Method:
    name: str
    results: list[Result]
    expected: int = 1  # runs, finished or not

    @cached_property
    def folds(self) -> dict[str, dict[str, Figure]]:
        """Each test set's figures, with seeds averaged."""
        seeds = defaultdict(list)
        for result in self.results:
            seeds[result.test_set].append(_figures(result.predictions))
        return {
            test_set: {name: mean_of_seeds([seed[name] for seed in own]) for name in HEADLINE}
            for test_set, own in seeds.items()
        }

    @cached_property
    def scores(self) -> dict[str, Interval]:
        return {
            name: score_over_folds([fold[name] for fold in self.folds.values()], self.test_to_train)
            for name in HEADLINE
        }

    @property
    def trained(self) -> list[RunMetrics]:
        """Evaluations have no training to tell of."""
        return [r.metrics for r in self.results if isinstance(r.metrics, RunMetrics)]

    @property
    def test_to_train(self) -> float:
        ratios = [metrics.photos.test / metrics.photos.train for metrics in self.trained]
        return float(np.mean(ratios)) if ratios else 0.0

    @property
    def runs_at_chance(self) -> int:
        return sum(result.metrics.held_out.at_chance for result in self.results)

    @cached_property
    def pooled(self) -> pd.DataFrame:
        """One prediction for each photo that any fold tested, by the first seed."""
        table = pd.concat([result.predictions for result in self.results])
        return table[~table.index.duplicated()]

    def by_fold(self, values: list[float]) -> pd.Series:
        """One value for each result becomes one for each fold."""
        return pd.Series(values).groupby([result.fold for result in self.results]).mean()

    def curves(self, column: str) -> pd.DataFrame:
        """A row an epoch and a column a fold. It ends with the shortest run, as early stopping
        would otherwise change who is averaged.
        """
        histories = [(r.fold, r.history[column]) for r in self.results if r.history is not None]
        folds, series = zip(*histories, strict=True)
        runs = pd.DataFrame(series, index=folds).dropna(axis=1)
        return runs.groupby(level=0).mean().T

    def confusion(self) -> pd.DataFrame:
        """Summed over all its runs."""
        matrices = [
            pd.DataFrame(r.metrics.held_out.confusion, r.metrics.classes, r.metrics.classes)
            for r in self.results
        ]
        pooled = pd.concat(matrices).fillna(0).groupby(level=0).sum()
        return pooled[pooled.index].astype(int)


class Pair(NamedTuple):
    better: str
    worse: str
    folds: int
    photos: int
    relabelled: int  # further shared photos, left out as the two disagree on their labels
    f1: Difference


def pair(first: Method, second: Method) -> Pair | None:
    """Fold by fold where the folds are the same; otherwise on whatever photos both tested."""
    common = first.folds.keys() & second.folds.keys()
    if common:
        gaps = [(first.folds[key]["f1"], second.folds[key]["f1"]) for key in sorted(common)]
        sizes = {result.test_set: len(result.predictions) for result in first.results}
        photos, relabelled = sum(sizes[key] for key in common), 0
    else:
        shared = first.pooled.join(second.pooled.add_suffix("_second"), how="inner")
        agreed = shared[shared["label"] == shared["label_second"]]
        if agreed.empty:
            return None
        other = agreed.assign(predicted=agreed["predicted_second"])
        gaps = [(_figures(agreed)["f1"], _figures(other)["f1"])]
        photos, relabelled = len(agreed), len(shared) - len(agreed)
    if sum(a.value - b.value for a, b in gaps) < 0:
        first, second, gaps = second, first, [(b, a) for a, b in gaps]
    f1 = difference_over_folds([a - b for a, b in gaps], first.test_to_train)
    return Pair(first.name, second.name, len(gaps), photos, relabelled, f1)


def _figures(predictions: pd.DataFrame) -> dict[str, Figure]:
    return figures(*(predictions[column].to_numpy() for column in ("label", "predicted", "group")))
