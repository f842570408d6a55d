"""Heads in closed form, for a frozen backbone on stored features."""

import math
from typing import cast

import torch
from torch import Tensor

from plantnet.data.loaders import Loaders
from plantnet.errors import InputError
from plantnet.models.calibrated import Elsewhere
from plantnet.models.classifier import Classifier, trainability
from plantnet.models.discriminant import Head, Moments, discriminant
from plantnet.models.tokens import ClassAndTextures
from plantnet.scoring.calibration import calibrated_head

SHRINKAGES = (0.6, 0.3, 0.1, 0.03)
# There are no photos from elsewhere to choose this on. From 0.2 to 0.6 it matters little.
SHRINKAGE_ELSEWHERE = 0.4


@torch.no_grad()
def start_head(network: Classifier, loaders: Loaders) -> None:
    """Starts the head as a discriminant, shrunk as far as the validation photos allow."""
    if loaders.features is None or True in trainability(network.body):
        raise InputError(
            "fit.discriminant needs the stored features of a frozen network; use model.freeze=all, "
            "augment=field and data.store_features=true, or set fit.discriminant=false."
        )
    plain, plain_targets = _plain(loaders, "train")
    views, targets = _views(loaders, network.head.in_features)
    classes = network.head.out_features
    # The photos themselves count for as much as all the views, as they are what it will see.
    parts = [Moments.of(plain, plain_targets, classes), Moments.of(views, targets, classes)]
    means = (parts[0].means + parts[1].means) / 2
    apart = (parts[0].means - parts[1].means) / 2
    covariance = (parts[0].covariance + parts[1].covariance) / 2 + apart.T @ apart / classes

    val, val_targets = _plain(loaders, "val")
    heads = [discriminant(means, covariance, shrinkage) for shrinkage in SHRINKAGES]
    head = calibrated_head(_most_shrunk(heads, val, val_targets), val, val_targets)
    network.head.weight.copy_(head.weight)
    network.head.bias.copy_(head.bias)


def is_frozen_transformer(network: Classifier) -> bool:
    """Whether its stored features are embeddings with a part that carries over."""
    return isinstance(network.body, ClassAndTextures) and trainability(network.body) == {False}


def view_moments(network: Classifier, loaders: Loaders) -> Moments:
    """Of every view of the training photos, in the class token alone."""
    body = cast(ClassAndTextures, network.body)
    return Moments.of(*_views(loaders, body.class_width), network.head.out_features)


def head_for_elsewhere(moments: Moments, val: Tensor, targets: Tensor) -> Elsewhere:
    head = discriminant(moments.means, moments.covariance, SHRINKAGE_ELSEWHERE)
    return Elsewhere(calibrated_head(head, val, targets))


def _most_shrunk(heads: list[Head], val: Tensor, targets: Tensor) -> Head:
    """The first whose mistakes are within half a standard error of the fewest."""
    mistakes = [int((head.logits(val).argmax(1) != targets).sum()) for head in heads]
    allowed = min(mistakes) + math.sqrt(min(mistakes)) / 2
    return next(head for head, count in zip(heads, mistakes, strict=True) if count <= allowed)


def _plain(loaders: Loaders, split: str) -> tuple[Tensor, Tensor]:
    photos = loaders.partition.part(split)
    embeddings = torch.from_numpy(loaders.plain_inputs(photos)[:])
    return embeddings, torch.from_numpy(loaders.partition.targets(photos))


def _views(loaders: Loaders, width: int) -> tuple[Tensor, Tensor]:
    features, photos = loaders.features, loaders.partition.part("train")
    assert features is not None
    hashes, count = list(photos["sha256"]), len(features.view_names)
    embeddings = torch.empty(count, len(hashes), width)
    for view in range(count):
        rows = features.rows(hashes, [view] * len(hashes))[:]
        embeddings[view] = torch.from_numpy(rows[:, :width])
    targets = torch.from_numpy(loaders.partition.targets(photos))
    return embeddings.flatten(0, 1), targets.repeat(count)
