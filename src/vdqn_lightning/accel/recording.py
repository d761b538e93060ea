"""A function of tensors, recorded once as the list of kernels that it runs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor
from torch.fx import GraphModule
from torch.fx.experimental.proxy_tensor import make_fx

from vdqn_lightning.system import global_rng

Function = Callable[..., Tensor]


class Recording(NamedTuple):
    """Its kernels find all other tensors, such as weights, where those were when it was made."""

    module: GraphModule
    examples: list[Tensor]  # with the shapes, types and strides of its arguments


def record(function: Function, arguments: Sequence[Tensor]) -> Recording:
    """It sees backward passes too. It calls `function` on zeros, so that the real `arguments`
    are left to show, in `require_equal`, whatever it has wrongly taken for a constant.
    """
    examples = [torch.zeros_like(argument) for argument in arguments]
    module = make_fx(lambda *tensors: function(*tensors))(*examples)
    for node in module.graph.nodes:
        if torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()):
            raise ValueError("it draws random numbers")
    module.graph.eliminate_dead_code()
    module.recompile()
    return Recording(module, examples)


def require_equal(
    replay: Function, function: Function, arguments: Sequence[Tensor], state: Sequence[Tensor]
) -> None:
    """`state` holds the tensors that both change, which are left as they were."""

    def outcome(run: Function) -> Tensor:
        with restored(state):
            result = run(*arguments)
            return torch.cat([tensor.detach().flatten() for tensor in (result, *state)])

    expected, found = outcome(function), outcome(torch.no_grad()(replay))
    if not torch.isclose(found, expected, rtol=0, atol=0, equal_nan=True).all():
        raise ValueError("its recording gives other results")


@contextmanager
def restored(state: Sequence[Tensor]) -> Iterator[None]:
    """Put these tensors' values back afterwards, and the states of the process's generators."""
    saved = [tensor.detach().clone() for tensor in state]
    try:
        with global_rng.isolated():
            yield
    finally:
        for tensor, values in zip(state, saved, strict=True):
            tensor.detach().copy_(values)
