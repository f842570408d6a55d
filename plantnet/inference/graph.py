"""An ensemble as an ONNX graph that has been checked against PyTorch."""

import io
from typing import Any

import numpy as np
import onnx
import torch

from plantnet.data.decode import read_pixels
from plantnet.data.demo import LESIONS, draw_leaf
from plantnet.errors import InputError
from plantnet.inference.ensemble import Ensemble
from plantnet.inference.runtime import INPUT, OUTPUTS, Runtime

TOLERANCE = 1e-3


def checked_graph(model: Ensemble, trace: bool = False) -> tuple[onnx.ModelProto, float]:
    """The graph, and how far its probabilities are from PyTorch's.

    `trace` takes a sixth of the time, but uses an exporter that PyTorch no longer develops.
    """
    probe = np.stack([read_pixels(draw_leaf(label, 0), model.size) for label in LESIONS])
    example = (torch.from_numpy(probe[:2]),)
    names: dict[str, Any] = {"input_names": [INPUT], "output_names": OUTPUTS}
    if trace:
        file: Any = io.BytesIO()
        axes = {name: {0: "photos"} for name in (INPUT, *OUTPUTS)}
        torch.onnx.export(model, example, file, dynamo=False, dynamic_axes=axes, **names)
        proto = onnx.load_from_string(file.getvalue())
    else:
        shapes = ({0: torch.export.Dim("photos")},)
        program: Any = torch.onnx.export(
            model, example, dynamic_shapes=shapes, verbose=False, **names
        )
        proto = program.model_proto
    for node in proto.graph.node:
        del node.metadata_props[:]  # stack traces, with paths from this computer

    runtime = Runtime(proto.SerializeToString())
    got = np.concatenate([runtime.run(part)[0] for part in (probe[:1], probe[1:])])
    difference = float(np.abs(got - model.run(probe)[0]).max())
    if not difference <= TOLERANCE:
        raise InputError(
            f"The ONNX model differs from PyTorch by {difference:.2g}, so it was not written; "
            "update torch, onnxscript and onnxruntime."
        )
    return proto, difference
