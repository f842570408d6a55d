"""Predictions for paths, folders, PIL images and arrays."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from PIL import Image

from plantnet.errors import InputError, require_choice
from plantnet.inference.cautions import cautions_about
from plantnet.inference.explain import overlay, preview
from plantnet.inference.results import Failure, Prediction, Reason
from plantnet.inference.runtime import Runtime
from plantnet.inference.summary import Summary, novelty_reference, summarise
from plantnet.parallel import in_parallel
from plantnet.photos.decode import Photo, UnreadablePhoto, read_pixels
from plantnet.photos.folders import find_photos
from plantnet.runs.choice import runs_at
from plantnet.runs.description import read_description

if TYPE_CHECKING:
    from plantnet.models.ensemble import Ensemble

BATCH = 32


class Engine(Protocol):
    def run(self, pixels: np.ndarray) -> list[np.ndarray]: ...


class Predictor:
    """`run` is a run folder, or a sweep, whose folds are averaged; `method` picks among several.

    A run's own ONNX graph serves where it has one, unless `device` names a GPU. PyTorch is
    imported only for the rest.
    """

    def __init__(
        self, run: str | os.PathLike[str], method: str | None = None, device: str | None = None
    ) -> None:
        self.runs = runs_at(Path(run).expanduser().absolute(), method)
        self._device = device
        description = read_description(self.runs[0])
        self.classes: list[str] = description.classes
        self.size: int = description.preprocessing.size
        self.synthetic: bool = description.synthetic
        self.cautions = cautions_about(self.runs)
        self._reference = novelty_reference(self.runs)
        self._has_graph = (
            device in (None, "cpu") and len(self.runs) == 1 and self.runs[0].graph.exists()
        )
        self._engine = self._load_graph(threads=0) if self._has_graph else self.model

    @cached_property
    def model(self) -> Ensemble:
        from plantnet.models.devices import usable_device
        from plantnet.models.ensemble import Ensemble
        from plantnet.runs.saved_model import load_model

        return Ensemble(map(load_model, self.runs)).to(usable_device(self._device))

    def predict(self, photo: Photo) -> Prediction:
        """Raises InputError if the photo cannot be read."""
        outputs = self._engine.run(self._pixels(photo))
        return self._prediction(photo, *(output[0] for output in outputs))

    def predict_all(self, photos: Photo | Iterable[Photo]) -> Iterator[Prediction | Failure]:
        """One result for each photo, in order. A folder stands for the photos under it."""
        listed = expand_folders(photos)
        if self._has_graph and len(listed) > BATCH:
            # A photo to a thread keeps every core busy, and each photo in its core's cache.
            engine = self._one_thread
            yield from in_parallel(lambda p: self._judge(engine, [p], [self._read(p)])[0], listed)
            return
        pixels = in_parallel(self._read, listed)
        for start in range(0, len(listed), BATCH):
            batch = listed[start : start + BATCH]
            yield from self._judge(self._engine, batch, list(islice(pixels, BATCH)))

    def summarise(self, results: Iterable[Prediction | Failure]) -> Summary:
        """Each class's share of a plot's photos, and whether they come from another setting."""
        predictions = [result for result in results if isinstance(result, Prediction)]
        return summarise(predictions, self.classes, self._reference)

    def predict_with_heat(self, photo: Photo) -> tuple[Prediction, dict[str, np.ndarray]]:
        """The prediction, and each class's coarse heat map."""
        engine = self._engine
        if isinstance(engine, Runtime) and not engine.has_heat:  # a graph of format 1
            engine = self.model
        *verdict, maps = (output[0] for output in engine.run(self._pixels(photo), heat=True))
        return self._prediction(photo, *verdict), dict(zip(self.classes, maps, strict=True))

    def explain(self, photo: Photo, label: str | None = None) -> Image.Image:
        """The photo under a heat map for `label`, by default the predicted one."""
        if label:
            require_choice("label", label, self.classes)
        prediction, maps = self.predict_with_heat(photo)
        heat = maps[label or prediction.label]
        if heat.size == 1:
            raise InputError("This model's last feature map has no places, so it has no heat map.")
        return Image.fromarray(overlay(np.asarray(preview(photo)), heat))

    @cached_property
    def _one_thread(self) -> Runtime:
        return self._load_graph(threads=1)

    def _load_graph(self, threads: int) -> Runtime:
        file = self.runs[0].graph
        graph = file.read_bytes()
        try:
            return Runtime(graph, threads)
        except Exception as error:  # ONNX Runtime's errors have no common base
            raise InputError(f"{file} is damaged; delete it, or copy the run again.") from error

    def _pixels(self, photo: Photo) -> np.ndarray:
        """A batch of one."""
        if _is_folder(photo):
            raise InputError(f"{_path_of(photo)} is a folder; use predict_all.")
        pixels = self._read(photo)
        if isinstance(pixels, str):
            raise UnreadablePhoto(f"{_path_of(photo) or 'The image'}: {pixels}.")
        return pixels[None]

    def _read(self, photo: Photo) -> np.ndarray | str:
        """The pixels, or why there are none."""
        if not isinstance(photo, Photo):
            raise TypeError(f"Expected a path, a PIL image or an array, not {type(photo)}.")
        try:
            return read_pixels(photo, self.size)
        except UnreadablePhoto as error:
            return str(error)

    def _judge(
        self, engine: Engine, photos: Sequence[Photo], read: Sequence[np.ndarray | str]
    ) -> list[Prediction | Failure]:
        readable = [pixels for pixels in read if not isinstance(pixels, str)]
        outputs = engine.run(np.stack(readable)) if readable else []
        verdicts = zip(*outputs, strict=True)
        return [
            Failure(_path_of(photo), pixels)
            if isinstance(pixels, str)
            else self._prediction(photo, *next(verdicts))
            for photo, pixels in zip(photos, read, strict=True)
        ]

    def _prediction(
        self, photo: Photo, probabilities: np.ndarray, novelty: float, uncertain: bool
    ) -> Prediction:
        rounded = [round(probability, 6) for probability in probabilities.tolist()]
        best = int(probabilities.argmax())
        reason: Reason = "unfamiliar" if novelty > 1 else "doubtful"
        return Prediction(
            path=_path_of(photo),
            label=self.classes[best],
            confidence=rounded[best],
            uncertain=bool(uncertain),
            probabilities=dict(zip(self.classes, rounded, strict=True)),
            reason=reason if uncertain else None,
            novelty=float(novelty),
        )


def expand_folders(photos: Photo | Iterable[Photo]) -> list[Photo]:
    stacked = isinstance(photos, np.ndarray) and photos.ndim == 4
    given: Any = [photos] if isinstance(photos, Photo) and not stacked else photos
    expanded: list[Photo] = []
    for photo in given:
        inside = find_photos(Path(str(photo))) if _is_folder(photo) else []
        # A folder with no photo stays in the list, to be named as a failure.
        expanded += [Path(str(photo), path) for path in inside] or [photo]
    return expanded


def _path_of(photo: Photo) -> str | None:
    return os.fspath(photo) if isinstance(photo, str | os.PathLike) else None


def _is_folder(photo: Photo) -> bool:
    return os.path.isdir(_path_of(photo) or "")
