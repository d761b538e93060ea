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

from vdqn_lightning.core.errors import describe
from vdqn_lightning.system.messages import say

aten = torch.ops.aten


class Traced:
    """`function`, for tensors of the shapes that its first call has. Call it in inference mode.

    It returns a tuple of tensors. It may read other tensors, such as weights, which must then be
    changed only in place. It must have no effects, draw no random numbers, and neither read a
    tensor's values nor branch on them.

    The first call records the trace, and the second compares it with `function` on new inputs. If
    either fails, `function` itself is called from then on.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._trace: Callable[..., Any] | None = None
        self.is_verified = self._has_failed = False

    def __call__(self, *tensors: Tensor) -> Any:
        if self.is_verified:
            return self._replay(*tensors)
        with torch.inference_mode(False):
            tensors = tuple(tensor.clone() for tensor in tensors)
            result = self._function(*tensors)
            try:
                if self._trace is not None:
                    with torch.inference_mode():
                        replayed = self._replay(*tensors)
                    torch.testing.assert_close(replayed, result, rtol=0, atol=0, equal_nan=True)
                    self.is_verified = True
                elif not self._has_failed:
                    self._trace = _record(self._function, tensors)
            except Exception as error:  # TorchScript is deprecated, and may break in any way.
                self._trace, self._has_failed = None, True
                say(f"This run is slower than usual, since it has no trace ({describe(error)}).")
        return result

    def _replay(self, *tensors: Tensor) -> Any:
        assert self._trace is not None
        with torch.jit.optimized_execution(False):  # which could fuse kernels, and round otherwise
            return self._trace(*tensors)


def _record(function: Callable[..., Any], examples: tuple[Tensor, ...]) -> Callable[..., Any]:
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
