"""After the last epoch: calibrates the network, and scores it."""

from functools import cached_property, partial

import pandas as pd
import torch

from plantnet.data.datamodule import PhotoDataModule
from plantnet.data.features import FeatureStore
from plantnet.files import digest
from plantnet.models.calibrated import CalibratedModel, CueSource, Readout, as_cue, read_out
from plantnet.models.classifier import Classifier
from plantnet.models.cues import choose_cue
from plantnet.models.devices import full_precision
from plantnet.models.discriminant import Moments
from plantnet.models.fusion import folded
from plantnet.models.trunk import split_frozen
from plantnet.photos.pixels import pixel_store
from plantnet.runs.folder import RunFolder
from plantnet.runs.memory import Examples, Memory
from plantnet.runs.metrics import PhotoCounts, RunMetrics
from plantnet.runs.saved_model import library_versions
from plantnet.runs.tables import write_predictions
from plantnet.scoring.calibration import calibrate
from plantnet.scoring.metrics import score_split
from plantnet.scoring.readouts import familiar_sample, predict_table, read_rows
from plantnet.training.heads import head_for_elsewhere, is_frozen_transformer, view_moments


@full_precision()
@torch.no_grad()
def calibrate_and_score(
    network: Classifier, data: PhotoDataModule, run: RunFolder, views: int
) -> tuple[CalibratedModel, RunMetrics, pd.DataFrame]:
    """Calibrates on the validation split, and only then reads the test split."""
    partition, features, classes = data.partition, data.loaders.features, data.classes
    cue = choose_cue(network.eval(), at_trunk=features is not None)
    read = _Reader(network, cue)
    train, val, test = (partition.part(split) for split in ("train", "val", "test"))

    known = familiar_sample(train)
    familiar, familiar_targets = read(known, 1, features), torch.tensor(partition.targets(known))
    model = CalibratedModel(network, classes, familiar.cues, cue, views).eval()
    validation, targets = read(val, views, features), torch.tensor(partition.targets(val))
    calibrate(model, familiar_targets, validation, targets)
    if features and is_frozen_transformer(network):
        moments = view_moments(network, data.loaders)
        elsewhere = head_for_elsewhere(moments, validation.embeddings.cpu(), targets)
        model.elsewhere = elsewhere.to(model.familiar.device)
    else:
        moments = Moments.of(familiar.embeddings.cpu(), familiar_targets, len(classes))

    predictions = predict_table([model], val, [validation])
    examples = Examples.of(predictions, classes, validation.embeddings).sample()
    memory = Memory(moments, val=examples, test=examples)
    metrics = RunMetrics(
        data=data.name,
        subject=data.subject,
        classes=classes,
        split=partition.kind,
        photos=PhotoCounts(train=len(train), val=len(val), test=len(test)),
        parameters=sum(parameter.numel() for parameter in network.parameters()),
        val=score_split(predictions, classes),
        test=None,
        test_digest=digest(sorted(test["sha256"])),
        versions=library_versions(),
    )
    if len(test):
        tested = read(test, views, features and features.in_full_precision())
        predictions = predict_table([model], test, [tested])
        write_predictions(run.predictions, predictions)
        metrics.test = score_split(predictions, classes)
        memory.test = Examples.of(predictions, classes, tested.embeddings).sample()
    memory.save(run)
    return model, metrics, predictions


class _Reader:
    """Reads photos out from stored features where those will do, and else from their pixels."""

    def __init__(self, network: Classifier, cue: CueSource) -> None:
        self.network = network
        self.cue = cue
        self.device = network.head.weight.device

    def __call__(self, photos: pd.DataFrame, views: int, features: FeatureStore | None) -> Readout:
        hashes = list(photos["sha256"])
        if features and views == 1:
            return read_rows(self._from_features, features.rows(hashes), self.device)
        rows = pixel_store(self.network.size).rows(hashes)
        return read_rows(partial(read_out, self._fast, self.cue, views), rows, self.device)

    def _from_features(self, stored: torch.Tensor) -> Readout:
        return Readout(self._top(stored.clone()), as_cue(stored))

    @cached_property
    def _fast(self) -> Classifier:
        return folded(self.network)

    @cached_property
    def _top(self) -> torch.nn.Module:
        return split_frozen(self.network)[1]
