"""A discriminant for a new farm, from the old classes' statistics and a few new photos."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from plantnet.models.discriminant import Head, Moments, class_means, discriminant, logit_spread

SHRINKAGE = 0.6
# What is known from home counts as this many new photos: for a class's mean, and for the spread.
MEAN_PRIOR = 5
SPREAD_PRIOR = 100
# An unlabelled photo, under the head's own guess, counts as this much of a labelled one.
GUESS_WEIGHT = 0.3
GUESS_ROUNDS = 4
# A guess is shared among classes by logits scaled to this spread, so a near miss can be undone.
GUESS_SPREAD = 4
# Guesses are used only if no class has more than this share of the labels, or of the guesses.
MIXED_UP_TO = 2 / 3
# Labels vouch for a farm only if more than this share of the classes have some.
COVERED_ABOVE = 2 / 3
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
    favoured: int | None = None  # see `only_class`; decided once, so that every fold does alike

    @property
    def members(self) -> Tensor:
        return functional.one_hot(self.targets, self.classes).float()

    def only(self, rows: Tensor) -> Self:
        return replace(self, embeddings=self.embeddings[rows], targets=self.targets[rows])


def farm_head(home: Moments, lesson: Lesson, old: Head) -> Head:
    """`old` is the head that has answered such photos so far."""
    if lesson.favoured is None:
        return _discriminant(home, lesson)
    return _favouring(old, lesson.favoured, lesson.embeddings[lesson.targets == lesson.favoured])


def only_class(targets: Tensor, classes: int) -> int | None:
    """The class of nearly all the labels, unless the rest cover the other classes too."""
    target, share = commonest(targets)
    return target if share >= ONE_CLASS_FROM and not covers(targets, classes) else None


def covers(targets: Tensor, classes: int) -> bool:
    return len(targets.unique()) > COVERED_ABOVE * classes


def _favouring(old: Head, target: int, embeddings: Tensor) -> Head:
    """One class cannot show how the farm differs, as its own traits would pass for the farm's.

    So only that class's score rises, which can cost it no photo.
    """
    if not len(embeddings):  # all are held out
        return old
    logits = old.logits(embeddings)
    behind = logits.amax(1) - logits[:, target]
    bias = old.bias.clone()
    bias[target] += behind.quantile(ONE_CLASS_RIGHT)
    return Head(old.weight, bias)


def _discriminant(home: Moments, lesson: Lesson) -> Head:
    """Unlabelled photos refine it, but only where classes are mixed.

    Where nearly all are of one class, its odd photos would be taken to teach the other classes.
    """
    head = _fit(home, lesson.embeddings, lesson.members)
    if not len(lesson.unlabelled) or commonest(lesson.targets)[1] > MIXED_UP_TO:
        return head
    embeddings = torch.cat([lesson.embeddings, lesson.unlabelled])
    for _ in range(GUESS_ROUNDS):
        logits = head.logits(lesson.unlabelled)
        if commonest(logits.argmax(1))[1] > MIXED_UP_TO:
            break
        guesses = (logits * GUESS_SPREAD / logit_spread(logits)).softmax(1)
        members = torch.cat([lesson.members, GUESS_WEIGHT * guesses])
        head = _fit(home, embeddings, members)
    return head


def commonest(targets: Tensor) -> tuple[int, float]:
    """The commonest class, and its share."""
    counts = targets.bincount()
    return int(counts.argmax()), int(counts.max()) / len(targets)


def means_at_home(home: Moments, lesson: Lesson) -> Tensor:
    """Where each class would lie at home, also those that were only seen on the farm."""
    means, shift = _farm_means(home, lesson.embeddings, lesson.members)
    return torch.cat([home.means, means[len(home.means) :] - shift])


def _fit(home: Moments, embeddings: Tensor, members: Tensor) -> Head:
    """`members` holds how much each photo counts for each class."""
    means, _ = _farm_means(home, embeddings, members)
    weights = members.sum(1)
    residuals = embeddings[:, : means.shape[1]] - (members / weights[:, None]) @ means
    scatter = (residuals.T * weights) @ residuals
    covariance = (scatter + SPREAD_PRIOR * home.covariance) / (weights.sum() + SPREAD_PRIOR)
    return discriminant(means, covariance, SHRINKAGE)


def _farm_means(home: Moments, embeddings: Tensor, members: Tensor) -> tuple[Tensor, Tensor]:
    """Each class's mean on the farm, and the shift from home that they share.

    A class moves by the shared shift, and towards its own photos as far as their number warrants.
    So one with no label yet is not left behind, to lose all its photos to the others.
    """
    known, width = home.means.shape
    seen = class_means(embeddings[:, :width], members)
    counts = members.sum(0)[:, None]
    trust = (counts / (counts + MEAN_PRIOR))[:known]
    moves = seen[:known] - home.means
    shift = (trust * moves).sum(0) / trust.sum().clamp(min=1e-6)
    old = home.means + shift + trust * (moves - shift)
    # While its photos are held out, a new class is nowhere in particular.
    new = torch.where(counts[known:] > 0, seen[known:], old.mean(0))
    return torch.cat([old, new]), shift
