"""All that differs between algorithms. The rest of vdqn knows only these interfaces."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
import torch
from torch import nn

from vdqn_lightning.agents.optimizer import make_optimizer
from vdqn_lightning.agents.shifts import with_shifted_images
from vdqn_lightning.config.schema import Config, EvalConfig
from vdqn_lightning.core.batch import Batch, StepInputs
from vdqn_lightning.core.clock import Clock
from vdqn_lightning.core.losses import LossOutput
from vdqn_lightning.core.spec import Array, EnvSpec
from vdqn_lightning.exploration.bonus import loss_with_bonus
from vdqn_lightning.exploration.explorer import Explorer
from vdqn_lightning.nets.network import Network
from vdqn_lightning.nets.slow_copy import SlowCopy
from vdqn_lightning.system.ranks import Ranks

# Calls functions that do not depend on each other, and lists their results.
RunPasses = Callable[..., list[Any]]


def in_turn(*passes: Callable[[], Any]) -> list[Any]:
    return [run() for run in passes]


class Policy(Protocol):
    """Plays with a network and never changes it. `load_policy` returns one."""

    def act(
        self,
        observation: Any,
        epsilon: float = 0.0,
        c: float = 0.0,
        mask: Any = None,
        raw: bool | None = None,
    ) -> Any:
        """The action for one observation, or an array of them for a batch.

        Observations may be as `make_env` or the environment itself gives them, and actions are as
        the environment takes them. Under DQN it is the allowed action with the largest Q + `c`·σ
        or, with chance `epsilon`, a random one; `mask` is true for the allowed actions. Under SAC
        it is the actor's mode, and those three arguments are refused.

        A run with `env.action_mask` needs `mask`. `raw` says whether an observation is the
        environment's own, and is needed only where neither its shape nor its type tells.
        """

    def values(self, observation: Any, raw: bool | None = None) -> tuple[Array, Array | None]:
        """Q and σ, with a leading axis for a batch. σ is at least 0, or None without a σ stream.

        Both are in the unit of the environment's rewards, after any clipping, also under
        `env.normalize_rewards`. Under DQN each has one entry for every action. Under SAC each is
        one number, that of the action which `act` takes.

        Under `loss.advantage_learning`, only the best action's Q is its expected return. Every
        other lies 1 / (1 − α) times as far below that as it truly is, and under Huber's loss at
        most 3 units of reward below.
        """

    def alternatives(self, observation: Array) -> tuple[list[Any], Array, Array | None]:
        """For a video, the actions that are open in one observation, with their Q and σ."""

    def as_module(self) -> nn.Module:
        """The policy without exploration, for export. It shares the network.

        It takes the batch `observation`, and `action_mask` if the run has masks. It returns
        tensors by name: first `action`, as the environment names it, and then its values.
        """

    def evaluation_actions(
        self,
        observations: Array,
        allowed: Array | None,
        config: EvalConfig,
        rngs: Sequence[np.random.Generator],
    ) -> list[Any]:
        """An action for each observation, each drawing only from its own generator."""


class Learner(ABC):
    """An algorithm around the network that it trains."""

    def __init__(self, config: Config, online: Network) -> None:
        self.config = config
        self.online = online
        self.average: SlowCopy | None = None  # Training sets it under `eval.average_steps`.

    @staticmethod
    @abstractmethod
    def build_network(config: Config, spec: EnvSpec) -> Network: ...

    @abstractmethod
    def explorer(self, environments: int, ranks: Ranks, clock: Clock) -> Explorer: ...

    @abstractmethod
    def policy(self) -> Policy: ...

    @abstractmethod
    def own_loss(self, batch: Batch, inputs: StepInputs, run: RunPasses) -> LossOutput:
        """The algorithm's, which `loss` gives the bonus and any intrinsic reward."""

    @abstractmethod
    def users_functions(self) -> list[Callable[..., Any]]:
        """The parts of the loss that the config names."""

    def loss(self, batch: Batch, inputs: StepInputs, run: RunPasses = in_turn) -> LossOutput:
        if pixels := self.config.train.shift_pixels:
            batch, inputs = with_shifted_images(batch, inputs, pixels)
        own_loss = functools.partial(self.own_loss, inputs=inputs, run=run)
        with self.online.without_autocast():
            if not self.config.explore.uses_novelty:
                return own_loss(batch)
            return loss_with_bonus(own_loss, batch, self.config.explore, self.online.novelty)

    @functools.cached_property
    def target(self) -> Network:
        return self._target.network

    @property
    def playing(self) -> Network:
        """The network of `policy`."""
        return self.average.network if self.average else self.online

    def optimizer(self) -> torch.optim.Optimizer:
        return make_optimizer(self.online, self.config.optim)

    def sync_target(self) -> None:
        self._target.follow(self.config.train.target_tau)

    @functools.cached_property
    def _target(self) -> SlowCopy:
        return SlowCopy(self.online, self.config)
