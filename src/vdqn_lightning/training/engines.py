"""Choosing the engine that runs a run's updates."""

import os
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch

from vdqn_lightning.accel.compiler import has_compiler
from vdqn_lightning.accel.cuda import Cuda
from vdqn_lightning.accel.eager_engine import EagerEngine
from vdqn_lightning.accel.graph_engine import GraphEngine
from vdqn_lightning.accel.recorded_engine import RecordedEngine, users_variables
from vdqn_lightning.agents.adam import ClippedAdam
from vdqn_lightning.agents.learner import Learner
from vdqn_lightning.config.key import code_name
from vdqn_lightning.core.clock import SUITE_UPDATES
from vdqn_lightning.rollout.dataset import ExperienceDataset
from vdqn_lightning.system.messages import say, warn
from vdqn_lightning.system.torch_private import has_hooks

# From so many updates on, each saves more time than it takes to make.
MIN_TRACED_UPDATES, MIN_COMPILED_UPDATES = 1_000, 100_000
CONVOLUTIONAL_COST = 10  # An update with large convolutions counts as so many of those.

BATCH_HOOKS = ("on_train_batch_start", "on_train_batch_end")
GRADIENT_HOOKS = (  # Only the eager engine calls these.
    *("on_before_zero_grad", "on_before_backward", "on_after_backward"),
    "on_before_optimizer_step",
)
_VARYING = ("params", "lr", "initial_lr")  # of the settings of an optimizer's group
_NOT_USERS = ("vdqn_lightning.", "lightning.pytorch.callbacks.callback", "lightning.pytorch.core.")


class Situation(NamedTuple):
    """What the choice depends on, beside the config and the device."""

    under_fit: bool  # A user's own Trainer gets a fast engine only where the config asks for it.
    has_gradient_hooks: bool
    stored_engine: str | None  # that of the checkpoint which the run goes on from


def has_users_hook(parts: Iterable[object], hooks: Iterable[str]) -> bool:
    """Of callbacks, or of the LightningModule."""
    methods = (getattr(part, hook) for part in parts for hook in hooks)
    return any(not getattr(m, "__module__", "").startswith(_NOT_USERS) for m in methods)


def fast_engine(
    learner: Learner,
    optimizer: torch.optim.Optimizer,
    dataset: ExperienceDataset,
    situation: Situation,
) -> EagerEngine | None:
    """None where the run must be eager."""
    asked = learner.config.trainer
    has_one_group = len(optimizer.param_groups) == 1
    can_skip_lightning = (
        dataset.ranks.size == 1 and has_one_group and not situation.has_gradient_hooks
    )
    cuda = graph_device(learner.online.device)
    if cuda and can_skip_lightning and type(optimizer) is ClippedAdam:
        if _wants_graphs(learner, situation):
            needs_host_batches = dataset.actor.explorer.reads_batches
            return GraphEngine(learner, dataset.replay, optimizer, cuda, needs_host_batches)
    elif asked.cuda_graphs:
        warn(
            "trainer.cuda_graphs has no effect. It needs one CUDA device, the optimizer adam "
            "with one group of weights, and no callback with a hook for the gradients."
        )
    if can_skip_lightning and situation.under_fit and _can_record(learner, optimizer):
        updates, convolutional = learner.config.train.updates, learner.online.convolutional
        cost = CONVOLUTIONAL_COST if convolutional else 1
        compiles = _compiles(asked.compile, cost * updates, situation)
        # Large convolutions gain nothing from a trace.
        if compiles or (updates >= MIN_TRACED_UPDATES and not convolutional):
            return RecordedEngine(learner, dataset.replay, optimizer, compiles)
    elif asked.compile:
        warn("trainer.compile has no effect. It is for a built-in torso on one CPU, under fit.")
    return None


def graph_device(device: torch.device) -> Cuda | None:
    return Cuda(device) if device.type == "cuda" else None


def _wants_graphs(learner: Learner, situation: Situation) -> bool:
    config = learner.config
    if config.trainer.cuda_graphs is not None:
        return config.trainer.cuda_graphs
    if situation.under_fit and not (code_name(config.network.torso) or learner.users_functions()):
        return True
    say(
        "CUDA graphs would make this run several times faster. If your code in the update neither "
        "reads a tensor's values nor keeps state in Python, set trainer.cuda_graphs to true."
    )
    return False


def _can_record(learner: Learner, optimizer: torch.optim.Optimizer) -> bool:
    """A user's torso may have dropout."""
    return (
        learner.online.device.type == "cpu"
        and not code_name(learner.config.network.torso)
        and type(optimizer).__module__.startswith(("torch.optim", "vdqn_lightning."))
    )


def _compiles(asked: bool | None, updates: float, situation: Situation) -> bool:
    """It never depends on what the cache holds, or else one seed could give two results."""
    if situation.stored_engine:
        asked = situation.stored_engine == "compiled"
    if asked is None:
        asked = max(updates, float(os.environ.get(SUITE_UPDATES, 0))) >= MIN_COMPILED_UPDATES
    if asked and not has_compiler():
        say("This run is not compiled, since there is no C++ compiler. With one, it is faster.")
        return False
    return asked


class Assumptions:
    """What a fast engine takes for fixed, and a user's code could change."""

    def __init__(self, learner: Learner, optimizer: torch.optim.Optimizer) -> None:
        self._learner, self._optimizer = learner, optimizer
        self._first: Any = None

    def hold(self) -> bool:
        """Whether all is as it was at the first call, with no hooks and one group of weights."""
        networks = self._learner.online, self._learner.target
        group, *other_groups = self._optimizer.param_groups
        now = (
            [(w.data_ptr(), w.requires_grad) for network in networks for w in network.parameters()],
            {key: value for key, value in group.items() if key not in _VARYING},
            users_variables(self._learner),
        )
        self._first = self._first or now
        return now == self._first and not other_groups and not any(map(has_hooks, networks))
