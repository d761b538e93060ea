"""What σ learns, under every algorithm. Equation numbers are the paper's."""

from collections.abc import Callable

from torch import Tensor

from vdqn_lightning.config.key import code_name
from vdqn_lightning.config.schema import LossConfig
from vdqn_lightning.core.losses import PENALTIES, Metrics, split_metrics
from vdqn_lightning.system.plugins import import_function


def variance_residual(sigma: Tensor, td_error: Tensor, bonus: Tensor, ahead: Tensor) -> Tensor:
    """Eq. 8, V-DQN. In the paper, `bonus` and `ahead` are 0."""
    return td_error**2 + bonus**2 + ahead**2 - sigma**2


def td_residual(sigma: Tensor, td_error: Tensor, bonus: Tensor, ahead: Tensor) -> Tensor:
    """Eq. 11, TD-DQN. In the paper, `bonus` and `ahead` are 0."""
    return td_error.abs() + bonus + ahead - sigma


RESIDUALS: dict[str, Callable[..., Tensor]] = {"variance": variance_residual, "td": td_residual}


class SigmaLoss:
    """The σ term of a config that has one."""

    def __init__(self, config: LossConfig) -> None:
        self._config, self._penalty, name = config, PENALTIES[config.kind], config.sigma
        self._residual = (
            import_function("loss.sigma", name) if code_name(name) else RESIDUALS[str(name)]
        )

    def __call__(
        self,
        sigma: Tensor,
        td_error: Tensor,
        bonus: Tensor,
        next_sigma: Tensor,
        discount: Tensor,
        weight: Tensor,
    ) -> tuple[Tensor, Metrics]:
        """The term, a scalar. Each argument is [batch, heads or 1], and only σ has a gradient."""
        # A mean of b and σ′, not their sum: else a known path to a new state would outbid
        # every untried action, whose σ is only b, and the agent would never take one.
        share = self._config.sigma_discount * discount
        result = self._residual(sigma, td_error, (1 - share) * bonus, share * next_sigma)
        residual, metrics = split_metrics(result)
        loss = (weight * self._penalty(residual)).mean()
        metrics |= {"loss/sigma": loss, "value/sigma_mean": sigma.detach().abs().mean()}
        return self._config.sigma_weight * loss, metrics
