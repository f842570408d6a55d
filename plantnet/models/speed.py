"""Faster forms of a classifier that give the same result within rounding."""

import copy
from collections import OrderedDict
from itertools import pairwise
from typing import cast

import torch
from torch import fx, nn

from plantnet.errors import InputError
from plantnet.models.classifier import Classifier, trainability


def best_accelerator() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def usable_device(name: str | None) -> torch.device:
    """The device of that name, or else the best one."""
    try:
        return torch.empty(0, device=name or best_accelerator()).device
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f"There is no device {name} here; use {best_accelerator()}.") from None


@torch.no_grad()
def folded(network: Classifier) -> Classifier:
    """A copy for inference, with each batch norm folded into the convolution before it."""
    fast = copy.deepcopy(network).eval()
    shape = (1, network.size, network.size, 3)
    probe = torch.randint(256, shape, generator=torch.Generator().manual_seed(0))
    probe = probe.to(network.head.weight.device)
    expected = fast.embed(probe)
    for parent in list(fast.modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            if (
                isinstance(conv, nn.Conv2d)
                and isinstance(norm, nn.BatchNorm2d)
                and conv.out_channels == norm.num_features
                and trainability(conv) == trainability(norm)
            ):
                fused = nn.utils.fuse_conv_bn_eval(conv, norm)
                setattr(parent, conv_name, fused.requires_grad_(conv.weight.requires_grad))
                setattr(parent, norm_name, getattr(norm, "act", nn.Identity()))
    # Neighbours in a module's definition need not be neighbours in its forward pass.
    same = (expected - fast.embed(probe)).norm() <= 0.005 * expected.norm()
    return fast if same else copy.deepcopy(network).eval()


def split_frozen(network: Classifier) -> tuple[nn.Module | None, nn.Module]:
    """`embed` as a frozen trunk, if it has one, and the rest. Both share the network's layers."""
    whole = nn.Sequential(OrderedDict(normalize=network.normalize, body=network.body))
    if False not in trainability(whole):
        return None, whole
    try:
        return _cut(whole)
    except (fx.proxy.TraceError, TypeError):  # a few timm models branch on their input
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
