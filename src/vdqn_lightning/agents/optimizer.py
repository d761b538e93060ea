"""The optimizer, and the clipping of the gradient."""

import math

import torch

from vdqn_lightning.agents.adam import ClippedAdam
from vdqn_lightning.config.key import ClassSpec
from vdqn_lightning.config.schema import OptimConfig
from vdqn_lightning.core.errors import InputError, require_finite_gradient
from vdqn_lightning.nets.network import Network
from vdqn_lightning.system.plugins import import_callable


def make_optimizer(network: Network, config: OptimConfig) -> torch.optim.Optimizer:
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    if isinstance(config.optimizer, dict):
        return _named_optimizer(config.optimizer, weights, config.lr)
    return ClippedAdam(weights, config)


def _named_optimizer(
    spec: ClassSpec, weights: list[torch.nn.Parameter], lr: float
) -> torch.optim.Optimizer:
    name = spec["class_path"]
    optimizer = import_callable("optim.optimizer", spec)(weights, lr=lr)
    if not isinstance(optimizer, torch.optim.Optimizer):
        raise InputError(f"optim.optimizer: {name} does not make a torch.optim.Optimizer.")
    # Fused kernels and writes through `.data` leave no mark, and the bf16 copies must know.
    optimizer.register_step_post_hook(lambda *_: torch.autograd.graph.increment_version(weights))
    return optimizer


def clip_gradients(optimizer: torch.optim.Optimizer, config: OptimConfig) -> None:
    """Call it just before a step. It raises on a NaN, before that can reach the weights."""
    if not isinstance(optimizer, ClippedAdam):  # which does this within its step
        weights = [weight for group in optimizer.param_groups for weight in group["params"]]
        norm = torch.nn.utils.clip_grad_norm_(weights, config.max_grad_norm or math.inf)
        require_finite_gradient(float(norm))
