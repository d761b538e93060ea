"""Large float32 matrix products by oneDNN, on the CPUs where it beats torch's choice.

Torch multiplies by Intel's MKL, which runs at half of oneDNN's speed on AMD's CPUs with AVX-512.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from vdqn_lightning.system.torch_private import onednn_linear

_MIN_MULTIPLICATIONS = 2_000_000  # Below this, a call of oneDNN costs more than it saves.
_cpu = torch.cpu.get_capabilities()
ONEDNN_IS_FASTER = (
    "AMD" in _cpu.get("cpu_name", "")
    and _cpu.get("avx512_f")
    and torch.backends.mkldnn.is_available()
)


def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """As torch's, for `x` [batch, inputs]."""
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
