"""The feature store: a frozen trunk's output for each fixed view, computed once for a sweep."""

import hashlib
import math
from collections.abc import Sequence
from importlib.metadata import version

import numpy as np
import torch
from torch import nn

from plantnet.console import track
from plantnet.data.augment import Augment
from plantnet.files import digest
from plantnet.models.devices import full_precision
from plantnet.photos.pixels import DECODER_VERSION, pixel_store
from plantnet.photos.store import Computed, Rows, Store, fill

BATCH = 16


def view_seed(sha256: str, view: int) -> int:
    """A fixed view depends on the photo alone, so all folds and seeds share it."""
    return int(sha256[:12], 16) * 64 + view


class FeatureStore:
    def __init__(self, trunk: nn.Module, size: int, augment: Augment, device: torch.device) -> None:
        self.trunk = trunk
        self.size = size
        self.augment = augment
        self.device = device
        settings = [DECODER_VERSION, size, version("albumentations"), _fingerprint(trunk)]
        self.store = Store(f"features-{digest(settings)}")
        # An empty pipeline gives the photo itself, which validation and testing also need.
        self.view_names = [
            digest([view, pipeline]) if pipeline else "plain"
            for view, pipeline in enumerate(augment.pipelines)
        ]

    def rows(self, hashes: Sequence[str], views: Sequence[int] | None = None) -> Rows:
        """The features of each photo's view, or of the photos themselves."""
        names = ["plain"] * len(hashes) if views is None else [self.view_names[v] for v in views]
        keys = [f"{sha256}/{name}" for sha256, name in zip(hashes, names, strict=True)]
        fill([self.store], keys, self._compute)
        return self.store.rows(keys)

    def _compute(self, keys: list[str]) -> Computed:
        trunk = self.trunk.to(self.device)
        pixels = pixel_store(self.size).rows(key.partition("/")[0] for key in keys)
        for start in track(range(0, len(keys), BATCH), "Features", math.ceil(len(keys) / BATCH)):
            batch = keys[start : start + BATCH]
            views = np.stack(list(map(self._view, batch, pixels[start : start + BATCH])))
            with torch.no_grad(), full_precision():  # all devices share the store
                features = trunk(torch.from_numpy(views).to(self.device)).cpu().numpy()
            yield from ((key, [row]) for key, row in zip(batch, features, strict=True))

    def _view(self, key: str, pixels: np.ndarray) -> np.ndarray:
        sha256, _, name = key.partition("/")
        if name == "plain":
            return pixels
        view = self.view_names.index(name)
        return self.augment(pixels, view_seed(sha256, view), view)


def _fingerprint(trunk: nn.Module) -> str:
    """Covers the layers, and so the cut, and every weight."""
    sha256 = hashlib.sha256(str(trunk).encode())
    for tensor in trunk.state_dict().values():
        sha256.update(tensor.cpu().numpy().tobytes())
    return sha256.hexdigest()
