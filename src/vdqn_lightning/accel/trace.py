"""A recording, repeated by TorchScript's interpreter without Python or autograd.

A small network's update spends most of its time between the kernels. A trace runs the same
kernels in the same order, so its results are the same, bit for bit.
"""

import operator
import warnings
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, GraphModule, Interpreter, Node

from vdqn_lightning.accel.recording import Function, Recording
from vdqn_lightning.system.torch_private import schema

aten = torch.ops.aten
_SMALL = 1024  # values. A larger result is better off in freed memory that is still in the cache.
_ARITHMETIC = (aten.add, aten.sub, aten.mul, aten.div)
_OF_SHAPE_ALONE = (aten.zeros_like, aten.ones_like, aten.empty_like, aten.new_zeros)


def traced(recording: Recording) -> Function:
    """Call the result in inference mode. Each call may overwrite the result of the one before.

    This runs the recording once, and uses it up.
    """
    module = recording.module
    for node in module.graph.nodes:
        if node.target in (aten.mean.dim, aten.sum.dim_IntList) and _keeps_its_size(node):
            node.target, node.args = aten.view.default, (node.args[0], node.meta["val"].shape)
        elif node.target is aten.detach.default:  # There is no autograd to detach from.
            node.replace_all_uses_with(node.args[0])
    module.graph.eliminate_dead_code()
    with torch.no_grad():
        _preallocate(module, recording.examples)
    _return_written_lists(module.graph)
    for node in module.graph.nodes:  # TorchScript chooses an operator's overload by itself.
        node.target = getattr(node.target, "overloadpacket", node.target)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*torch.jit.script.* is (deprecated|not supported)")
        warnings.filterwarnings("ignore", "The TorchScript type system")  # of GraphModule's own
        script = torch.jit.script(GraphModule(module, module.graph)).forward

    def replay(*tensors: Tensor) -> Tensor:
        with torch.jit.optimized_execution(False):  # It could fuse kernels, and round otherwise.
            result: Tensor = script(*tensors)[0]
        return result

    return replay


def _return_written_lists(graph: Graph) -> None:
    """TorchScript drops a kernel that writes to a list of tensors, unless that list is used."""
    lists = []
    for node in list(graph.nodes):
        if _writes_in_place(node) and isinstance(node.args[0], list):
            with graph.inserting_before(node):
                lists.append(graph.call_function(list, (node.args[0],)))
            node.update_arg(0, lists[-1])
    output = graph.output_node()
    output.update_arg(0, (output.args[0], *lists))


def _keeps_its_size(node: Any) -> bool:
    """True of a reduction over axes of length 1, such as those of heads and quantiles."""
    return bool(node.meta["val"].numel() == node.args[0].meta["val"].numel())


def _preallocate(module: GraphModule, examples: list[Tensor]) -> None:
    """Give each small result a tensor of its own. Its views, and constants, are then made once."""
    interpreter = Interpreter(module, garbage_collect_values=False)
    interpreter.run(*examples)
    graph, values, constants = module.graph, interpreter.env, set[Node]()

    writes = (node for node in graph.nodes if _writes_in_place(node))
    written = {_memory(values[node.args[0]]) for node in writes if isinstance(node.args[0], Node)}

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
        is_constant &= _memory(value) not in written
        if is_constant or (kernel.is_view and source.op == "get_attr"):
            node.replace_all_uses_with(result := stored(value, node))
            graph.erase_node(node)
            constants.update([result] if is_constant else [])
        elif _writes_in_place(node):
            node.replace_all_uses_with(source)
        elif value.numel() <= _SMALL and (name := _output_argument(kernel)):
            if packet in _ARITHMETIC and isinstance(number := node.args[1], int | float):
                node.update_arg(1, stored(value.new_tensor(number), node))  # else made at each call
            node.replace_all_uses_with(result := stored(value, node))
            node.update_kwarg(name, result)
    graph.eliminate_dead_code(lambda node: node.op != "get_attr")


def _writes_in_place(node: Node) -> bool:
    is_kernel = node.op == "call_function" and node.target is not operator.getitem
    return is_kernel and bool(schema(node.target).is_mutable)


def _memory(tensor: Tensor) -> int:
    """The same for all views of one tensor."""
    return tensor.untyped_storage().data_ptr()


def _output_argument(kernel: Any) -> str | None:
    """Its name, if the kernel itself can write there. A generated overload would add a copy."""
    packet, inputs = kernel.overloadpacket, list(map(str, schema(kernel).arguments))
    for overload in (getattr(packet, name) for name in packet.overloads()):
        *others, last = schema(overload).arguments
        same_inputs = list(map(str, others)) == inputs
        if last.is_out and same_inputs and torch.Tag.generated not in overload.tags:
            return str(last.name)
    return None
