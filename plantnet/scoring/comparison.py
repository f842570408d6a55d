"""Compares the methods of a sweep that were tested on the same photos."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from plantnet.runs.metrics import HEADLINE
from plantnet.runs.sweep import SweepJob
from plantnet.runs.tables import read_history
from plantnet.scoring.statistics import corrected_estimate, holm

SIGNIFICANCE = 0.05
# The common score lies this far below the weakest method's best, so that a lucky peak of its own
# does not make that method look slow.
COMMON_SCORE_MARGIN = 0.01


@dataclass
class Block:
    """The jobs of one data set and split; at least one of them has a test score."""

    name: str
    jobs: list[SweepJob]

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row for each finished job."""
        runs = pd.DataFrame([_row(job) for job in self.jobs if job.scored])
        best = runs["history"].map(lambda history: history["val_f1"].max())
        runs["common_score"] = best.groupby(runs["fold"]).transform("min") - COMMON_SCORE_MARGIN
        runs["epochs_to_common"] = [
            int(np.argmax(history["val_f1"] >= score)) + 1
            for history, score in zip(runs["history"], runs["common_score"], strict=True)
        ]
        return runs

    @cached_property
    def folds(self) -> dict[str, pd.DataFrame]:
        """For each method, one row a fold, with seeds averaged."""
        return {
            str(method): runs.groupby(["fold", "test_digest"]).mean(numeric_only=True)
            for method, runs in self.runs.groupby("method", sort=False)
        }

    @cached_property
    def summary(self) -> pd.DataFrame:
        rows = []
        for method, folds in self.folds.items():
            row: dict[str, Any] = {"data": self.name, "method": method, "folds": len(folds)}
            row["runs"] = int((self.runs["method"] == method).sum())
            row["runs_expected"] = sum(job.method == method for job in self.jobs)
            for key in (*HEADLINE, "epochs_to_common"):
                mean, low, high, _ = corrected_estimate(folds[key], folds["test_to_train"].mean())
                if key in HEADLINE and len(folds) == 1:
                    low, high = folds[f"{key}_low"].iloc[0], folds[f"{key}_high"].iloc[0]
                low, high = np.clip([low, high], *((0, 1) if key in HEADLINE else (1, None)))
                row |= {key: mean, f"{key}_low": low, f"{key}_high": high}
            means = ["val_f1", "common_score", "mean_lr", "parameters", "train_s"]
            rows.append(row | folds[means].mean().to_dict())
        return pd.DataFrame(rows)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Each pair of methods with two or more folds in common, the better one first."""
        rows = []
        for first, second in combinations(self.folds, 2):
            gaps = (self.folds[first]["f1"] - self.folds[second]["f1"]).dropna()
            if len(gaps) < 2:
                continue
            better, worse, gaps = (
                (first, second, gaps) if gaps.mean() >= 0 else (second, first, -gaps)
            )
            estimate = corrected_estimate(gaps, self.folds[first]["test_to_train"].mean())
            rows.append([self.name, better, worse, len(gaps), *estimate])
        columns = ["data", "better", "worse", "folds", "f1_difference", "low", "high", "p"]
        pairs = pd.DataFrame(rows, columns=columns)
        return pairs.assign(p_holm=holm(pairs["p"])).sort_values("f1_difference", ascending=False)

    @property
    def verdict(self) -> str:
        if len(self.folds) < 2:
            return "One method has results, so there is nothing to compare."
        if self.pairs.empty:
            return "No test is possible: the methods need two or more finished folds in common."
        real = self.pairs[self.pairs["p_holm"] < SIGNIFICANCE]
        if real.empty:
            widest = self.pairs.iloc[0]
            return (
                f"No difference detected. The widest gap in F1, {widest['better']} over "
                f"{widest['worse']}, is {widest['f1_difference']:.3f} (95% interval "
                f"{widest['low']:.3f} to {widest['high']:.3f}; corrected "
                f"p = {widest['p_holm']:.2f})."
            )
        wins = "; ".join(
            f"{better} beats {' and '.join(pairs['worse'])}"
            for better, pairs in real.groupby("better", sort=False)
        )
        rest = " No other difference detected." if len(real) < len(self.pairs) else ""
        return f"Real differences in F1 (corrected p < {SIGNIFICANCE}): {wins}.{rest}"

    def mean_history(self, method: str) -> pd.DataFrame:
        """Up to the shortest run, as early stopping would otherwise change who is averaged."""
        histories = list(self.runs.loc[self.runs["method"] == method, "history"])
        return pd.concat(histories).groupby("epoch").mean()[: min(map(len, histories))]

    def pooled_confusion(self, method: str) -> pd.DataFrame:
        matrices = [
            pd.DataFrame(m.test.confusion, m.classes, m.classes)
            for m in self.runs.loc[self.runs["method"] == method, "metrics"]
        ]
        pooled = pd.concat(matrices).fillna(0).groupby(level=0).sum()
        return pooled[pooled.index].astype(int)

    def per_group(self) -> pd.DataFrame:
        rows = [
            {"method": method, "group": group, **vars(figures)}
            for method, metrics in zip(self.runs["method"], self.runs["metrics"], strict=True)
            for group, figures in metrics.test.per_group.items()
        ]
        table = pd.DataFrame(rows, columns=["method", "group", "photos", *HEADLINE])
        return table.groupby(["method", "group"], sort=False, as_index=False).mean()


def _row(job: SweepJob) -> dict[str, Any]:
    metrics, history = job.metrics, read_history(job.run)
    row = {
        "method": job.method,
        "fold": job.identity["fold"],
        "test_digest": metrics.test_digest,
        "test_to_train": metrics.photos.test / metrics.photos.train,
        "val_f1": metrics.val.f1,
        "mean_lr": history["mean_lr"].mean(),
        "parameters": metrics.parameters,
        "train_s": metrics.timings.train_s,
        "history": history,
        "metrics": metrics,
    }
    for key in HEADLINE:
        row[key] = getattr(metrics.test, key)
        row[f"{key}_low"], row[f"{key}_high"] = metrics.held_out.intervals[key]
    return row
