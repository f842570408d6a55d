"""Where a run starts from: its split, and its first weights."""

from pathlib import Path

import torch

from plantnet.console import pasteable, say
from plantnet.data.partition import Partition, divide, divide_like, restore, twins_in_training
from plantnet.errors import InputError, some
from plantnet.models.calibrated import CalibratedModel
from plantnet.models.classifier import Classifier
from plantnet.runs.folder import RunFolder
from plantnet.runs.photos import seen_by
from plantnet.runs.saved_model import load_model
from plantnet.runs.seen import SeenPhotos
from plantnet.runs.sweep import SweepFolder
from plantnet.runs.tables import read_left_out, read_splits
from plantnet.training.job import Job


def starting_split(job: Job, run: RunFolder, in_sweep: bool) -> Partition:
    """A split is computed once: for a run, and for all the jobs of a sweep on the same photos."""
    catalog, rule = job.data.catalog(), job.data.rule
    earlier, same_split = run, True
    if not run.splits.exists():
        sibling = SweepFolder(run.path.parent).begun_like(job.identity) if in_sweep else None
        if sibling is None:
            return divide(catalog, rule)
        earlier, same_split = sibling.run, sibling.splits_like(job.identity)
    follow = restore if same_split else divide_like
    partition = follow(catalog, rule, read_splits(earlier), read_left_out(earlier))
    if partition.kind != "random" and (count := twins_in_training(catalog, partition)):
        say(
            f"{count} test photos have a twin in training that the saved split did not know of, "
            "so the score is too high; a new out gets a split without them."
        )
    return partition


def starting_network(
    job: Job, partition: Partition, resumed: bool
) -> tuple[Classifier, SeenPhotos]:
    """The network to train, and every photo that will have shaped its weights."""
    torch.manual_seed(job.seed)
    network = job.make_network(num_classes=len(partition.classes))
    smallest = job.options.side(network.size, 0, job.epochs)
    if smallest < network.size:
        network.embedding_width(smallest, "use fit.grow_from=1")
    used = partition.photos[partition.photos["split"] != "test"]
    seen = SeenPhotos.of(list(used["sha256"]), near_copies=job.data.grouping != "identical")
    if job.init_from is None:
        return network, seen
    earlier = RunFolder(job.init_from)
    old, inherited = load_model(earlier), seen_by(earlier)
    if not resumed:
        _refuse_leak(inherited, partition, earlier)
    if not (resumed or job.drop_classes):
        _refuse_lost_classes(old, partition, earlier.path)
    _take_weights(network, partition.classes, old, earlier.path)
    return network, seen + inherited


def _refuse_leak(inherited: SeenPhotos, partition: Partition, earlier: RunFolder) -> None:
    hashes = partition.part("test")["sha256"]
    if earlier.read_metrics().split != "random":  # which leaks on purpose
        # Its own test photos were kept from it by a closer look than sketches allow.
        old_split = read_splits(earlier)
        hashes = hashes[~hashes.isin(old_split.loc[old_split["split"] == "test", "sha256"])]
    if leaked := inherited.recognises(list(hashes)).sum():
        raise InputError(
            f"{earlier.path} was trained on {leaked} of this run's test photos; "
            f"keep its test set with {pasteable(f'data.splits_from={earlier.path}')}."
        )


def _refuse_lost_classes(old: CalibratedModel, partition: Partition, at: Path) -> None:
    if lost := [name for name in old.classes if name not in partition.classes]:
        raise InputError(
            f"{at} also knows {some(map(repr, lost))}, which these photos lack, so the new model "
            "would misname them; add their photos, keep them with 'plantnet adapt', "
            "or give them up with drop_classes=true."
        )


@torch.no_grad()
def _take_weights(network: Classifier, classes: list[str], old: CalibratedModel, at: Path) -> None:
    try:
        network.body.load_state_dict(old.network.body.state_dict())
    except RuntimeError:
        name = old.network.architecture["name"]
        raise InputError(f"{at} holds another architecture ({name}); use the same model.") from None
    for row, name in enumerate(classes):
        if name in old.classes:
            network.head.weight[row] = old.network.head.weight[old.classes.index(name)]
            network.head.bias[row] = old.network.head.bias[old.classes.index(name)]
