"""The pictures that `predict --explain` writes: `FOLDER/PHOTO.CLASS.heat.jpg`."""

import io
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from plantnet.console import track
from plantnet.inference.predictor import Predictor
from plantnet.inference.results import Failure, Prediction
from plantnet.outputs import Outputs
from plantnet.parallel import in_parallel
from plantnet.photos.decode import UnreadablePhoto

SUFFIX = ".heat.jpg"
LONGEST_CLASS = 40


class HeatFiles:
    """Making one refuses, before any work, a folder in which it would replace others' files."""

    def __init__(self, folder: Path, given: Sequence[Path], photos: Sequence[Path]) -> None:
        self._outputs = Outputs(folder, "heat maps", "--explain DIR")
        self._stems = _below_common_folder(given, photos)
        self._earlier = defaultdict(list)
        for file in folder.rglob(f"*.*{SUFFIX}"):
            name = file.relative_to(folder).as_posix()
            stem = name.removesuffix(SUFFIX).rpartition(".")[0]
            self._earlier[stem].append(name)
        for stem in self._stems.values():
            self._outputs.check(self._earlier[stem])

    def write(self, predictor: Predictor, predictions: Sequence[Prediction]) -> list[Failure]:
        """Returns the photos that could not be read again, at the larger size."""

        def draw(result: Prediction) -> bytes | Failure:
            jpeg = io.BytesIO()
            try:
                predictor.explain(str(result.path), result.label).save(jpeg, "JPEG", quality=90)
            except UnreadablePhoto as error:
                return Failure(result.path, str(error))
            return jpeg.getvalue()

        # The first loads whatever the others need.
        drawn = [draw(result) for result in predictions[:1]]
        rest = in_parallel(draw, predictions[1:])
        failures = []
        for result in track(predictions, "Heat maps", len(predictions)):
            picture = drawn.pop() if drawn else next(rest)
            if isinstance(picture, Failure):
                failures.append(picture)
            else:
                self._replace(result, picture)
        return failures

    def _replace(self, result: Prediction, picture: bytes) -> None:
        stem = self._stems[Path(str(result.path))]
        name = f"{stem}.{_answer_in_name(result)}{SUFFIX}"
        # A map from an earlier model may name another class.
        for outdated in self._earlier.pop(stem, []):
            (self._outputs.folder / outdated).unlink()
        self._outputs.write(name, picture)


def _answer_in_name(result: Prediction) -> str:
    if result.reason == "unfamiliar":
        return "unfamiliar"
    label = re.sub(r'[\x00-\x1f<>:"/\\|?*.]', "_", result.label)[:LONGEST_CLASS]
    return f"perhaps {label}" if result.uncertain else label


def _below_common_folder(given: Sequence[Path], photos: Sequence[Path]) -> dict[Path, str]:
    folders = [_parts(path) if path.is_dir() else _parts(path)[:-1] for path in given]
    levels = zip(*folders, strict=False)
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return {photo: "/".join(_parts(photo)[depth:]) for photo in photos}


def _parts(path: Path) -> tuple[str, ...]:
    """On Windows the drive's letter comes first, as photos may be on several drives."""
    anchor, *names = Path(os.path.abspath(path)).parts
    return re.sub(r"\W", "", anchor), *names
