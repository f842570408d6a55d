"""Fits a model's temperature and novelty threshold on photos that it did not learn from."""

import math

import torch
from scipy.optimize import minimize_scalar
from torch import Tensor
from torch.nn import functional

from plantnet.inference.setting import reference_values
from plantnet.models.calibrated import CalibratedModel, Readout

# The share of validation photos that the novelty threshold lets through.
FAMILIAR_SHARE = 0.98


@torch.no_grad()
def calibrate(model: CalibratedModel, validation: Readout, targets: Tensor) -> None:
    held_out = model.distances(validation.cues).cpu()
    # Few validation photos understate the spread, so the training photos have a say too.
    likeness = model.familiar @ model.familiar.T
    among_familiar = 1 - likeness.fill_diagonal_(-1).amax(1).cpu()
    threshold = max(familiar_limit(held_out), familiar_limit(among_familiar), 1e-6)
    model.settings["novelty_threshold"] = threshold
    model.settings["validation_novelty"] = reference_values(held_out.numpy() / threshold)
    logits = model.network.classify(validation.embeddings).cpu()
    model.settings["temperature"] = best_temperature(logits, targets)


def familiar_limit(distances: Tensor) -> float:
    return distances.quantile(FAMILIAR_SHARE).item()


def best_temperature(logits: Tensor, targets: Tensor, most: float = math.exp(3)) -> float:
    """The one, within a factor of `most` from 1, that makes the targets likeliest."""
    # As in Platt's scaling: n photos with no mistake do not prove that there will be none.
    smoothing = 1 / (len(targets) + 2)

    def loss(log_temperature: float) -> float:
        scaled = logits.double() / math.exp(log_temperature)
        return functional.cross_entropy(scaled, targets, label_smoothing=smoothing).item()

    bounds = (-math.log(most), math.log(most))
    return math.exp(minimize_scalar(loss, bounds=bounds, method="bounded").x)
