"""A discriminant for a new farm, from the old classes' statistics and a few new photos."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from plantnet.models.discriminant import Head, Moments, class_means, discriminant

SHRINKAGE = 0.6
# With more labels than this, the farm's own spread is better known, and is shrunk less.
SHRUNK_UP_TO = 120
# What is known from home counts as this many new photos: for a class's mean, and for the spread.
MEAN_PRIOR = 5
SPREAD_PRIOR = 100
# An unlabelled photo, under the head's own guess, counts as this much of a labelled one.
GUESS_WEIGHT = 0.3
GUESS_ROUNDS = 2
# Guesses are used only if no class has more than this share of the labels, or of the guesses.
MIXED_UP_TO = 2 / 3
# With this share of the labels, one class is the whole plot.
ONE_CLASS_FROM = 0.9
# Its score then rises until this share of its labelled photos are right.
ONE_CLASS_RIGHT = 0.7


@dataclass
class Lesson:
    """Embeddings of a new farm's photos. `classes` counts those that it adds, which come last."""

    embeddings: Tensor
    targets: Tensor
    unlabelled: Tensor
    classes: int

    def only(self, rows: Tensor) -> Self:
        return type(self)(self.embeddings[rows], self.targets[rows], self.unlabelled, self.classes)


def farm_head(home: Moments, lesson: Lesson, old: Head) -> Head:
    """`old` is the head that has answered such photos so far."""
    target, share = commonest(lesson.targets)
    if share >= ONE_CLASS_FROM and lesson.classes == len(old.bias):
        return _favouring(old, target, lesson.embeddings[lesson.targets == target])
    return _discriminant(home, lesson)


def _favouring(old: Head, target: int, embeddings: Tensor) -> Head:
    """One class cannot show how the farm differs, as its own traits would pass for the farm's.

    So only that class's score rises, which can cost it no photo.
    """
    logits = old.logits(embeddings)
    behind = logits.amax(1) - logits[:, target]
    bias = old.bias.clone()
    bias[target] += behind.quantile(ONE_CLASS_RIGHT)
    return Head(old.weight, bias)


def _discriminant(home: Moments, lesson: Lesson) -> Head:
    """Unlabelled photos refine it, but only where classes are mixed.

    Where nearly all are of one class, its odd photos would be taken to teach the other classes.
    """
    weights = torch.ones(len(lesson.targets))
    head = _fit(home, lesson.embeddings, lesson.targets, weights, lesson.classes)
    if not len(lesson.unlabelled) or commonest(lesson.targets)[1] > MIXED_UP_TO:
        return head
    embeddings = torch.cat([lesson.embeddings, lesson.unlabelled])
    weights = torch.cat([weights, torch.full([len(lesson.unlabelled)], GUESS_WEIGHT)])
    for _ in range(GUESS_ROUNDS):
        guesses = head.logits(lesson.unlabelled).argmax(1)
        if commonest(guesses)[1] > MIXED_UP_TO:
            break
        head = _fit(home, embeddings, torch.cat([lesson.targets, guesses]), weights, lesson.classes)
    return head


def commonest(targets: Tensor) -> tuple[int, float]:
    """The commonest class, and its share."""
    counts = targets.bincount()
    return int(counts.argmax()), int(counts.max()) / len(targets)


def means_at_home(home: Moments, lesson: Lesson) -> Tensor:
    """Where each class would lie at home, also those that were only seen on the farm."""
    weights = torch.ones(len(lesson.targets))
    means, shift = _farm_means(home, lesson.embeddings, lesson.targets, weights, lesson.classes)
    return torch.cat([home.means, means[len(home.means) :] - shift])


def _fit(home: Moments, embeddings: Tensor, targets: Tensor, weights: Tensor, classes: int) -> Head:
    means, _ = _farm_means(home, embeddings, targets, weights, classes)
    residuals = embeddings[:, : means.shape[1]] - means[targets]
    scatter = (residuals.T * weights) @ residuals
    covariance = (scatter + SPREAD_PRIOR * home.covariance) / (weights.sum() + SPREAD_PRIOR)
    labels = int((weights == 1).sum())
    return discriminant(means, covariance, SHRINKAGE * min(1, SHRUNK_UP_TO / labels) ** (1 / 3))


def _farm_means(
    home: Moments, embeddings: Tensor, targets: Tensor, weights: Tensor, classes: int
) -> tuple[Tensor, Tensor]:
    """Each class's mean on the farm, and the shift from home that they share.

    A class moves by the shared shift, and towards its own photos as far as their number warrants.
    So one with no label yet is not left behind, to lose all its photos to the others.
    """
    known, width = home.means.shape
    seen = class_means(embeddings[:, :width], targets, classes, weights)
    counts = targets.bincount(weights, classes)[:, None]
    trust = (counts / (counts + MEAN_PRIOR))[:known]
    moves = seen[:known] - home.means
    shift = (trust * moves).sum(0) / trust.sum().clamp(min=1e-6)
    old = home.means + shift + trust * (moves - shift)
    # While its photos are held out, a new class is nowhere in particular.
    new = torch.where(counts[known:] > 0, seen[known:], old.mean(0))
    return torch.cat([old, new]), shift
