"""Predictions for paths, folders, PIL images and arrays."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from plantnet.errors import InputError
from plantnet.inference.runtime import Runtime
from plantnet.parallel import in_parallel
from plantnet.photos.decode import Photo, UnreadablePhoto, open_upright, read_pixels
from plantnet.photos.folders import find_photos
from plantnet.runs.choice import runs_at
from plantnet.runs.description import read_description

if TYPE_CHECKING:
    from plantnet.models.ensemble import Ensemble

BATCH = 32
HEAT_MAP_SIDE = 768


@dataclass(frozen=True)
class Prediction:
    path: str | None
    label: str
    confidence: float
    uncertain: bool
    probabilities: dict[str, float]


@dataclass(frozen=True)
class Failure:
    path: str | None
    error: str


class Predictor:
    """`run` is a run folder, or a sweep, whose folds are averaged; `method` picks among several.

    A run's own ONNX graph serves where it has one, unless `device` names a GPU. PyTorch is
    imported only for the rest, and for heat maps.
    """

    def __init__(
        self, run: str | os.PathLike[str], method: str | None = None, device: str | None = None
    ) -> None:
        self._runs = runs_at(Path(run).expanduser().absolute(), method)
        self._device = device
        self._torch_lock = threading.Lock()  # Grad-CAM's hooks would catch another thread's photo
        first, *others = self._runs
        description = read_description(first)
        self.classes: list[str] = description.classes
        self.size: int = description.preprocessing.size
        self.synthetic: bool = description.synthetic
        has_graph = device in (None, "cpu") and not others and first.graph.exists()
        self._engine = self._load_graph(threads=0) if has_graph else self.model

    @cached_property
    def model(self) -> "Ensemble":
        from plantnet.models.devices import usable_device
        from plantnet.models.ensemble import Ensemble
        from plantnet.runs.saved_model import load_model

        return Ensemble(map(load_model, self._runs)).to(usable_device(self._device))

    def predict(self, photo: Photo) -> Prediction:
        """Raises InputError if the photo cannot be read."""
        if isinstance(photo, str | os.PathLike) and os.path.isdir(photo):
            raise InputError(f"{photo} is a folder; use predict_all.")
        (result,) = self._judge(self._engine, [photo], [self._read(photo)])
        if isinstance(result, Failure):
            raise InputError(f"{result.path or 'The image'}: {result.error}.")
        return result

    def predict_all(self, photos: Photo | Iterable[Photo]) -> Iterator[Prediction | Failure]:
        """One result for each photo, in order. A folder stands for the photos under it."""
        listed = expand_folders(photos)
        if isinstance(self._engine, Runtime) and len(listed) > BATCH:
            # A photo to a thread keeps every core busy, and each photo in its core's cache.
            engine = self._one_thread
            yield from in_parallel(lambda p: self._judge(engine, [p], [self._read(p)])[0], listed)
            return
        pixels = in_parallel(self._read, listed)
        for start in range(0, len(listed), BATCH):
            batch = listed[start : start + BATCH]
            yield from self._judge(self._engine, batch, list(islice(pixels, BATCH)))

    def explain(self, photo: Photo, label: str | None = None) -> Image.Image:
        """The photo under a heat map for `label`, by default the predicted one."""
        from plantnet.inference.explain import heat_map, overlay

        index = self.classes.index(label or self.predict(photo).label)
        pixels = read_pixels(photo, self.size)
        with self._torch_lock:
            heat = np.mean([heat_map(m.network, pixels, index) for m in self.model.members], 0)
        picture = open_upright(photo, HEAT_MAP_SIDE)
        picture.thumbnail((HEAT_MAP_SIDE, HEAT_MAP_SIDE))
        return Image.fromarray(overlay(np.asarray(picture), heat))

    @cached_property
    def _one_thread(self) -> Runtime:
        return self._load_graph(threads=1)

    def _load_graph(self, threads: int) -> Runtime:
        file = self._runs[0].graph
        graph = file.read_bytes()
        try:
            return Runtime(graph, threads)
        except Exception as error:  # ONNX Runtime's errors have no common base
            raise InputError(f"{file} is damaged; delete it, or copy the run again.") from error

    def _read(self, photo: Photo) -> np.ndarray | str:
        """The pixels, or why there are none."""
        if not isinstance(photo, Photo):
            raise TypeError(f"Expected a path, a PIL image or an array, not {type(photo)}.")
        try:
            return read_pixels(photo, self.size)
        except UnreadablePhoto as error:
            return str(error)

    def _judge(
        self, engine: "Runtime | Ensemble", photos: list[Photo], read: list[np.ndarray | str]
    ) -> list[Prediction | Failure]:
        readable = [pixels for pixels in read if not isinstance(pixels, str)]
        verdicts: Iterator[tuple[list[float], bool]] = iter(())
        if readable:
            with nullcontext() if isinstance(engine, Runtime) else self._torch_lock:
                probabilities, _, uncertain = engine.run(np.stack(readable))
            verdicts = zip(probabilities.tolist(), uncertain.tolist(), strict=True)
        results: list[Prediction | Failure] = []
        for photo, pixels in zip(photos, read, strict=True):
            path = os.fspath(photo) if isinstance(photo, str | os.PathLike) else None
            if isinstance(pixels, str):
                results.append(Failure(path, pixels))
                continue
            values, doubtful = next(verdicts)
            by_class = {name: round(p, 6) for name, p in zip(self.classes, values, strict=True)}
            label = self.classes[int(np.argmax(values))]
            results.append(Prediction(path, label, by_class[label], doubtful, by_class))
        return results


def expand_folders(photos: Photo | Iterable[Photo]) -> list[Photo]:
    stacked = isinstance(photos, np.ndarray) and photos.ndim == 4
    expanded: list[Photo] = []
    for photo in [photos] if isinstance(photos, Photo) and not stacked else photos:  # type: ignore[union-attr]
        is_folder = isinstance(photo, str | os.PathLike) and os.path.isdir(photo)
        inside = (
            [Path(str(photo), path) for path in find_photos(Path(str(photo)))] if is_folder else []
        )
        expanded += inside or [photo]
    return expanded
