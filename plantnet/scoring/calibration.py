"""Fits a model's temperature and novelty threshold on photos that it did not learn from."""

import math

import torch
from scipy.optimize import minimize_scalar
from torch import Tensor
from torch.nn import functional

from plantnet.inference.setting import reference_values
from plantnet.models.calibrated import CalibratedModel, Readout
from plantnet.models.discriminant import Head

# The share of validation photos that the novelty threshold lets through.
FAMILIAR_SHARE = 0.98
MOST_REACH = 2
# A discriminant takes an embedding's many values for independent evidence, so it is far too sure.
DISCRIMINANT_RANGE = 1e4


@torch.no_grad()
def calibrate(
    model: CalibratedModel, familiar_targets: Tensor, validation: Readout, targets: Tensor
) -> None:
    """`familiar_targets` are the classes of the model's familiar cues."""
    apart = 1 - (model.familiar @ model.familiar.T).fill_diagonal_(-1).cpu()
    reach = _class_reach(apart.amin(1), familiar_targets)
    model.reach.copy_(reach)
    model.settings["novelty_threshold"] = 1.0
    held_out = model.novelty(validation.cues).cpu()
    # Few validation photos understate the spread, so the training photos have a say too.
    among_familiar = (apart / reach).amin(1)
    limits = [distances.quantile(FAMILIAR_SHARE).item() for distances in (held_out, among_familiar)]
    threshold = max(*limits, 1e-6)
    model.settings["novelty_threshold"] = threshold
    model.settings["validation_novelty"] = reference_values(held_out.numpy() / threshold)
    logits = model.network.classify(validation.embeddings).cpu()
    model.settings["temperature"] = best_temperature(logits, targets)


def _class_reach(nearest: Tensor, targets: Tensor) -> Tensor:
    """How far apart each photo's class lies, beside all classes.

    Without it, a plot that holds one varied class would look like another setting.
    """
    nearest = nearest.clamp(min=1e-6)
    reach = torch.ones_like(nearest)
    for target in targets.unique():
        own = targets == target
        ratio = nearest[own].median() / nearest.median()
        trust = own.sum() / (own.sum() + 2)
        reach[own] = ratio.clamp(1 / MOST_REACH, MOST_REACH) ** trust
    return reach


def calibrated_head(head: Head, embeddings: Tensor, targets: Tensor) -> Head:
    return head.cooled(best_temperature(head.logits(embeddings), targets, DISCRIMINANT_RANGE))


def best_temperature(logits: Tensor, targets: Tensor, most: float = math.exp(3)) -> float:
    """The one, within a factor of `most` from 1, that makes the targets likeliest."""
    # As in Platt's scaling: n photos with no mistake do not prove that there will be none.
    smoothing = 1 / (len(targets) + 2)

    def loss(log_temperature: float) -> float:
        scaled = logits.double() / math.exp(log_temperature)
        return functional.cross_entropy(scaled, targets, label_smoothing=smoothing).item()

    bounds = (-math.log(most), math.log(most))
    return math.exp(minimize_scalar(loss, bounds=bounds, method="bounded").x)


def matching_temperature(logits: Tensor, targets: Tensor) -> float:
    """The one at which the mean confidence is the accuracy. On a dozen photos, it is steadier."""
    hits = int((logits.argmax(1) == targets).sum())
    accuracy = (hits + 0.5) / (len(targets) + 1)  # as n hits in n promise no perfection
    steps = math.log10(DISCRIMINANT_RANGE)
    candidates = torch.logspace(-steps, steps, 400).tolist()
    gaps = [abs((logits / t).softmax(1).amax(1).mean().item() - accuracy) for t in candidates]
    return candidates[gaps.index(min(gaps))]
