"""Predictions for paths, folders, PIL images and arrays."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from plantnet.data.decode import Photo, UnreadablePhoto, in_parallel, open_upright, read_pixels
from plantnet.data.folders import find_photos
from plantnet.errors import InputError
from plantnet.inference.ensemble import Ensemble
from plantnet.inference.explain import heat_map, overlay
from plantnet.models.speed import best_accelerator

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
    """`run` is a run folder, or a sweep, whose folds are averaged; `method` picks among several."""

    def __init__(
        self, run: str | os.PathLike[str], method: str | None = None, device: str | None = None
    ) -> None:
        self.device = torch.device(device or best_accelerator())
        self.model = Ensemble(Path(run).expanduser(), method).to(self.device)
        self.classes = self.model.classes

    def predict(self, photo: Photo) -> Prediction:
        """Raises InputError if the photo cannot be read."""
        if isinstance(photo, str | os.PathLike) and os.path.isdir(photo):
            raise InputError(f"{photo} is a folder; use predict_all.")
        (result,) = self._judge([photo], [self._read(photo)])
        if isinstance(result, Failure):
            raise InputError(f"{result.path or 'The image'}: {result.error}.")
        return result

    def predict_all(self, photos: Photo | Iterable[Photo]) -> Iterator[Prediction | Failure]:
        """One result for each photo, in order. A folder stands for the photos under it."""
        listed = expand_folders(photos)
        pixels = in_parallel(self._read, listed)
        for start in range(0, len(listed), BATCH):
            yield from self._judge(listed[start : start + BATCH], list(islice(pixels, BATCH)))

    def explain(self, photo: Photo, label: str | None = None) -> Image.Image:
        """The photo under a heat map for `label`, by default the predicted one."""
        index = self.classes.index(label or self.predict(photo).label)
        pixels = read_pixels(photo, self.model.size)
        heat = np.mean([heat_map(m.network, pixels, index) for m in self.model.members], 0)
        picture = open_upright(photo, HEAT_MAP_SIDE)
        picture.thumbnail((HEAT_MAP_SIDE, HEAT_MAP_SIDE))
        return Image.fromarray(overlay(np.asarray(picture), heat))

    def _read(self, photo: Photo) -> np.ndarray | str:
        """The pixels, or why there are none."""
        if not isinstance(photo, Photo):
            raise TypeError(f"Expected a path, a PIL image or an array, not {type(photo)}.")
        try:
            return read_pixels(photo, self.model.size)
        except UnreadablePhoto as error:
            return str(error)

    @torch.no_grad()
    def _judge(
        self, photos: list[Photo], read: list[np.ndarray | str]
    ) -> list[Prediction | Failure]:
        readable = [pixels for pixels in read if not isinstance(pixels, str)]
        verdicts: Iterator[tuple[list[float], bool]] = iter(())
        if readable:
            batch = torch.from_numpy(np.stack(readable)).to(self.device)
            probabilities, _, uncertain = self.model(batch)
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
