"""ONNX Runtime computes every output, wanted or not, so the heat maps go behind a switch."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from plantnet.inference.runtime import EXPLAIN, HEAT, OUTPUTS


def make_heat_optional(graph: onnx.GraphProto) -> None:
    """Adds the input `explain`. If that is false, `heat` is empty."""
    needed = set(OUTPUTS)
    always: list[onnx.NodeProto] = []
    for_heat: list[onnx.NodeProto] = []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            needed.update(node.input)
            always.insert(0, node)
        else:
            for_heat.insert(0, node)
    for node in for_heat:
        node.output[:] = ["maps" if name == HEAT else name for name in node.output]
    nothing = numpy_helper.from_array(np.zeros((0, 0, 0, 0), np.float32))
    skip = helper.make_node("Constant", [], ["no_maps"], value=nothing)
    branches = {"then_branch": _branch(for_heat, "maps"), "else_branch": _branch([skip], "no_maps")}
    switch = helper.make_node("If", [EXPLAIN], [HEAT], **branches)

    del graph.node[:]
    graph.node.extend([*always, switch])
    graph.input.append(helper.make_tensor_value_info(EXPLAIN, onnx.TensorProto.BOOL, []))
    graph.output[-1].CopyFrom(_of_any_shape(HEAT))


def _branch(nodes: list[onnx.NodeProto], output: str) -> onnx.GraphProto:
    return helper.make_graph(nodes, output, [], [_of_any_shape(output)])


def _of_any_shape(name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None] * 4)
