"""After the last epoch: calibrates the network, scores it, and saves its graph."""

from functools import cache, partial
from importlib.metadata import version

import numpy as np
import pandas as pd
import torch

from plantnet.console import say
from plantnet.data.datamodule import PhotoDataModule
from plantnet.errors import InputError
from plantnet.files import digest, write_bytes
from plantnet.inference.graph import checked_graph
from plantnet.models.calibrated import CalibratedModel, Readout, as_cue, read_out
from plantnet.models.classifier import Classifier
from plantnet.models.devices import full_precision
from plantnet.models.ensemble import Ensemble
from plantnet.models.fusion import folded
from plantnet.models.trunk import last_layer, split_frozen
from plantnet.photos.pixels import pixel_store
from plantnet.runs.folder import RunFolder
from plantnet.runs.metrics import PhotoCounts, RunMetrics
from plantnet.runs.tables import write_predictions
from plantnet.scoring.calibration import calibrate
from plantnet.scoring.metrics import score_split
from plantnet.scoring.readouts import predict_table, read_rows

LIBRARIES = ("plantnet", "torch", "lightning", "timm", "albumentations", "pillow")
# Enough training photos to describe what is familiar, at a small share of one epoch's cost.
FAMILIAR_PHOTOS = 512


@full_precision()
def calibrate_and_score(
    network: Classifier, data: PhotoDataModule, run: RunFolder, views: int
) -> tuple[CalibratedModel, RunMetrics, pd.DataFrame]:
    """Calibrates on the validation split, and only then reads the test split."""
    trunk, top = split_frozen(network.eval())
    cue_layer = "body" if trunk is None else last_layer(trunk)
    device = network.head.weight.device
    fast = cache(lambda: folded(network))

    def readout(photos: pd.DataFrame, views: int = views) -> Readout:
        if data.loaders.features and views == 1:
            rows = data.loaders.plain_inputs(photos)
            return read_rows(
                lambda stored: Readout(top(stored.clone()), as_cue(stored)), rows, device
            )
        rows = pixel_store(data.size).rows(photos["sha256"])
        return read_rows(partial(read_out, fast(), cue_layer, views), rows, device)

    partition = data.partition
    train, val, test = (partition.part(split) for split in ("train", "val", "test"))
    # Classes take turns, so that rare ones are familiar too.
    turns = np.argsort(train.groupby("label").cumcount().to_numpy(), kind="stable")
    familiar = train.iloc[turns[: max(FAMILIAR_PHOTOS, 4 * len(data.classes))]]
    cues = readout(familiar, views=1).cues
    model = CalibratedModel(network, data.classes, cues, cue_layer, views=views).eval()
    validation = readout(val)
    calibrate(model, validation, torch.tensor(partition.targets(val)))
    predictions = predict_table([model], val, [validation])
    metrics = RunMetrics(
        data=data.name,
        subject=data.subject,
        classes=data.classes,
        split=partition.kind,
        photos=PhotoCounts(train=len(train), val=len(val), test=len(test)),
        parameters=sum(parameter.numel() for parameter in network.parameters()),
        val=score_split(predictions, data.classes),
        test=None,
        test_digest=digest(sorted(test["sha256"])),
        versions={name: version(name) for name in LIBRARIES},
    )
    if len(test):
        predictions = predict_table([model], test, [readout(test)])
        write_predictions(run.predictions, predictions)
        metrics.test = score_split(predictions, data.classes)
    return model, metrics, predictions


def save_graph(run: RunFolder, model: CalibratedModel) -> None:
    try:
        proto, _ = checked_graph(Ensemble([model]), trace=True)
    except InputError as error:
        say(f"Predictions will use PyTorch, which is slower. {str(error).rpartition('; ')[0]}.")
    else:
        write_bytes(run.graph, proto.SerializeToString())
