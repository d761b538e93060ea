"""The optimizer, its learning rate over time, and the clipping of the gradient."""

import math

import torch

from vdqn_lightning.accel.adam import ClippedAdam
from vdqn_lightning.config.key import ClassSpec
from vdqn_lightning.config.schema import Config, OptimConfig
from vdqn_lightning.core.errors import InputError, require_finite_gradient
from vdqn_lightning.core.schedules import Linear
from vdqn_lightning.nets.network import Network
from vdqn_lightning.system.plugins import import_callable
from vdqn_lightning.system.ranks import Ranks


def make_optimizer(network: Network, config: OptimConfig) -> torch.optim.Optimizer:
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    if isinstance(config.optimizer, dict):
        return _named_optimizer(config.optimizer, weights, config.lr)
    # The one-pass kernel leaves bf16 gradients, which DDP cannot average.
    alone = network.device.type == "cpu" and Ranks.current().size == 1
    return ClippedAdam(weights, config, network.large_bf16_weights() if alone else [])


def _named_optimizer(
    spec: ClassSpec, weights: list[torch.nn.Parameter], lr: float
) -> torch.optim.Optimizer:
    name = spec["class_path"]
    optimizer = import_callable("optim.optimizer", name)(weights, lr=lr, **spec["init_args"])
    if not isinstance(optimizer, torch.optim.Optimizer):
        raise InputError(f"optim.optimizer: {name} does not make a torch.optim.Optimizer.")
    # Fused kernels and writes through `.data` leave no mark, and the bf16 copies must know.
    optimizer.register_step_post_hook(lambda *_: torch.autograd.graph.increment_version(weights))
    return optimizer


class LearningRateDecay:
    """Scales each group's first learning rate, in a line from 1 to `optim.lr_end / optim.lr`.

    With `graph_device`, the rates are tensors there, since a CUDA graph would record a number.
    """

    def __init__(
        self, optimizer: torch.optim.Optimizer, config: Config, graph_device: torch.device | None
    ) -> None:
        optim, self._optimizer = config.optim, optimizer
        assert optim.lr_end is not None
        steps = optim.lr_decay_steps or config.train.total_steps
        self._factor = Linear(1.0, optim.lr_end / optim.lr, steps)
        for group in optimizer.param_groups:
            rate = float(group["lr"])
            group.setdefault("initial_lr", rate)
            group["lr"] = rate if graph_device is None else torch.tensor(rate, device=graph_device)

    def move_to(self, agent_steps: int) -> None:
        for group in self._optimizer.param_groups:
            rate = group.setdefault("initial_lr", group["lr"]) * self._factor(agent_steps)
            if isinstance(group["lr"], float):
                group["lr"] = rate
            else:
                group["lr"].fill_(rate)


def clip_gradients(optimizer: torch.optim.Optimizer, config: OptimConfig) -> None:
    """Call it just before a step. It raises on a NaN, before that can reach the weights."""
    if not isinstance(optimizer, ClippedAdam):  # which does this within its step
        weights = [weight for group in optimizer.param_groups for weight in group["params"]]
        norm = torch.nn.utils.clip_grad_norm_(weights, config.max_grad_norm or math.inf)
        require_finite_gradient(float(norm))
