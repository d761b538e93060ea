"""Small computations on the CPU, recorded once and repeated without Python or autograd.

A small network's update spends most of its time between the kernels. A trace runs the same
kernels in the same order, so its results are the same, bit for bit.
"""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule
from torch.fx.experimental.proxy_tensor import make_fx

aten = torch.ops.aten


class Traced:
    """`function`, for tensors of the shapes that its first call has. Call it in inference mode.

    It may read other tensors, such as weights, which must then be changed only in place. It must
    have no effects, draw no random numbers, and neither read a tensor's values nor branch on them.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._trace: Callable[..., Any] | None = None

    def __call__(self, *tensors: Tensor) -> Any:
        if self._trace is None:
            with torch.inference_mode(False):
                self._trace = _record(self._function, [tensor.clone() for tensor in tensors])
        with torch.jit.optimized_execution(False):  # which could fuse kernels, and round otherwise
            return self._trace(*tensors)


def _record(function: Callable[..., Any], examples: list[Tensor]) -> Callable[..., Any]:
    module = make_fx(lambda *tensors: function(*tensors))(*examples)  # sees backward passes too
    for node in module.graph.nodes:
        _simplify(node, module)
    module.graph.eliminate_dead_code()
    for node in module.graph.nodes:  # TorchScript chooses an operator's overload by itself
        node.target = getattr(node.target, "overloadpacket", node.target)
    # TorchScript's interpreter repeats the kernels three times as fast as Python can.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*torch.jit.script.* is (deprecated|not supported)")
        warnings.filterwarnings("ignore", "The TorchScript type system")  # of GraphModule's own
        script: Callable[..., Any] = torch.jit.script(GraphModule(module, module.graph)).forward
    return script


def _simplify(node: Any, module: GraphModule) -> None:
    """Drop the work that changes no value."""
    source = node.args[0] if node.args else None
    is_view = getattr(node.target, "is_view", False) and torch.is_tensor(node.meta["val"])
    if node.target is aten.detach.default:
        node.replace_all_uses_with(source)
    elif is_view and source and source.op == "get_attr":  # such as a weight's transpose
        view = node.target(getattr(module, source.target).detach(), *node.args[1:], **node.kwargs)
        node.op, node.target, node.args, node.kwargs = "get_attr", f"view_{node.name}", (), {}
        module.register_buffer(node.target, view)
    elif node.target in (aten.mean.dim, aten.sum.dim_IntList) and _keeps_its_size(node):
        node.target, node.args = aten.reshape.default, (source, list(node.meta["val"].shape))


def _keeps_its_size(node: Any) -> bool:
    """True of a reduction over axes of length 1, such as those of heads and quantiles."""
    return bool(node.meta["val"].numel() == node.args[0].meta["val"].numel())
