"""Cuts a classifier into its frozen trunk and the layers that train."""

from collections import OrderedDict
from typing import cast

from torch import fx, nn

from plantnet.models.classifier import Classifier, trainability


def split_frozen(network: Classifier) -> tuple[nn.Module | None, nn.Module]:
    """`embed` as a frozen trunk, if it has one, and the rest. Both share the network's layers."""
    whole = nn.Sequential(OrderedDict(normalize=network.normalize, body=network.body))
    if False not in trainability(whole):
        return None, whole
    try:
        return _cut(whole)
    except fx.proxy.TraceError, TypeError:  # a few timm models branch on their input
        return None, whole


def last_layer(trunk: nn.Module) -> str:
    """The name, within the network, of the layer whose output the trunk returns."""
    return str(list(cast(fx.GraphModule, trunk).graph.nodes)[-2].target)


class _StageTracer(fx.Tracer):
    """Looks inside a module only if part of it is frozen and part is not."""

    def is_leaf_module(self, module: nn.Module, name: str) -> bool:
        return len(trainability(module)) < 2


def _cut(whole: nn.Module) -> tuple[nn.Module, nn.Module]:
    """Cuts at the last point before any training where a single tensor is passed on."""
    graph = _StageTracer().trace(whole)
    nodes = list(graph.nodes)
    cut = 0
    for position, node in enumerate(nodes[:-1]):
        if _trains(whole, node):
            break
        later = set(nodes[position + 1 :])
        passed_by = any(later.intersection(earlier.users) for earlier in nodes[:position])
        if node.op == "call_module" and not passed_by:
            cut = position
    return _part(whole, nodes[: cut + 1]), _part(whole, nodes[cut:-1])


def _part(root: nn.Module, nodes: list[fx.Node]) -> nn.Module:
    """A module that takes the value of the first node and returns that of the last."""
    graph = fx.Graph()
    copies = {nodes[0]: graph.placeholder("x")}
    for node in nodes[1:]:
        copies[node] = graph.node_copy(node, copies.__getitem__)
    graph.output(copies[nodes[-1]])
    return fx.GraphModule(root, graph)


def _trains(root: nn.Module, node: fx.Node) -> bool:
    if node.op == "get_attr":
        owner, _, name = str(node.target).rpartition(".")
        return bool(getattr(root.get_submodule(owner), name).requires_grad)
    return node.op == "call_module" and True in trainability(root.get_submodule(str(node.target)))
