"""How often each interval that plantnet prints holds the true value, in a seeded simulation.

    python benchmarks/intervals.py [--trials 200] [--csv FILE]

A simulated model has a known confusion matrix, so every true score is known. Width is given as a
multiple of the width of the central 95% of the estimates, which no honest interval can much beat.
A case in which any figure covers under 95% is drawn again, with ten times as many trials.
"""

import argparse
import itertools
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from plantnet.runs.metrics import HEADLINE
from plantnet.scoring import statistics
from plantnet.scoring.intervals import figures

SKILLS = (0.4, 0.75, 0.93, 0.99)
BALANCES = ((1, 1), (20, 1), (20, 8))  # a World's ratio and rare_errors
# Each gives the size of a group and how alike its photos fare, from 0 to 1.
GROUPINGS = {"none": (1, 0.0), "bursts": (3, 0.9), "sites": (25, 0.2)}
Trial = tuple[str, float, float, float, float]  # figure, truth, estimate, low, high


@dataclass(frozen=True)
class World:
    photos: int
    classes: int
    ratio: int  # of the common classes to the rare ones, which are a fifth and at least one
    skill: float  # the recall of a common class
    rare_errors: float = 1  # a rare class is wrong this many times as often, up to 70%
    grouping: str = "none"
    stratified: bool = True  # as plantnet's folds are; otherwise the classes come at random

    @cached_property
    def rare(self) -> np.ndarray:
        return np.arange(self.classes) < max(self.classes // 5, 1)

    @cached_property
    def shares(self) -> np.ndarray:
        weights = np.where(self.rare, 1, self.ratio)
        return weights / weights.sum()

    @cached_property
    def recalls(self) -> np.ndarray:
        errors = (1 - self.skill) * np.where(self.rare, self.rare_errors, 1)
        return 1 - errors.clip(max=max(0.7, 1 - self.skill))

    @cached_property
    def mistakes(self) -> np.ndarray:
        """Where each class's errors go: half to the next class, half to any other."""
        same = np.eye(self.classes)
        return 0.5 * np.roll(same, 1, axis=1) + 0.5 * (1 - same) / (self.classes - 1)

    def truth(self, labels: np.ndarray) -> dict[str, float]:
        """On endless photos, averaged over the classes that were tested."""
        counts = np.bincount(labels, minlength=self.classes)
        shares = counts / counts.sum() if self.stratified else self.shares
        hits = shares * self.recalls
        called = hits + (shares - hits) @ self.mistakes
        tested = counts > 0
        return {
            "accuracy": hits.sum(),
            "precision": np.mean(hits[tested] / called[tested]),
            "recall": np.mean(self.recalls[tested]),
            "f1": np.mean(2 * hits[tested] / (shares + called)[tested]),
        }

    def draw(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each photo's label, its group, and how hard it is, as a standard normal number."""
        size, alike = GROUPINGS[self.grouping]
        groups = np.arange(self.photos) // size
        subjects = groups if self.grouping == "bursts" else np.arange(self.photos)
        count = subjects[-1] + 1
        places = (np.arange(count) + 0.1) / count if self.stratified else random.random(count)
        labels = np.searchsorted(self.shares.cumsum(), random.permutation(places))[subjects]
        shared = random.normal(size=groups[-1] + 1)[groups]
        return labels, groups, blend(shared, alike, random)

    def predict(
        self, labels: np.ndarray, hardness: np.ndarray, random: np.random.Generator
    ) -> np.ndarray:
        right = hardness < special.ndtri(self.recalls)[labels]
        anywhere = random.integers(1, self.classes, len(labels))
        shift = np.where(random.random(len(labels)) < 0.5, 1, anywhere)
        return np.where(right, labels, (labels + shift) % self.classes)


def blend(shared: np.ndarray, alike: float, random: np.random.Generator) -> np.ndarray:
    return np.sqrt(alike) * shared + np.sqrt(1 - alike) * random.normal(size=shared.shape)


def worlds() -> Iterator[World]:
    sizes = [(30, 2), (30, 5), (30, 24), (100, 2), (100, 10), (250, 5), (250, 48)]
    sizes += [(1000, 2), (1000, 10), (1000, 299)]
    for (photos, classes), (ratio, errors), skill in itertools.product(sizes, BALANCES, SKILLS):
        world = World(photos, classes, ratio, skill, errors)
        yield world
        if errors == 1:
            yield replace(world, stratified=False)
        if classes in (2, 5, 48) and (ratio, errors) != (20, 1):
            yield replace(world, grouping="bursts")
            if photos >= 250:
                yield replace(world, grouping="sites")


def fold_worlds() -> Iterator[World]:
    """The test set of one fold of a sweep. The smallest make 30 photos or so in all."""
    sizes = [(4, 2), (10, 2), (10, 5), (30, 2), (30, 5), (100, 2), (250, 5), (1000, 2), (1000, 299)]
    for (photos, classes), (ratio, errors) in itertools.product(sizes, BALANCES):
        for skill in (0.4, 0.75, 0.99):
            yield World(photos, classes, ratio, skill, errors)


def runs(world: World, trials: int, random: np.random.Generator) -> Iterator[Trial]:
    """One model's scores, and how far it leads a second one that errs on much the same photos."""
    rival = replace(world, skill=world.skill - 0.03)
    for _ in range(trials):
        labels, groups, hardness = world.draw(random)
        first = figures(labels, world.predict(labels, hardness, random), groups)
        rival_predicted = rival.predict(labels, blend(hardness, 0.9, random), random)
        second = figures(labels, rival_predicted, groups)
        truth, rival_truth = world.truth(labels), rival.truth(labels)
        for name in HEADLINE:
            yield name, truth[name], *first[name].interval()
        for name in ("accuracy", "f1"):
            gap = (first[name] - second[name]).difference()
            yield f"difference in {name}", truth[name] - rival_truth[name], *gap[:3]


def sweeps(world: World, trials: int, random: np.random.Generator) -> Iterator[Trial]:
    """Each fold trains a somewhat other model, and folds are alike as Nadeau and Bengio assume.

    To save time, the folds of all trials are drawn from one pool, kept in order of their luck.
    """
    pool, truths = [], []
    rival = replace(world, skill=world.skill - 0.03)
    for luck in special.ndtri((np.arange(trials) + 0.5) / trials):
        own = replace(world, skill=special.ndtr(special.ndtri(world.skill) + 0.07 * luck))
        labels, groups, hardness = own.draw(random)
        first = figures(labels, own.predict(labels, hardness, random), groups)
        second = figures(
            labels, rival.predict(labels, blend(hardness, 0.9, random), random), groups
        )
        pool.append(first | {"gap": first["f1"] - second["f1"]})
        truth = own.truth(labels)
        truths.append(truth | {"gap": truth["f1"] - rival.truth(labels)["f1"]})
    truth = dict(pd.DataFrame(truths).mean())
    for folds, _ in itertools.product((3, 10), range(trials)):
        test_to_train = 1 / (folds - 2)
        luck = blend(np.full(folds, random.normal()), 1 / (folds - 1), random)
        drawn = [pool[int(place)] for place in special.ndtr(luck) * (trials - 1)]
        for name in HEADLINE:
            interval = statistics.score_over_folds([fold[name] for fold in drawn], test_to_train)
            yield f"{name}, {folds} folds", truth[name], *interval
        gap = statistics.difference_over_folds([fold["gap"] for fold in drawn], test_to_train)
        yield f"difference in f1, {folds} folds", truth["gap"], *gap[:3]


@dataclass(frozen=True)
class Curve:
    """Validation scores that rise to `skill`, two thirds of the way in `pace` of the epochs."""

    epochs: int
    pace: float
    photos: int
    skill: float


def curves() -> Iterator[Curve]:
    settings = itertools.product((3, 8, 50), (0.03, 0.1, 0.4), (30, 1000), (0.75, 0.99))
    return itertools.starmap(Curve, settings)


def epochs(curve: Curve, trials: int, random: np.random.Generator) -> Iterator[Trial]:
    """Epochs until the score is within 0.01 of its best, as for the weakest method of a sweep."""
    progress = np.arange(1, curve.epochs + 1) / curve.epochs
    rising = curve.skill * (1 - 0.5 * np.exp(-progress / curve.pace))
    for folds in (3, 10):
        scores = random.binomial(curve.photos, rising, (trials, folds, curve.epochs)) / curve.photos
        reached = scores >= scores.max(2, keepdims=True) - 0.01
        needed = reached.argmax(2) + 1
        for own in needed:
            interval = statistics.epochs_over_folds(own, 1 / (folds - 2), curve.epochs)
            yield f"epochs, {folds} folds", needed.mean(), *interval


def measure(simulate, case: World | Curve, trials: int) -> pd.DataFrame:
    """A row for each figure: its coverage, its relative width, and if it held its own estimate."""
    random = np.random.default_rng(zlib.crc32(repr((case, trials)).encode()))
    rows = list(simulate(case, trials, random))
    names = np.array([row[0] for row in rows])
    numbers = np.array([row[1:] for row in rows])
    results = []
    for name in dict.fromkeys(names):
        truth, value, low, high = numbers[names == name].T
        spread = np.ptp(np.percentile(value - truth, [2.5, 97.5]))
        results.append(
            {
                "figure": name,
                "coverage": np.mean((low <= truth + 1e-9) & (truth - 1e-9 <= high)),
                "width": np.mean(high - low) / spread if spread else np.nan,
                "holds_estimate": np.all((low <= value) & (value <= high)),
                "case": case,
            }
        )
    return pd.DataFrame(results)


def measure_closely(simulate, case: World | Curve, trials: int) -> pd.DataFrame:
    first = measure(simulate, case, trials)
    return first if first["coverage"].min() >= 0.95 else measure(simulate, case, 10 * trials)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--csv", help="a file for the figures of every case")
    arguments = parser.parse_args()
    cases = [(runs, world) for world in worlds()] + [(sweeps, fold) for fold in fold_worlds()]
    cases += [(epochs, curve) for curve in curves()]
    table = pd.concat([measure_closely(*case, arguments.trials) for case in cases])
    if arguments.csv:
        table.to_csv(arguments.csv, index=False)
    summary = table.groupby("figure", sort=False).agg(
        cases=("coverage", "size"),
        lowest=("coverage", "min"),
        median=("coverage", "median"),
        median_width=("width", "median"),
        holds_estimate=("holds_estimate", "all"),
    )
    print(summary.round(3).to_string())
    print(table.nsmallest(5, "coverage").to_string(index=False))


if __name__ == "__main__":
    main()
