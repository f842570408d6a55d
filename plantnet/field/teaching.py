"""Teaches a model a new farm, without costing it what it knew.

The farm gets a head of its own, and a gate sends the photos that look like the farm's to it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from plantnet.field.blending import farm_temperature, old_share
from plantnet.field.farm_head import SHRINKAGE, Lesson, farm_head, means_at_home
from plantnet.models.calibrated import CalibratedModel, Elsewhere
from plantnet.models.discriminant import Head, discriminant, logit_spread
from plantnet.runs.memory import Examples, Memory
from plantnet.scoring.calibration import DISCRIMINANT_RANGE, best_temperature, calibrated_head

FOLDS = 8
# The share of the validation photos at home that a change may cost.
MOST_LOST = 0.01


@dataclass
class Teacher:
    model: CalibratedModel
    memory: Memory
    lesson: Lesson

    def __post_init__(self) -> None:
        head, known = self.model.network.head, len(self.memory.moments.means)
        self._old_head = Head(head.weight[:known], head.bias[:known])
        self._old_farm_head = Head(head.weight, head.bias).cooled(
            self.model.settings["temperature"]
        )
        if there := self.model.elsewhere:
            self._old_farm_head = Head(there.head.weight, there.head.bias)
        self._floor = accuracy(self.model, self.memory.val) - MOST_LOST

    def teach(self, folds: Tensor, novelty: Tensor) -> Tensor:
        """Changes the model. Returns each photo's logits from a model that never saw its fold.

        Photos of fold -1 are never held out, and get zeros.
        """
        lesson = self.lesson
        held_out = [folds == fold for fold in folds[folds >= 0].unique()]
        trials = [self._farm_head(~rows) for rows in held_out]
        logits = torch.zeros(len(folds), lesson.classes)
        for rows, head in zip(held_out, trials, strict=True):
            logits[rows] = head.logits(lesson.embeddings[rows])
        scored = folds >= 0
        final = self._farm_head(torch.ones_like(scored))
        finish = self._finisher(final, logits[scored], lesson.only(scored))

        for rows, head in zip(held_out, trials, strict=True):
            self._install(finish(head), lesson.only(~rows))
            logits[rows] = self.model.logits(lesson.embeddings[rows], novelty[rows])
        self._install(finish(final), lesson)
        return logits

    def _farm_head(self, rows: Tensor) -> Head:
        return farm_head(self.memory.moments, self.lesson.only(rows), self._old_farm_head)

    def _finisher(self, final: Head, logits: Tensor, scored: Lesson) -> Callable[[Head], Head]:
        """What blends a farm's head with the old one, and cools it. `logits` were held out."""
        old, share = final, 0.0
        if len(self._old_farm_head.bias) == scored.classes:  # or it would drown a new class
            old = self._old_farm_head
            old = old.cooled(logit_spread(old.logits(scored.embeddings)) / logit_spread(logits))
            share = old_share(logits, old.logits(scored.embeddings), scored.targets)
        val = self.memory.val
        home_logits = final.towards(old, share).logits(val.embeddings)
        at_home = best_temperature(home_logits, val.targets, DISCRIMINANT_RANGE)
        blended = logits.lerp(old.logits(scored.embeddings), share)
        # Labels of one class must not make the old head surer.
        temperature = max(farm_temperature(blended, scored.targets, at_home), 1)
        return lambda head: head.towards(old, share).cooled(temperature)

    def _install(self, farm: Head, lesson: Lesson) -> None:
        """With the widest gate that costs little at home."""
        self.model.network.head = self._home_head(lesson).as_layer()
        for gate in self._gates(lesson):
            self.model.elsewhere = Elsewhere(farm, gate)
            if accuracy(self.model, self.memory.val) >= self._floor:
                break

    def _home_head(self, lesson: Lesson) -> Head:
        """The old one, with a row for each new class, which may turn up at home too."""
        old, val, moments = self._old_head, self.memory.val, self.memory.moments
        known = len(old.bias)
        if lesson.classes == known:
            return old
        guide = discriminant(means_at_home(moments, lesson), moments.covariance, SHRINKAGE)
        guide = calibrated_head(guide, val.embeddings, val.targets)
        guide = guide.cooled(1 / self.model.settings["temperature"])
        # A new class leads the mean of the old ones by as much as it does in the guide.
        weight = old.weight.mean(0).repeat(lesson.classes - known, 1)
        weight[:, : guide.weight.shape[1]] += guide.weight[known:] - guide.weight[:known].mean(0)
        bias = old.bias.mean() + guide.bias[known:] - guide.bias[:known].mean()
        best_old = old.logits(val.embeddings).amax(1, keepdim=True)
        lead = Head(weight, bias).logits(val.embeddings) - best_old
        bias -= lead.quantile(1 - MOST_LOST / len(bias), 0, interpolation="higher").clamp(min=0)
        return Head(torch.cat([old.weight, weight]), torch.cat([old.bias, bias]))

    def _gates(self, lesson: Lesson) -> list[Head]:
        """Lines between home and the farm, from the middle to beyond every photo from home."""
        moments = self.memory.moments
        width = moments.means.shape[1]
        home = self.memory.val.embeddings[:, :width]
        farm = torch.cat([lesson.embeddings, lesson.unlabelled])[:, :width]
        # With the spread between classes, or a farm's usual disease would pass for the farm.
        covariance = moments.covariance + moments.means.T.cov(correction=0)
        pair = discriminant(torch.stack([home.mean(0), farm.mean(0)]), covariance, SHRINKAGE)
        direction = pair.weight[1]
        places = home @ direction
        deviation = places.std(correction=0) + 1e-6
        beyond = places.max() + 2 * deviation
        middle = min((places.mean() + (farm @ direction).mean()) / 2, beyond)
        further = [*places.quantile(torch.tensor([0.75, 0.9, 0.97])), beyond]
        lines = [middle, *(line for line in further if line > middle)]
        return [Head(direction[None], -line[None]).cooled(float(deviation) / 4) for line in lines]


def predicted(model: CalibratedModel, examples: Examples) -> Tensor:
    return model.logits(examples.embeddings, examples.novelty).argmax(1)


def accuracy(model: CalibratedModel, examples: Examples) -> float:
    return (predicted(model, examples) == examples.targets).float().mean().item()


def make_familiar(
    model: CalibratedModel, cues: Tensor, groups: Tensor, added: Tensor, widely: bool
) -> Tensor:
    """Adds the `added` cues to the model's. Returns each photo's novelty without its own group.

    `widely`, they reach so far that the farm's usual photo is as novel as a usual one at home.
    """
    before = model.novelty(cues)
    if not len(added):
        return before
    related = groups[:, None] == groups[added]
    nearest = (1 - cues @ cues[added].T).masked_fill(related, 2).amin(1)
    nearest /= model.settings["novelty_threshold"]
    usual = torch.tensor(model.settings["validation_novelty"]).median().clamp(min=0.1)
    reach = (nearest.median() / usual).clamp(min=1)
    if not widely or before.median() <= usual:  # the farm may be familiar as it is
        reach = torch.tensor(1.0)
    model.familiar = torch.cat([model.familiar, cues[added]])
    model.reach = torch.cat([model.reach, reach.repeat(len(added))])
    return torch.minimum(before, nearest / reach)
