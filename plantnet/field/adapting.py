"""From an old run and a farm's labels to a new model, and what it gained on held-out photos."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from plantnet.errors import InputError
from plantnet.field.farm_head import Lesson, covers, only_class
from plantnet.field.labelling import FEWEST, Farm
from plantnet.field.reading import Reader, learned_hashes
from plantnet.field.recall import recall
from plantnet.field.teaching import FOLDS, Teacher, make_familiar, predicted
from plantnet.models.calibrated import CalibratedModel, Readout
from plantnet.runs.folder import RunFolder
from plantnet.runs.memory import Memory, Taught
from plantnet.runs.metrics import Adaptation, Change
from plantnet.runs.seen import SeenPhotos
from plantnet.scoring.intervals import paired_differences, score_intervals
from plantnet.scoring.readouts import familiar_sample, tabulate


@dataclass
class Adapted:
    """`photos` are all the labelled ones; those that were scored have the `split` val."""

    model: CalibratedModel
    memory: Memory
    seen: SeenPhotos
    photos: pd.DataFrame
    predictions: pd.DataFrame
    record: Adaptation


@torch.no_grad()
def adapt(run: RunFolder, model: CalibratedModel, farm: Farm, device: torch.device) -> Adapted:
    """Takes the run's model over. It learns from every label, and is scored by cross-validation."""
    seen = SeenPhotos.load(run)
    reader = Reader(model, device)
    memory = recall(run, model, reader)
    labelled, unlabelled = reader.read(farm.labelled), reader.read(farm.unlabelled)
    known = _known(farm.labelled, model.novelty(labelled.cues), seen)
    photos = _with_folds(farm.labelled, known, run)
    scored = torch.tensor(photos["fold"].to_numpy() >= 0)
    before = model.judge(labelled)[0].argmax(1)
    home_before = predicted(model, memory.test)

    model.classes = [*model.classes, *farm.added_classes]
    targets = torch.tensor(pd.Index(model.classes).get_indexer(photos["label"]))
    new = SeenPhotos.of(list(photos["sha256"]), near_copies=True)
    earlier = _still_valid(memory.taught, new, labelled)
    taught = Taught(
        torch.cat([labelled.embeddings, earlier.embeddings]),
        torch.cat([targets, earlier.targets]),
        torch.cat([torch.tensor(new.hashes), earlier.hashes]),
    )
    groups = torch.tensor(pd.factorize(photos["unit"])[0])
    classes = len(model.classes)
    favoured = None if farm.added_classes else only_class(targets, classes)
    covered = favoured is None and covers(taught.targets, classes)
    # Or the diseases that have no label would get confident wrong answers, with no flag.
    vouched = scored.numpy() & (covered | photos["label"].isin(farm.added_classes))
    added = torch.tensor(familiar_sample(photos[vouched]).index.to_numpy())
    novelty = make_familiar(model, labelled.cues, groups, added, widely=covered)

    # Earlier lessons are never held out.
    never = torch.full_like(earlier.targets, -1)
    lesson = Lesson(taught.embeddings, taught.targets, unlabelled.embeddings, classes, favoured)
    teacher = Teacher(model, memory, lesson)
    folds = torch.cat([torch.tensor(photos["fold"].to_numpy()), never])
    logits = teacher.teach(folds, torch.cat([novelty, never.float()]))[: len(photos)][scored]

    # The old run cannot name a new class, so those photos would make any change a gain.
    fair = targets[scored] < classes - len(farm.added_classes)
    fair |= ~fair.any()
    outcome = (targets[scored], before[scored], logits.argmax(1), groups[scored])
    test = memory.test
    labelled_classes = {model.classes[target] for target in taught.targets.tolist()}
    record = Adaptation(
        run=run.path.resolve().name,
        labelled=len(photos),
        familiar=covered,
        added_classes=farm.added_classes,
        unlabelled_classes=[name for name in model.classes if name not in labelled_classes],
        farm=_change(*(column[fair] for column in outcome)),
        home=_change(test.targets, home_before, predicted(model, test), test.groups),
    )
    predictions = tabulate(model, photos[scored.numpy()], logits.softmax(1), novelty[scored])
    return Adapted(model, replace(memory, taught=taught), seen + new, photos, predictions, record)


def _known(photos: pd.DataFrame, novelty: Tensor, seen: SeenPhotos) -> pd.Series:
    """Whether the run learned from a photo or its twin. The slow search skips unfamiliar ones."""
    familiar = photos.loc[novelty.numpy() <= 1, "sha256"]
    recognised = familiar[seen.recognises(list(familiar))]
    return photos["sha256"].isin([*recognised, *learned_hashes(seen)])


def _with_folds(photos: pd.DataFrame, known: pd.Series, run: RunFolder) -> pd.DataFrame:
    """Adds the `unit` that is held out together, and its `fold`: -1 if the run knows the photo."""
    fresh = ~photos["twin"].isin(photos.loc[known, "twin"])
    if photos.loc[fresh, "twin"].nunique() < FEWEST:
        raise InputError(
            f"{run.path} has already learned from {(~fresh).sum()} of the {len(photos)} labelled "
            f"photos; label at least {FEWEST} new ones, or adapt the run that it was made from."
        )
    # Whole groups are held out where the table has enough of them.
    units = photos["group" if photos.loc[fresh, "group"].nunique() >= FEWEST else "twin"]
    # Dealt class by class, so that each fold leaves some of every class to learn from.
    dealt = units[fresh][photos.loc[fresh, "label"].sort_values(kind="stable").index].unique()
    folds = np.where(fresh, pd.Index(dealt).get_indexer(units) % FOLDS, -1)
    return photos.assign(unit=units, fold=folds, split=np.where(fresh, "val", "train"))


def _still_valid(taught: Taught | None, new: SeenPhotos, labelled: Readout) -> Taught:
    """The earlier lessons, without the photos that are now labelled again."""
    if taught is None:
        nothing = torch.empty(0, dtype=torch.long)
        return Taught(labelled.embeddings[:0], nothing, torch.tensor(new.hashes[:0]))
    again = {row.tobytes() for row in new.hashes}
    kept = torch.tensor([row.tobytes() not in again for row in taught.hashes.numpy()])
    return Taught(taught.embeddings[kept], taught.targets[kept], taught.hashes[kept])


def _change(targets: Tensor, before: Tensor, after: Tensor, groups: Tensor) -> Change:
    labels, old, new, units = (column.numpy() for column in (targets, before, after, groups))
    difference = paired_differences(labels, old, new, units)["accuracy"]
    return Change(
        photos=len(labels),
        before=score_intervals(labels, old, units)["accuracy"][:],
        after=score_intervals(labels, new, units)["accuracy"][:],
        difference=(difference.value, difference.low, difference.high),
    )
