"""An ensemble as an ONNX graph that has been checked against PyTorch."""

import io
from typing import Any

import numpy as np
import onnx
import torch

from plantnet.errors import InputError
from plantnet.inference.runtime import INPUT, OUTPUTS, Runtime
from plantnet.models.ensemble import Ensemble
from plantnet.photos.decode import read_pixels
from plantnet.photos.demo import LESIONS, draw_leaf

TOLERANCE = 1e-3


def checked_graph(model: Ensemble, trace: bool = False) -> tuple[onnx.ModelProto, float]:
    """The graph, and how far its probabilities are from PyTorch's.

    `trace` takes a sixth of the time, but uses an exporter that PyTorch no longer develops.
    """
    probe = np.stack([read_pixels(draw_leaf(label, 0), model.size) for label in LESIONS])
    try:
        proto = _convert(model, probe[:2], trace)
        runtime = Runtime(proto.SerializeToString())
        parts = [runtime.run(part) for part in (probe[:1], probe[1:])]
    except Exception as error:  # the exporters' and the runtime's errors have no common base
        reason = str(error).strip().partition("\n")[0][:120]
        raise InputError(f"ONNX cannot express this model ({reason}); use another.") from error
    probabilities, novelty, _ = map(np.concatenate, zip(*parts, strict=True))
    expected, expected_novelty, _ = model.run(probe)
    difference = float(np.abs(probabilities - expected).max())
    # Novelty is a distance over a threshold that may be tiny, so the distance is checked.
    threshold = min(member.settings["novelty_threshold"] for member in model.members)
    worst = np.max([difference, np.abs(novelty - expected_novelty).max() * threshold])
    if not worst <= TOLERANCE:
        raise InputError(
            f"The ONNX model differs from PyTorch by {worst:.2g}, so it was not written; "
            "update torch, onnxscript and onnxruntime."
        )
    return proto, difference


def _convert(model: Ensemble, pixels: np.ndarray, trace: bool) -> onnx.ModelProto:
    example = (torch.from_numpy(pixels),)
    names: dict[str, Any] = {"input_names": [INPUT], "output_names": OUTPUTS}
    if trace:
        file: Any = io.BytesIO()
        axes = {name: {0: "photos"} for name in (INPUT, *OUTPUTS)}
        torch.onnx.export(model, example, file, dynamo=False, dynamic_axes=axes, **names)
        return onnx.load_from_string(file.getvalue())
    shapes = ({0: torch.export.Dim("photos")},)
    program: Any = torch.onnx.export(model, example, dynamic_shapes=shapes, verbose=False, **names)
    proto = program.model_proto
    for node in proto.graph.node:
        del node.metadata_props[:]  # stack traces, with paths from this computer
    return proto
