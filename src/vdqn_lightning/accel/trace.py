"""Small computations on the CPU, recorded once and repeated without Python or autograd.

A small network's update spends most of its time between the kernels. A trace runs the same
kernels in the same order, so its results are the same, bit for bit.
"""

import operator
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule, Interpreter, Node
from torch.fx.experimental.proxy_tensor import make_fx

from vdqn_lightning.core.errors import describe
from vdqn_lightning.system.messages import say
from vdqn_lightning.system.torch_private import schema

aten = torch.ops.aten
_SMALL = 1024  # values. A larger result is better off in freed memory that is still in the cache.
_ARITHMETIC = (aten.add, aten.sub, aten.mul, aten.div)
_OF_SHAPE_ALONE = (aten.zeros_like, aten.ones_like, aten.empty_like, aten.new_zeros)


class Traced:
    """`function`, for tensors of the shapes that its first call has. Call it in inference mode.

    It returns a tuple of tensors. It may read other tensors, such as weights, which must then be
    changed only in place. It must have no effects, draw no random numbers, and neither read a
    tensor's values nor branch on them. Each call may overwrite the results of the one before.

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
        if node.target in (aten.mean.dim, aten.sum.dim_IntList) and _keeps_its_size(node):
            node.target, node.args = aten.view.default, (node.args[0], node.meta["val"].shape)
    module.graph.eliminate_dead_code()
    with torch.no_grad():
        _preallocate(module, examples)
    for node in module.graph.nodes:  # TorchScript chooses an operator's overload by itself
        node.target = getattr(node.target, "overloadpacket", node.target)
    # TorchScript's interpreter repeats the kernels half again as fast as Python can.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*torch.jit.script.* is (deprecated|not supported)")
        warnings.filterwarnings("ignore", "The TorchScript type system")  # of GraphModule's own
        script: Callable[..., Any] = torch.jit.script(GraphModule(module, module.graph)).forward
    return script


def _keeps_its_size(node: Any) -> bool:
    """True of a reduction over axes of length 1, such as those of heads and quantiles."""
    return bool(node.meta["val"].numel() == node.args[0].meta["val"].numel())


def _preallocate(module: GraphModule, examples: tuple[Tensor, ...]) -> None:
    """Give each small result a tensor of its own. Its views, and constants, are then made once."""
    interpreter = Interpreter(module, garbage_collect_values=False)
    interpreter.run(*examples)
    graph, values, constants = module.graph, interpreter.env, set[Node]()

    def stored(value: Tensor, before: Node) -> Node:
        module.register_buffer(name := f"stored{len(graph.nodes)}_{before.name}", value.detach())
        with graph.inserting_before(before):
            return graph.get_attr(name)

    for node in [node for node in graph.nodes if node.op == "call_function"]:
        kernel: Any = node.target
        if kernel is operator.getitem or not torch.is_tensor(value := values[node]):
            continue
        source: Any = node.args[0]
        packet = kernel.overloadpacket
        is_constant = packet in _OF_SHAPE_ALONE or constants.issuperset(node.all_input_nodes)
        if is_constant or (kernel.is_view and source.op == "get_attr"):
            node.replace_all_uses_with(result := stored(value, node))
            graph.erase_node(node)
            constants.update([result] if is_constant else [])
        elif schema(kernel).is_mutable:
            node.replace_all_uses_with(source)
            constants.discard(source)
        elif value.numel() <= _SMALL and (name := _output_argument(kernel)):
            if packet in _ARITHMETIC and isinstance(number := node.args[1], int | float):
                node.update_arg(1, stored(value.new_tensor(number), node))  # else made at each call
            node.replace_all_uses_with(result := stored(value, node))
            node.update_kwarg(name, result)
    graph.eliminate_dead_code(lambda node: node.op != "get_attr")


def _output_argument(kernel: Any) -> str | None:
    """Its name, if the kernel itself can write there. A generated overload would add a copy."""
    packet, inputs = kernel.overloadpacket, list(map(str, schema(kernel).arguments))
    for overload in (getattr(packet, name) for name in packet.overloads()):
        *others, last = schema(overload).arguments
        same_inputs = list(map(str, others)) == inputs
        if last.is_out and same_inputs and torch.Tag.generated not in overload.tags:
            return str(last.name)
    return None
