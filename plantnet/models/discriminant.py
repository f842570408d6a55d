"""Linear discriminant analysis: a head in closed form, from the classes' means and spread.

It carries over to other settings better than a head that is trained to the end, and its few
statistics are all that is needed to teach it more later.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional


class Head(NamedTuple):
    weight: Tensor
    bias: Tensor

    def logits(self, embeddings: Tensor) -> Tensor:
        """A head may be for only the first values of an embedding."""
        return functional.linear(embeddings[:, : self.weight.shape[1]], self.weight, self.bias)

    def cooled(self, temperature: float) -> Head:
        return Head(self.weight / temperature, self.bias / temperature)

    def towards(self, other: Head, share: float) -> Head:
        return Head(self.weight.lerp(other.weight, share), self.bias.lerp(other.bias, share))

    def as_layer(self) -> nn.Linear:
        layer = nn.Linear(self.weight.shape[1], len(self.bias), device="meta")
        layer.weight = nn.Parameter(self.weight.clone(memory_format=torch.contiguous_format))
        layer.bias = nn.Parameter(self.bias.clone())
        return layer


@dataclass
class Moments:
    """`spread.T @ spread` is the covariance within classes. Of few photos, it is the smaller."""

    means: Tensor
    spread: Tensor

    @classmethod
    def of(cls, embeddings: Tensor, targets: Tensor, classes: int) -> Self:
        means = class_means(embeddings, functional.one_hot(targets, classes).float())
        spread = (embeddings - means[targets]) / math.sqrt(len(targets))
        if len(spread) > spread.shape[1]:
            spread = torch.linalg.qr(spread, mode="r").R
        return cls(means, spread)

    @cached_property
    def covariance(self) -> Tensor:
        return self.spread.T @ self.spread


def class_means(embeddings: Tensor, members: Tensor) -> Tensor:
    """`members` holds how much each row counts for each class. Zero for a class with no row."""
    return members.T @ embeddings / members.sum(0).clamp(min=1e-6)[:, None]


def logit_spread(logits: Tensor) -> float:
    """How far apart a photo's logits usually lie."""
    return float(logits.std(1).mean()) + 1e-6


def discriminant(means: Tensor, covariance: Tensor, shrinkage: float) -> Head:
    """`shrinkage`, up to 1, pulls the covariance towards a sphere. All classes are as likely."""
    centre = means.mean(0)
    offsets = means - centre
    # The floor serves classes of one photo each, which have no spread.
    variance = covariance.diagonal().mean() + 1e-4 * offsets.square().mean() + 1e-12
    shrunk = (1 - shrinkage) * covariance + shrinkage * variance * torch.eye(len(centre))
    weight = torch.cholesky_solve(offsets.T, torch.linalg.cholesky(shrunk)).T
    midpoints = centre + offsets / 2
    return Head(weight, -(weight * midpoints).sum(1))
