"""An ensemble as an ONNX graph that has been checked against PyTorch."""

import io
import warnings
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from plantnet.errors import InputError
from plantnet.inference.branch import make_heat_optional
from plantnet.inference.runtime import HEAT, INPUT, OUTPUTS, Runtime
from plantnet.models.ensemble import Ensemble
from plantnet.photos.decode import read_pixels
from plantnet.photos.demo import LESIONS, draw_leaf

TOLERANCE = 1e-3


def checked_graph(
    model: Ensemble, trace: bool = False, heat: bool = True
) -> tuple[onnx.ModelProto, float]:
    """The graph, and how far its probabilities are from PyTorch's.

    `trace` takes a sixth of the time, but uses an exporter that PyTorch no longer develops.
    """
    probe = np.stack([read_pixels(draw_leaf(label, 0), model.size) for label in LESIONS])
    try:
        with warnings.catch_warnings(action="ignore"):  # the check below has the last word
            proto = _convert(model, probe[:2], trace, heat)
        if heat:
            make_heat_optional(proto.graph)
        runtime = Runtime(proto.SerializeToString())
        parts = [runtime.run(probe[:1], heat)[:3], runtime.run(probe[1:])]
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


class _PixelsOnly(nn.Module):
    """An exporter would make a second input of the argument `heat`."""

    def __init__(self, model: Ensemble, heat: bool) -> None:
        super().__init__()
        self.model = model
        self.heat = heat

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return self.model(pixels, self.heat)


def _convert(model: Ensemble, pixels: np.ndarray, trace: bool, heat: bool) -> onnx.ModelProto:
    module = _PixelsOnly(model, heat).eval()
    example = (torch.from_numpy(pixels),)
    outputs = [*OUTPUTS, HEAT] if heat else OUTPUTS
    names: dict[str, Any] = {"input_names": [INPUT], "output_names": outputs}
    if trace:
        file: Any = io.BytesIO()
        axes = {name: {0: "photos"} for name in (INPUT, *outputs)}
        torch.onnx.export(module, example, file, dynamo=False, dynamic_axes=axes, **names)
        return onnx.load_from_string(file.getvalue())
    shapes = ({0: torch.export.Dim("photos")},)
    program: Any = torch.onnx.export(module, example, dynamic_shapes=shapes, verbose=False, **names)
    proto = program.model_proto
    for node in proto.graph.node:
        del node.metadata_props[:]  # stack traces, with paths from this computer
    return proto
