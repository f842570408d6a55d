"""From plant photos to a classifier, with splits that do not leak and error bars."""

import importlib
from typing import TYPE_CHECKING, Any

from plantnet.errors import InputError

if TYPE_CHECKING:
    from plantnet.commands.api import adapt, audit, evaluate, train
    from plantnet.inference.predictor import Predictor

__all__ = ["InputError", "Predictor", "adapt", "audit", "evaluate", "train"]


def __getattr__(name: str) -> Any:
    """Imports the libraries only for whoever asks for what needs them."""
    if name not in __all__:
        raise AttributeError(f"module 'plantnet' has no attribute {name!r}")
    from plantnet.commands.state import environment_kept

    module = "inference.predictor" if name == "Predictor" else "commands.api"
    with environment_kept():
        return getattr(importlib.import_module(f"plantnet.{module}"), name)


def __dir__() -> list[str]:
    return __all__
