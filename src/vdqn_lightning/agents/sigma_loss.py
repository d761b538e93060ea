"""What σ learns, under every algorithm. Equation numbers are the paper's."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from vdqn_lightning.config.schema import LossConfig
from vdqn_lightning.system.plugins import import_callable

Penalty = Callable[[Tensor], Tensor]


def variance_residual(sigma: Tensor, td_error: Tensor, bonus: Tensor, ahead: Tensor) -> Tensor:
    """Eq. 8, V-DQN. In the paper, `bonus` and `ahead` are 0."""
    return td_error**2 + bonus**2 + ahead**2 - sigma**2


def td_residual(sigma: Tensor, td_error: Tensor, bonus: Tensor, ahead: Tensor) -> Tensor:
    """Eq. 11, TD-DQN. In the paper, `bonus` and `ahead` are 0."""
    return td_error.abs() + bonus + ahead - sigma


def huber(residual: Tensor) -> Tensor:
    return functional.huber_loss(residual, torch.zeros_like(residual), reduction="none")


SIGMA_RESIDUALS = {"variance": variance_residual, "td": td_residual}
PENALTIES: dict[str, Penalty] = {"squared": torch.square, "huber": huber}


class SigmaLoss:
    """The σ term of a config that has one."""

    def __init__(self, config: LossConfig) -> None:
        name, self._lookahead = config.sigma, config.sigma_discount
        self._residual = SIGMA_RESIDUALS.get(name) or import_callable("loss.sigma", name)
        self._penalty = PENALTIES[config.kind]

    def __call__(
        self, sigma: Tensor, td_error: Tensor, bonus: Tensor, next_sigma: Tensor, discount: Tensor
    ) -> Tensor:
        """One value a sample. Each argument is [batch, heads or 1], and only σ has a gradient."""
        # A mean of b and σ′, not their sum: else a known path to a new state would outbid
        # every untried action, whose σ is only b, and the agent would never take one.
        share = self._lookahead * discount
        residual = self._residual(sigma, td_error, (1 - share) * bonus, share * next_sigma)
        return self._penalty(residual)
