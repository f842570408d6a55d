"""One ONNX file that needs nothing else, checked against PyTorch before it is kept."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper

from plantnet.data.decode import read_pixels
from plantnet.data.demo import LESIONS, draw_leaf
from plantnet.data.pixels import pixel_store
from plantnet.errors import InputError
from plantnet.files import atomic
from plantnet.inference.ensemble import Ensemble
from plantnet.runs.photos import data_of, stored_split
from plantnet.runs.saved_model import preprocessing

OUTPUTS = ["probabilities", "novelty", "uncertain"]
TOLERANCE = 1e-3
# Depthwise and first layers lose most from rounding, and hold next to none of the bytes.
FEWEST_INPUTS_TO_ROUND = 64


def export(
    model: Ensemble, out: Path, int8: bool = False, photos: Path | None = None
) -> dict[str, float]:
    """Writes the file, and returns what the checks measured."""
    # Read first, so that missing photos are found before the slow part.
    validation = _validation_photos(model, photos) if int8 else None
    probe = np.stack([read_pixels(draw_leaf(label, 0), model.size) for label in LESIONS])
    program: Any = torch.onnx.export(
        model,
        (torch.from_numpy(probe[:2]),),
        input_names=["pixels"],
        output_names=OUTPUTS,
        dynamic_shapes=({0: torch.export.Dim("photos")},),
        verbose=False,
    )
    proto = program.model_proto
    for node in proto.graph.node:
        del node.metadata_props[:]  # stack traces, with paths from this computer

    session = _session(proto)
    with torch.no_grad():
        expected = model(torch.from_numpy(probe))[0].numpy()
    got = np.concatenate([_run(session, probe[:1]), _run(session, probe[1:])])
    checks = {"largest_difference": float(np.abs(got - expected).max())}
    if not checks["largest_difference"] <= TOLERANCE:
        raise InputError(
            f"The exported model differs from PyTorch by {checks['largest_difference']:.2g}, so "
            f"{out} was not written; update torch, onnxscript and onnxruntime."
        )
    if validation:
        _round_weights(proto.graph)
        checks |= _rounding_loss(session, _session(proto), *validation)

    metadata = {
        "classes": model.classes,
        "preprocessing": preprocessing(model.members[0].network),
        "calibration": [member.settings for member in model.members],
        "synthetic": model.synthetic,
        "checks": checks,
    }
    helper.set_model_props(proto, {key: json.dumps(value) for key, value in metadata.items()})
    with atomic(out) as scratch:
        scratch.write_bytes(proto.SerializeToString())
    return checks


def _session(proto: onnx.ModelProto) -> Any:
    return onnxruntime.InferenceSession(
        proto.SerializeToString(), providers=["CPUExecutionProvider"]
    )


def _run(session: Any, pixels: np.ndarray) -> np.ndarray:
    return session.run(OUTPUTS[:1], {"pixels": pixels})[0]


def _round_weights(graph: onnx.GraphProto) -> None:
    """Stores weights as int8 with a scale for each output channel. Arithmetic stays in float."""
    weights = {node.input[1] for node in graph.node if node.op_type in ("Conv", "Gemm", "MatMul")}
    for tensor in [tensor for tensor in graph.initializer if tensor.name in weights]:
        name, values = tensor.name, numpy_helper.to_array(tensor)
        if values.dtype != np.float32 or values[0].size < FEWEST_INPUTS_TO_ROUND:
            continue
        largest = np.abs(values).max(tuple(range(1, values.ndim)), keepdims=True)
        scale = (largest / 127).clip(1e-12).astype(np.float32)
        rounded = np.rint(values / scale).astype(np.int8)
        tensor.CopyFrom(numpy_helper.from_array(rounded, f"{name}.int8"))
        graph.initializer.append(numpy_helper.from_array(scale, f"{name}.scale"))
        # Runtimes fold these two on loading, which they do not do for DequantizeLinear.
        graph.node.insert(0, helper.make_node("Mul", [f"{name}.float", f"{name}.scale"], [name]))
        cast = helper.make_node("Cast", [tensor.name], [f"{name}.float"], to=onnx.TensorProto.FLOAT)
        graph.node.insert(0, cast)


def _validation_photos(model: Ensemble, root: Path | None) -> tuple[Any, np.ndarray]:
    run = model.runs[0]
    photos = stored_split(run, "val", data_of(run, root), model.size)
    targets = np.array([model.classes.index(label) for label in photos["label"]])
    return pixel_store(model.size).rows(photos["sha256"]), targets


def _rounding_loss(exact: Any, rounded: Any, rows: Any, targets: np.ndarray) -> dict[str, float]:
    before, after = (
        np.concatenate([_run(session, batch) for batch in rows.batches(32)]).argmax(1)
        for session in (exact, rounded)
    )
    return {
        "validation_photos": len(targets),
        "float_accuracy": float((before == targets).mean()),
        "int8_accuracy": float((after == targets).mean()),
        "changed_labels": int((before != after).sum()),
    }
