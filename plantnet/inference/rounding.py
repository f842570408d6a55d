"""Stores a graph's weights in 8 bits, which quarters its size. Arithmetic stays in float."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

# Depthwise and first layers lose most from rounding, and hold next to none of the bytes.
FEWEST_INPUTS_TO_ROUND = 64
# Weights that share a scale. With one scale for a whole channel, DINOv2 loses half as much again.
BLOCK = 32


def round_weights(graph: onnx.GraphProto) -> None:
    users = [node for node in graph.node if node.op_type in ("Conv", "Gemm", "MatMul")]
    weights = {node.input[1] for node in users}
    for tensor in [tensor for tensor in graph.initializer if tensor.name in weights]:
        values = numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values[0].size >= FEWEST_INPUTS_TO_ROUND:
            _round(graph, tensor, values)


def _round(graph: onnx.GraphProto, tensor: onnx.TensorProto, values: np.ndarray) -> None:
    name, row = tensor.name, values[0].size
    blocks = values.reshape(-1, BLOCK if row % BLOCK == 0 else row)
    largest = np.abs(blocks).max(1, keepdims=True)
    scale = (largest / 127).clip(1e-12).astype(np.float32)
    rounded = np.rint(blocks / scale).astype(np.int8)
    tensor.CopyFrom(numpy_helper.from_array(rounded, f"{name}.int8"))
    graph.initializer.append(numpy_helper.from_array(scale, f"{name}.scale"))
    shape = np.array(values.shape, np.int64)
    graph.initializer.append(numpy_helper.from_array(shape, f"{name}.shape"))
    # Runtimes fold these on loading, which they do not do for DequantizeLinear.
    restoring = [
        helper.make_node("Cast", [f"{name}.int8"], [f"{name}.float"], to=onnx.TensorProto.FLOAT),
        helper.make_node("Mul", [f"{name}.float", f"{name}.scale"], [f"{name}.blocks"]),
        helper.make_node("Reshape", [f"{name}.blocks", f"{name}.shape"], [name]),
    ]
    for position, node in enumerate(restoring):
        graph.node.insert(position, node)
