"""Compares the methods of a sweep, or separate runs, on the photos that they share."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from plantnet.runs.sweep import SweepJob
from plantnet.scoring.differences import other_differences
from plantnet.scoring.intervals import Interval
from plantnet.scoring.methods import Method, Pair, Result, pair
from plantnet.scoring.statistics import epochs_over_folds, holm

# The common score lies this far below the weakest method's best, so that a lucky peak of its own
# does not make that method look slow.
COMMON_SCORE_MARGIN = 0.01
PAIR_COLUMNS = ["data", "better", "worse", "folds", "f1_difference", "low", "high", "p", "p_holm"]


@dataclass
class Block:
    """Methods that are compared with each other. In a sweep they have one data set and split."""

    name: str
    methods: list[Method]
    swept: bool = True

    @property
    def title(self) -> str:
        """`name`, but with the photos' own name where a sweep only says `folder`."""
        subject = self.methods[0].results[0].metrics.subject
        kind, *rest = self.name.split(", ")
        return ", ".join([subject, *rest]) if kind == "folder" and subject else self.name

    @cached_property
    def pairs(self) -> list[tuple[Pair, float]]:
        """Each pair that shares test photos, widest gap first, with Holm's corrected p."""
        found = [pair(first, second) for first, second in combinations(self.methods, 2)]
        pairs = sorted(filter(None, found), key=lambda own: -own.f1.value)
        return list(zip(pairs, holm([own.f1.p for own in pairs]).tolist(), strict=True))

    @cached_property
    def differences(self) -> dict[str, list[str]]:
        return other_differences(self.methods)

    @cached_property
    def with_curves(self) -> list[Method]:
        return [m for m in self.methods if all(r.history is not None for r in m.results)]

    @cached_property
    def val_f1(self) -> pd.DataFrame:
        """A row a fold and a column a method."""
        return pd.DataFrame(
            {
                method.name: method.by_fold([metrics.val.f1 for metrics in method.trained])
                for method in self.methods
                if method.trained
            }
        )

    @cached_property
    def best(self) -> Method | None:
        """By validation F1, on the folds that all finished. Choosing by test F1 would inflate it.

        Separate runs have none, as their validation photos may differ.
        """
        common = self.val_f1.dropna()
        if not self.swept or len(self.methods) < 2 or common.empty:
            return None
        return self.methods[int(common.mean().argmax())]

    @cached_property
    def common_scores(self) -> dict[str, float]:
        """For each fold, a validation F1 that every run reaches."""
        scores: dict[str, float] = defaultdict(lambda: math.inf)
        for result in (result for method in self.with_curves for result in method.results):
            reached = _val_curve(result).max() - COMMON_SCORE_MARGIN
            scores[result.fold] = min(scores[result.fold], reached)
        return dict(scores)

    def epochs_to_common(self, method: Method) -> Interval:
        needed = [
            float(np.argmax(_val_curve(result) >= self.common_scores[result.fold]) + 1)
            for result in method.results
        ]
        epochs_run = max(len(_val_curve(result)) for result in method.results)
        return epochs_over_folds(list(method.by_fold(needed)), method.test_to_train, epochs_run)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The rows of table.csv."""
        return pd.DataFrame([self._row(place) for place in range(len(self.methods))])

    def pair_rows(self) -> pd.DataFrame:
        """The rows of pairs.csv."""
        rows = [
            [self.name, own.better, own.worse, own.folds, *own.f1, p_holm, own.photos]
            for own, p_holm in self.pairs
        ]
        return pd.DataFrame(rows, columns=[*PAIR_COLUMNS, "photos"])

    def _row(self, place: int) -> dict[str, object]:
        method = self.methods[place]
        row: dict[str, object] = {"data": self.name, "method": method.name}
        row |= {"folds": len(method.folds), "runs": len(method.results)}
        row["runs_expected"] = method.expected
        has_curves = method in self.with_curves
        unknown = Interval(math.nan, math.nan, math.nan)
        epochs = self.epochs_to_common(method) if has_curves else unknown
        for key, (value, low, high) in (method.scores | {"epochs_to_common": epochs}).items():
            row |= {key: value, f"{key}_low": low, f"{key}_high": high}
        seconds = pd.Series([metrics.timings.train_s for metrics in method.trained], dtype=float)
        parameters = pd.Series([metrics.parameters for metrics in method.trained], dtype=float)
        rates = [r.history["mean_lr"].mean() for r in method.results if r.history is not None]
        others = [f"{key}={values[place]}" for key, values in self.differences.items()]
        return row | {
            "val_f1": self.val_f1[method.name].mean() if method.trained else math.nan,
            "common_score": pd.Series(self.common_scores, dtype=float).mean(),
            "mean_lr": pd.Series(rates, dtype=float).mean(),
            "parameters": parameters.mean(),
            "train_s": seconds.mean(),
            "train_s_min": seconds.min(),
            "train_s_max": seconds.max(),
            "best_by_val": method is self.best,
            "runs_at_chance": method.runs_at_chance,
            "also_differs": "; ".join(others),
        }


def sweep_blocks(jobs: Sequence[SweepJob]) -> list[Block]:
    """Methods with no test score yet are left out, and so are blocks with no method."""
    sorted_jobs: dict[str, dict[str, list[SweepJob]]] = defaultdict(lambda: defaultdict(list))
    for job in jobs:
        sorted_jobs[job.block][job.method].append(job)
    blocks = []
    for block_name, methods in sorted_jobs.items():
        found = [_method(name, own) for name, own in methods.items()]
        blocks.append(Block(block_name, [method for method in found if method.results]))
    return [block for block in blocks if block.methods]


def _method(name: str, jobs: list[SweepJob]) -> Method:
    results = [Result(job.run, job.identity, job.settings) for job in jobs if job.scored]
    return Method(name, results, expected=len(jobs))


def _val_curve(result: Result) -> np.ndarray:
    assert result.history is not None
    return result.history["val_f1"].to_numpy()
