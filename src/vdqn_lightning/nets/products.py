"""Matrix products and convolutions, where torch's own choice of kernel is slow on a CPU."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from vdqn_lightning.system.torch_private import on_one_thread, onednn_linear

_MIN_MULTIPLICATIONS = 2_000_000  # Below this, a call of oneDNN costs more than it saves.
_cpu = torch.cpu.get_capabilities()
ONEDNN_IS_FASTER = (
    "AMD" in _cpu.get("cpu_name", "")
    and _cpu.get("avx512_f")
    and torch.backends.mkldnn.is_available()
)


def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """As torch's, for `x` [batch, inputs].

    Torch multiplies by Intel's MKL, which has half of oneDNN's speed on AMD's CPUs with AVX-512.
    """
    may_use_onednn = ONEDNN_IS_FASTER and x.is_cpu and not torch.compiler.is_exporting()
    if (
        may_use_onednn
        and x.dtype == torch.float32
        and len(x) * weight.numel() >= _MIN_MULTIPLICATIONS
    ):
        return _Linear.apply(x, weight, bias)
    return functional.linear(x, weight, bias)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return onednn_linear(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        x, weight = ctx.saved_tensors
        of_x = onednn_linear(gradient, weight.T) if ctx.needs_input_grad[0] else None
        return of_x, onednn_linear(gradient.T, x.contiguous().T), gradient.sum(0)


def conv2d(x: Tensor, weight: Tensor, bias: Tensor, stride: tuple[int, int]) -> Tensor:
    """As torch's, but in bf16 on a CPU, one thread finds the gradient of the weights.

    Several would spin as they wait for each other inside oneDNN's kernel, which makes two runs on
    the same cores twenty times slower.
    """
    if x.is_cpu and x.dtype == torch.bfloat16 and weight.requires_grad:
        return _Convolution.apply(x, weight, bias, stride)
    return functional.conv2d(x, weight, bias, stride)


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, stride: Any) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.stride = stride
        return functional.conv2d(x, weight, bias, stride)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, Tensor, None]:
        x, weight = ctx.saved_tensors
        of_x = None
        if ctx.needs_input_grad[0]:
            of_x = _gradients(gradient, x, weight, ctx.stride, [True, False, False])[0]
        of_weight, of_bias = torch.ops.vdqn.filter_gradients(gradient, x, weight, ctx.stride)
        return of_x, of_weight, of_bias, None


def _gradients(
    gradient: Tensor, x: Tensor, weight: Tensor, stride: list[int], wanted: list[bool]
) -> tuple[Tensor, Tensor, Tensor]:
    """Those of `x`, of the weights and of the biases, where they are `wanted`."""
    layout = {"stride": stride, "padding": [0], "dilation": [1], "groups": 1}
    layout |= {"transposed": False, "output_padding": [0], "bias_sizes": [len(weight)]}
    return torch.ops.aten.convolution_backward(gradient, x, weight, **layout, output_mask=wanted)


def _filter_gradients(
    gradient: Tensor, x: Tensor, weight: Tensor, stride: list[int]
) -> tuple[Tensor, Tensor]:
    with on_one_thread():
        _, of_weight, of_bias = _gradients(gradient, x, weight, stride, [False, True, True])
    return of_weight.contiguous(memory_format=torch.channels_last), of_bias


# As an operator of its own, it stays on one thread in a compiled update too.
torch.library.define(
    "vdqn::filter_gradients",
    "(Tensor gradient, Tensor x, Tensor weight, int[] stride) -> (Tensor, Tensor)",
)
torch.library.impl("vdqn::filter_gradients", "cpu", _filter_gradients)
torch.library.register_fake("vdqn::filter_gradients", _filter_gradients)
