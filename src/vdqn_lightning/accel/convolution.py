"""A convolution whose backward pass keeps its speed on a machine that others use too.

oneDNN's threads spin at a barrier while they add up a weight's gradient. When the system has
paused one of them, the others spin until it is back, and an update takes many times as long.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from vdqn_lightning.accel.openmp import in_parallel
from vdqn_lightning.nets.layers import Conv


def split_convolutions(network: nn.Module) -> None:
    """Only for a network that is never traced: a trace would miss the other threads' work."""
    for layer in network.modules():
        if isinstance(layer, Conv):
            layer.convolve = conv2d


def conv2d(x: Tensor, weight: Tensor, bias: Tensor, stride: tuple[int, int]) -> Tensor:
    learns = weight.requires_grad and torch.is_grad_enabled()
    if learns and x.is_cpu and torch.get_num_threads() > 1:
        return _SplitBatch.apply(x, weight, bias, stride)
    return functional.conv2d(x, weight, bias, stride)


class _SplitBatch(torch.autograd.Function):
    """Each thread takes the weights' gradient for its own part of the batch, and waits for none."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, stride: Any) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.stride = stride
        return functional.conv2d(x, weight, bias, stride)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = (tensor.detach() for tensor in ctx.saved_tensors)
        settings = ([len(weight)], ctx.stride, [0, 0], [1, 1], False, [0, 0], 1)

        def gradients(of_output: Tensor, inputs: Tensor, of_weights: bool = True) -> Any:
            wanted = [not of_weights, of_weights, of_weights]
            return torch.ops.aten.convolution_backward(of_output, inputs, weight, *settings, wanted)

        threads = torch.get_num_threads()
        parts = list(zip(gradient.chunk(threads), x.chunk(threads), strict=True))
        _, of_weight, of_bias = zip(*in_parallel(gradients, parts), strict=True)
        of_x = gradients(gradient, x, of_weights=False)[0] if ctx.needs_input_grad[0] else None
        return of_x, sum(of_weight[1:], of_weight[0]), sum(of_bias[1:], of_bias[0]), None
