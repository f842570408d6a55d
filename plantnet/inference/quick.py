"""A transformer on many photos: 8-bit products first, and fp32 wherever they might mislead."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from plantnet.inference.runtime import Runtime
from plantnet.parallel import in_parallel

# Each is three or more times the spread of the error that 8 bits cause in DINOv2.
CLOSE_LOG_ODDS = 1.0
CLOSE_CONFIDENCE = 0.2
CLOSE_NOVELTY = 0.15


class QuickRuntime:
    """Gives the labels and flags of `exact`. It takes one photo at a time."""

    def __init__(self, rough: Runtime, exact: Runtime, min_confidence: float) -> None:
        self._rough = rough
        self._exact = exact
        self._min_confidence = min_confidence
        self._novelty_bias = 0.0

    def proves_itself(self, sample: Sequence[np.ndarray]) -> bool:
        """Tries both ways on a few photos, as some models and processors round far worse.

        Noise also adds to every distance, by an amount that is measured here and taken off.
        """

        def errors(pixels: np.ndarray) -> tuple[float, float]:
            rough, exact = (engine.run(pixels[None]) for engine in (self._rough, self._exact))
            ranking = np.argsort(-exact[0][0])
            odds = _log_odds(rough[0][0], ranking) - _log_odds(exact[0][0], ranking)
            return odds, rough[1][0] - exact[1][0]

        odds, novelty = np.transpose(list(in_parallel(errors, sample)))
        self._novelty_bias = float(np.median(novelty))
        return bool(np.sqrt(np.mean(odds**2)) < CLOSE_LOG_ODDS / 2)

    def run(self, pixels: np.ndarray) -> list[np.ndarray]:
        probabilities, novelty, uncertain = self._rough.run(pixels)
        if self._is_close(probabilities[0], novelty[0]):
            return self._exact.run(pixels)
        return [probabilities, novelty - self._novelty_bias, uncertain]

    def _is_close(self, probabilities: np.ndarray, novelty: float) -> bool:
        return (
            _log_odds(probabilities, np.argsort(-probabilities)) < CLOSE_LOG_ODDS
            or abs(novelty - 1) < CLOSE_NOVELTY + abs(self._novelty_bias)
            or (novelty < 1 and abs(probabilities.max() - self._min_confidence) < CLOSE_CONFIDENCE)
        )


def _log_odds(probabilities: np.ndarray, ranking: np.ndarray) -> float:
    """Of the first class in the ranking against the second."""
    first, second = np.log(probabilities[ranking[:2]] + 1e-4)
    return float(first - second)


def with_int8_products(graph: bytes) -> bytes | None:
    """None unless matrix products are most of the model. The classifier stays in float."""
    proto = onnx.load_from_string(graph)
    tensors = {tensor.name: tensor for tensor in proto.graph.initializer}
    products = [node for node in proto.graph.node if node.op_type == "MatMul"]
    layers = [node for node in products if "/body" in node.name and node.input[1] in tensors]
    names = {node.input[1] for node in layers}
    if sum(tensors[name].ByteSize() for name in names) < len(graph) / 2:
        return None
    for name in names:
        weights = numpy_helper.to_array(tensors[name])
        scale = (np.abs(weights).max(0) / 127).clip(1e-12)
        rounded = np.rint(weights / scale).astype(np.int8)
        proto.graph.initializer.append(numpy_helper.from_array(rounded, f"{name}.int8"))
        proto.graph.initializer.append(numpy_helper.from_array(scale, f"{name}.scale"))
    for node in layers:
        activations, name = node.input
        node.op_type, node.domain = "DynamicQuantizeMatMul", "com.microsoft"
        node.input[:] = [activations, f"{name}.int8", f"{name}.scale"]
    proto.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return proto.SerializeToString()
