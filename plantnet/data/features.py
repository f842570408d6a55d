"""The feature store: a frozen trunk's output for each fixed view, computed once for a sweep."""

import hashlib
import multiprocessing
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from itertools import chain

import cv2
import numpy as np
import torch
from torch import nn

from plantnet.console import track
from plantnet.data.augment import Augment
from plantnet.files import digest
from plantnet.models.devices import full_precision, has_native_bf16
from plantnet.models.tokens import ClassAndTextures
from plantnet.parallel import cores
from plantnet.photos.pixels import DECODER_VERSION, pixel_store
from plantnet.photos.store import Computed, Rows, Store, fill

BATCH = 16
PLAIN = "plain"
GLANCE = "glance"


def view_seed(sha256: str, view: int) -> int:
    """A fixed view depends on the photo alone, so all folds and seeds share it."""
    return int(sha256[:12], 16) * 64 + view


class FeatureStore:
    """A `ClassAndTextures` trunk is costly, and takes any size.

    So it sees augmented views at half size, which is a quarter of the work and teaches as much.
    Unless it must be `exact`, it also runs in bf16 on a CPU that has that.
    """

    def __init__(
        self,
        trunk: nn.Module,
        size: int,
        augment: Augment | None,
        device: torch.device,
        exact: bool = False,
    ) -> None:
        self.trunk = trunk
        self.size = size
        self.augment = augment
        self.device = device
        settings = [DECODER_VERSION, size, version("albumentations"), _fingerprint(trunk)]
        costly = [part for part in trunk.modules() if isinstance(part, ClassAndTextures)]
        self.view_size = costly[0].half_size if costly else size
        self.in_bf16 = bool(costly) and not exact and device.type == "cpu" and has_native_bf16()
        self.store = Store(f"features-{digest([*settings, 'bf16'] if self.in_bf16 else settings)}")
        if self.in_bf16:
            costly[0].unfuse_attention()
        # An empty pipeline gives the photo itself, which validation and testing also need.
        self.view_names = [
            digest([view, pipeline]) if pipeline else PLAIN
            for view, pipeline in enumerate(augment.pipelines if augment else [])
        ]

    def in_full_precision(self) -> FeatureStore:
        """A store whose features are those that predictions get."""
        if not self.in_bf16:
            return self
        return FeatureStore(self.trunk, self.size, self.augment, self.device, exact=True)

    def rows(self, hashes: Sequence[str], views: Sequence[int] | None = None) -> Rows:
        """The features of each photo's view, or of the photos themselves."""
        names = [PLAIN] * len(hashes) if views is None else [self.view_names[v] for v in views]
        return self._rows(hashes, names)

    def glances(self, hashes: Sequence[str]) -> Rows:
        """The features of the whole photos, at the size of a view."""
        return self._rows(hashes, [GLANCE] * len(hashes))

    def _rows(self, hashes: Sequence[str], names: Sequence[str]) -> Rows:
        keys = [f"{sha256}/{name}" for sha256, name in zip(hashes, names, strict=True)]
        fill([self.store], keys, self._compute)
        return self.store.rows(keys)

    def _compute(self, keys: list[str]) -> Computed:
        trunk = self.trunk.to(self.device)
        by_size: dict[int, list[str]] = {}
        for key in keys:
            by_size.setdefault(self._side(key), []).append(key)
        batches = [
            alike[start : start + BATCH]
            for alike in by_size.values()
            for start in range(0, len(alike), BATCH)
        ]
        pixels = pixel_store(self.size).rows(key.partition("/")[0] for key in chain(*batches))
        done = 0
        for batch in track(batches, "Features", len(batches)):
            views = np.stack(
                list(map(self._view, batch, pixels[done : done + len(batch)], strict=True))
            )
            done += len(batch)
            autocast = torch.autocast("cpu", enabled=self.in_bf16)
            # In full precision, as all devices share the store.
            with torch.no_grad(), full_precision(), autocast, _on_every_core():
                features = trunk(torch.from_numpy(views).to(self.device)).float().cpu().numpy()
            yield from ((key, [row]) for key, row in zip(batch, features, strict=True))

    def _side(self, key: str) -> int:
        return self.size if key.endswith(PLAIN) else self.view_size

    def _view(self, key: str, pixels: np.ndarray) -> np.ndarray:
        sha256, _, name = key.partition("/")
        if self.augment and name not in (PLAIN, GLANCE):
            view = self.view_names.index(name)
            pixels = self.augment(pixels, view_seed(sha256, view), view)
        side = self._side(key)
        if side == self.size:
            return pixels
        return cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)


@contextmanager
def _on_every_core() -> Iterator[None]:
    """A sweep's worker has one thread, but the others are waiting for the store that it fills."""
    if not multiprocessing.parent_process():
        yield
        return
    threads = torch.get_num_threads()
    torch.set_num_threads(cores())
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _fingerprint(trunk: nn.Module) -> str:
    """Covers the layers, and so the cut, and every weight."""
    sha256 = hashlib.sha256(str(trunk).encode())
    for tensor in trunk.state_dict().values():
        sha256.update(tensor.cpu().numpy().tobytes())
    return sha256.hexdigest()
