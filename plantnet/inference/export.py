"""One ONNX file that needs nothing else, checked against PyTorch before it is kept."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from plantnet.files import write_bytes
from plantnet.inference.graph import checked_graph
from plantnet.inference.runtime import Runtime
from plantnet.models.ensemble import Ensemble
from plantnet.photos.pixels import pixel_store
from plantnet.photos.store import Rows
from plantnet.runs.description import read_description
from plantnet.runs.folder import RunFolder
from plantnet.runs.photos import data_of, stored_split
from plantnet.runs.saved_model import load_model

# Depthwise and first layers lose most from rounding, and hold next to none of the bytes.
FEWEST_INPUTS_TO_ROUND = 64


def export(
    runs: list[RunFolder], out: Path, int8: bool = False, photos: Path | None = None
) -> dict[str, float]:
    """Writes the file, and returns what the checks measured."""
    model = Ensemble(map(load_model, runs))
    # Read first, so that missing photos are found before the slow part.
    validation = _validation_photos(model, runs[0], photos) if int8 else None
    proto, difference = checked_graph(model)
    checks = {"largest_difference": difference}
    if validation:
        exact = Runtime(proto.SerializeToString())
        _round_weights(proto.graph)
        checks |= _rounding_loss(exact, Runtime(proto.SerializeToString()), *validation)

    description = asdict(read_description(runs[0]))
    metadata = {key: description[key] for key in ("classes", "preprocessing", "synthetic")}
    metadata |= {"calibration": [member.settings for member in model.members], "checks": checks}
    helper.set_model_props(proto, {key: json.dumps(value) for key, value in metadata.items()})
    write_bytes(out, proto.SerializeToString())
    return checks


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


def _validation_photos(
    model: Ensemble, run: RunFolder, root: Path | None
) -> tuple[Rows, np.ndarray]:
    photos = stored_split(run, "val", data_of(run, root), model.size)
    targets = np.array([model.classes.index(label) for label in photos["label"]])
    return pixel_store(model.size).rows(photos["sha256"]), targets


def _rounding_loss(
    exact: Runtime, rounded: Runtime, rows: Rows, targets: np.ndarray
) -> dict[str, float]:
    before, after = (
        np.concatenate([runtime.run(batch)[0] for batch in rows.batches(32)]).argmax(1)
        for runtime in (exact, rounded)
    )
    return {
        "validation_photos": len(targets),
        "float_accuracy": float((before == targets).mean()),
        "int8_accuracy": float((after == targets).mean()),
        "changed_labels": int((before != after).sum()),
    }
