"""The optimizer, and the check and the clipping of the gradient's norm."""

import math

import torch

from vdqn_lightning.accel.adam import ClippedAdam
from vdqn_lightning.config.schema import OptimConfig
from vdqn_lightning.core.errors import require_finite_gradient
from vdqn_lightning.nets.network import Network
from vdqn_lightning.system.ranks import Ranks


def make_optimizer(network: Network, config: OptimConfig) -> torch.optim.Optimizer:
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    # The one-pass kernel leaves bf16 gradients, which DDP cannot average.
    alone = network.device.type == "cpu" and Ranks.current().size == 1
    return ClippedAdam(weights, config, network.large_bf16_weights() if alone else [])


def clip_gradients(optimizer: torch.optim.Optimizer, config: OptimConfig) -> None:
    """Call it just before a step. It raises on a NaN, before that can reach the weights."""
    if not isinstance(optimizer, ClippedAdam):  # which does this within its step
        weights = [weight for group in optimizer.param_groups for weight in group["params"]]
        norm = torch.nn.utils.clip_grad_norm_(weights, config.max_grad_norm or math.inf)
        require_finite_gradient(float(norm))
