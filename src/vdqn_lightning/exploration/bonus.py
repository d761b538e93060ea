"""What novelty does to a batch, under every algorithm."""

from collections.abc import Callable

import torch

from vdqn_lightning.config.schema import ExploreConfig
from vdqn_lightning.core.batch import Batch
from vdqn_lightning.core.losses import LossOutput
from vdqn_lightning.exploration.novelty.learned import NoveltyNetwork


def loss_with_bonus(
    loss: Callable[[Batch], LossOutput],
    batch: Batch,
    config: ExploreConfig,
    network: NoveltyNetwork | None,
) -> LossOutput:
    """Gives `loss` the bonus b and any intrinsic reward, and adds the loss of a learned novelty."""
    novelty, following, metrics = batch.bonus, batch.next_bonus, {}
    is_discrete = batch.action.ndim == 1
    action = (batch.action if is_discrete else torch.zeros_like(batch.number))[:, None]
    if network is not None:
        novelty, following, metrics["loss/novelty"] = network.learn(batch, action)
    if config.reward_bonus:
        reached = network is not None and network.of_states
        intrinsic = config.reward_bonus * (following if reached else novelty).gather(1, action)
        # It is added to each reward of an n-step return, so its weight does not depend on n.
        batch = batch._replace(reward=batch.reward + batch.horizon * intrinsic.squeeze(1))
        metrics["explore/intrinsic_reward"] = intrinsic.mean()
    scale = config.count_bonus
    total, priority, own = loss(batch._replace(bonus=scale * novelty, next_bonus=scale * following))
    return LossOutput(total + metrics.get("loss/novelty", 0), priority, own | metrics)
