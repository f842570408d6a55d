"""Albumentations pipelines, seeded per sample. No other module touches the library."""

import os
import warnings
from collections.abc import Mapping
from typing import Any
from unittest.mock import patch

import numpy as np

from plantnet.errors import InputError

Pipeline = Mapping[str, Mapping[str, Any] | None]  # transform name: its arguments, or None for off


class Augment:
    """Each sample draws one of the pipelines afresh.

    With `fixed`, each pipeline instead gives one unchanging view of each photo, and an epoch shows
    them all.
    """

    def __init__(self, pipelines: Mapping[str, Pipeline], fixed: bool = False) -> None:
        self.pipelines = list(pipelines.values())
        self.fixed = fixed
        self._composed = [_compose(pipeline) for pipeline in self.pipelines]

    @property
    def flipped_views(self) -> int:
        """How many flips of a photo training shows: 1, 2 with its mirror image, or all 4."""
        used = {type(t).__name__ for compose in self._composed for t in compose.transforms if t.p}
        return 1 if "HorizontalFlip" not in used else 4 if "VerticalFlip" in used else 2

    def __call__(self, pixels: np.ndarray, seed: int, view: int | None = None) -> np.ndarray:
        compose = self._composed[seed % len(self._composed) if view is None else view]
        # Left alone, Compose would replay one random stream in every worker and epoch. Its own
        # set_random_seed gives all transforms the same stream, so they would fire together.
        for position, transform in enumerate(compose.transforms):
            transform.set_random_seed(seed + (position << 56))
        return compose(image=pixels)["image"]


def _compose(pipeline: Pipeline) -> Any:
    with patch.dict(os.environ, NO_ALBUMENTATIONS_UPDATE="1"):  # or the import calls home
        import albumentations

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Argument.* not valid")
            transforms = [
                getattr(albumentations, name)(**arguments)
                for name, arguments in pipeline.items()
                if arguments is not None
            ]
        return albumentations.Compose(transforms, strict=True)
    except (AttributeError, TypeError, ValueError, UserWarning) as error:
        reason = " ".join(str(error).split())
        raise InputError(f"augment is not valid ({reason}); correct the transform.") from None
