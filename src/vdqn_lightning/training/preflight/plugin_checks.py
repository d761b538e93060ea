"""Trials of the user's code that a config names, which could otherwise fail hours into a run."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from vdqn_lightning.agents import make_network
from vdqn_lightning.agents.optimizer import make_optimizer
from vdqn_lightning.config.key import code_name
from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.batch import Batch
from vdqn_lightning.core.errors import InputError, RunError, locate
from vdqn_lightning.core.losses import split_metrics
from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.envs.environment import Environment
from vdqn_lightning.exploration.action_rules import Scoring
from vdqn_lightning.exploration.novelty.users import UserNovelty
from vdqn_lightning.system.plugins import import_function


@contextmanager
def _trial(subject: str, expected: str) -> Iterator[None]:
    try:
        yield
    except (InputError, RunError) as error:
        raise InputError(str(error)) from error
    except Exception as error:
        raise InputError(f"{subject} failed in a trial: {locate(error)}.\n{expected}") from error


def _rows(actions: int) -> int:
    """Few, and unlike `actions`, so that a transposed result shows."""
    return 2 if actions == 3 else 3


@torch.enable_grad()
def check_sigma_loss(config: Config) -> None:
    batch, heads = config.train.batch_size, config.network.heads
    if not (name := code_name(config.loss.sigma)):
        return
    sigma, column = torch.full((batch, heads), 0.5, requires_grad=True), torch.zeros(batch, 1)
    td_error = torch.linspace(-1, 1, batch * heads).view(batch, heads)
    with _trial(f"loss.sigma {name}", "It is called with (sigma, td_error, bonus, ahead)."):
        residual = import_function("loss.sigma", config.loss.sigma)
        result, _ = split_metrics(residual(sigma, td_error, column, column))
    if not (torch.is_tensor(result) and result.shape == sigma.shape and result.requires_grad):
        raise InputError(
            f"loss.sigma {name} must return a residual for each sample: a tensor that is computed "
            f"from sigma and has its shape, {[batch, heads]}."
        )
    if not result.isfinite().all():
        raise InputError(f"loss.sigma {name} is not finite for some TD errors from -1 to 1.")


def check_target(config: Config, spec: EnvSpec) -> None:
    if config.loss.target is None:
        return
    name, rows, heads = code_name(config.loss.target), config.train.batch_size, config.network.heads
    seen = torch.as_tensor(np.zeros((rows, *spec.observation_shape), spec.dtype))
    ones, q = torch.ones(rows), torch.zeros(rows, heads, spec.actions)
    mask, bonus, allowed = q[..., 0] + 1, q[:, 0], q[:, 0] == 0
    batch = Batch(seen, (ones - 1).long(), ones, ones, seen, mask, ones, bonus, bonus, allowed)
    with _trial(f"loss.target {name}", "It is called with (batch, online, target)."):
        target = import_function("loss.target", config.loss.target)
        result, _ = split_metrics(target(batch, lambda _: q, lambda _: q))
    if not (torch.is_tensor(result) and result.shape == mask.shape):
        raise InputError(f"loss.target {name} must return [batch, heads], here {[rows, heads]}.")


def check_rule(config: Config, actions: int) -> None:
    q = np.linspace(-1, 1, _rows(actions) * actions, dtype=np.float32).reshape(-1, actions)
    name = code_name(config.explore.rule)
    with _trial(f"explore.rule {name}", "It is called with (q, sigma, c, generator)."):
        Scoring(config, rank=0)(q, q + 2, config.explore.c)


def tried_bonus(config: Config, env: Environment) -> UserNovelty:
    observations = np.stack([env.observation] * _rows(env.spec.actions))
    expected = (
        "It is built with (observation_shape, actions), and needs the methods observe, __call__, "
        "state_dict and load_state_dict."
    )
    with _trial(f"explore.bonus {code_name(config.explore.bonus)}", expected):
        novelty = UserNovelty(config.explore.bonus, env.spec)
        novelty.observe(observations, np.zeros(len(observations), np.int64))
        novelty(observations)
        novelty.load_state_dict(novelty.state_dict())
    return novelty


def tried_optimizer(config: Config) -> torch.optim.Optimizer:
    """After one step on a small network, since the real one may not fit in memory."""
    expected = "It is built with (weights, lr=optim.lr, **init_args), and steps with no closure."
    network = make_network(Config(), EnvSpec((2,), "float32", actions=2))
    with _trial("optim.optimizer", expected):
        optimizer = make_optimizer(network, config.optim)
        for weight in network.parameters():
            weight.grad = torch.ones_like(weight)
        optimizer.step()
    return optimizer
