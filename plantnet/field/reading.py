"""Runs a finished model over a new farm's photos."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import cast

import pandas as pd
import torch
from torch import Tensor

from plantnet.data.features import FeatureStore
from plantnet.errors import InputError
from plantnet.models.calibrated import CalibratedModel, CueSource, Readout, as_cue, read_out
from plantnet.models.devices import full_precision
from plantnet.models.fusion import folded
from plantnet.models.tokens import ClassAndTextures
from plantnet.models.trunk import split_frozen
from plantnet.photos.pixels import pixel_store
from plantnet.runs.folder import RunFolder
from plantnet.runs.seen import SeenPhotos
from plantnet.runs.sweep import SweepFolder
from plantnet.scoring.readouts import read_rows

# More than this many photos without a label add time, and little else.
MOST_UNLABELLED = 256


def one_run(path: Path) -> RunFolder:
    if SweepFolder(path).manifest.exists():
        raise InputError(f"{path} is a sweep; give one job's folder, or a single run.")
    run = RunFolder(path)
    run.read_metrics()
    return run


def learned_hashes(seen: SeenPhotos) -> list[str]:
    return [row.tobytes().hex() for row in seen.hashes]


def sample_of(photos: pd.DataFrame) -> pd.DataFrame:
    """Chosen by content, so `suggest` can read the very photos that `adapt` will want."""
    return photos.drop_duplicates("sha256").sort_values("sha256").head(MOST_UNLABELLED)


class Reader:
    """A costly network's readouts are stored, which is what makes `adapt` quick after `suggest`."""

    def __init__(self, model: CalibratedModel, device: torch.device) -> None:
        self._model = model
        self._device = device
        self._network = folded(model.network).requires_grad_(False).to(device)
        self._features = None
        costly = isinstance(self._network.body, ClassAndTextures)
        if costly and model.cue == CueSource() and (trunk := split_frozen(self._network)[0]):
            self._features = FeatureStore(trunk, self._network.size, None, device)

    def read(self, photos: pd.DataFrame) -> Readout:
        """The photos must be in the pixel store."""
        hashes, views = list(photos["sha256"]), self._model.settings["views"]
        if not hashes:
            widths = (self._network.head.in_features, self._model.familiar.shape[1])
            return Readout(*(torch.empty(0, width) for width in widths))
        if self._features is None or views > 1:
            return self._from_pixels(hashes, views)
        embeddings = torch.from_numpy(self._features.rows(hashes)[:])
        return Readout(embeddings, as_cue(embeddings))

    def glance(self, photos: pd.DataFrame) -> Tensor:
        """Cheaper embeddings, which are good enough to tell which photos are alike."""
        hashes = list(photos["sha256"])
        if self._features is None:
            return self._from_pixels(hashes, 1).embeddings
        embeddings = torch.from_numpy(self._features.glances(hashes)[:])
        return embeddings[:, : cast(ClassAndTextures, self._network.body).class_width]

    def prepare(self, photos: pd.DataFrame) -> None:
        if self._features is not None:
            self._features.rows(list(photos["sha256"]))

    @full_precision()
    def _from_pixels(self, hashes: Sequence[str], views: int) -> Readout:
        read = partial(read_out, self._network, self._model.cue, views)
        readout = read_rows(read, pixel_store(self._network.size).rows(hashes), self._device)
        return Readout(readout.embeddings.cpu(), readout.cues.cpu())
