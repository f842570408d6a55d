"""From plant photos to a classifier, with splits that do not leak and error bars."""

from typing import TYPE_CHECKING, Any

from plantnet.errors import InputError

if TYPE_CHECKING:
    from plantnet.inference.predictor import Predictor

__all__ = ["InputError", "Predictor"]


def __getattr__(name: str) -> Any:
    """Imports the libraries only for whoever asks for the Predictor."""
    if name != "Predictor":
        raise AttributeError(f"module 'plantnet' has no attribute {name!r}")
    from plantnet.inference.predictor import Predictor

    return Predictor
