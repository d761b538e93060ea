"""A trial call of a user's σ loss and bonus, which would otherwise first fail after the prefill."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from vdqn_lightning.agent.bonus import Novelty
from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.errors import InputError, locate
from vdqn_lightning.core.plugins import import_callable
from vdqn_lightning.core.spec import Array


@contextmanager
def blaming(key: str, reference: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{key} {reference} failed in a trial call: {locate(error)}") from error


@torch.enable_grad()
def check_sigma_loss(config: Config) -> None:
    name, shape = config.loss.sigma, (config.train.batch_size, config.network.heads)
    if ":" not in name:
        return
    sigma, td_error, column = torch.ones(shape), torch.ones(shape), torch.zeros(shape[0], 1)
    with blaming("loss.sigma", name):
        residual = import_callable("loss.sigma", name)(
            sigma.requires_grad_(), td_error, column, column
        )
    if not (torch.is_tensor(residual) and residual.shape == shape and residual.requires_grad):
        raise InputError(
            f"loss.sigma {name} must return a residual for each sample: a tensor that is computed "
            f"from sigma and has its shape, {list(shape)}."
        )


def check_bonus(name: str, novelty: Novelty, observation: Array, actions: int) -> None:
    observations = np.stack([observation] * (actions + 1))  # so that a transposed result shows
    with blaming("explore.bonus", name):
        novelty.observe(observations, np.zeros(len(observations), np.int64))
        bonus = np.asarray(novelty(observations), np.float32)
    if bonus.shape != (shape := (len(observations), actions)):
        raise InputError(
            f"explore.bonus {name} must return [observations, actions], here {list(shape)}, "
            f"not {list(bonus.shape)}."
        )
    if not (np.isfinite(bonus) & (bonus >= 0)).all():
        raise InputError(f"explore.bonus {name} returned a value that is negative or not finite.")
