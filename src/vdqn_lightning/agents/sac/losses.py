"""The losses of the critics, σ, the actor and the temperature, as one sum.

The actor and the temperature learn from their own terms alone, and the critic from Q's and σ's, so
one optimizer serves for all.
"""

import torch
from torch import Tensor

from vdqn_lightning.agents.sac.network import ActorCritic, squashed_sample
from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.batch import Batch
from vdqn_lightning.core.losses import PENALTIES, LossOutput
from vdqn_lightning.exploration.sigma_targets import SigmaLoss


class Loss:
    def __init__(self, config: Config, online: ActorCritic, target: ActorCritic) -> None:
        self._config, self._online, self._target = config.loss, online, target
        self._penalty = PENALTIES[config.loss.kind]
        self._sigma_loss = None if config.loss.sigma == "none" else SigmaLoss(config)
        residual = self._sigma_loss and self._sigma_loss.users_residual
        self.users_functions = [residual] if residual else []
        entropy = config.loss.target_entropy
        self._target_entropy = -online.box.size if entropy is None else entropy

    def __call__(self, batch: Batch, noise: Tensor) -> LossOutput:
        """`noise` [2, batch, size] draws the actor's actions in the states and the next states."""
        actor, critic = self._online.actor, self._online.critic
        temperature, weight = actor.log_temperature.detach().exp(), batch.weight[:, None]
        x = self._online.inputs(batch.observation)
        encoded = critic.encoder(x)

        q, sigma = critic(encoded, batch.action)
        target, next_sigma = self._targets(batch, noise[1], temperature)
        q_loss = (weight * self._penalty(target - q)).mean()
        td_error = target - q.detach().mean(1, keepdim=True)

        action, log_density = squashed_sample(actor(x), noise[0])
        worth = self._fixed_q(encoded.detach(), action)
        actor_loss = (batch.weight * (temperature * log_density - worth)).mean()
        entropy = -log_density.detach().mean()
        total = q_loss + actor_loss + actor.log_temperature * (entropy - self._target_entropy)

        priority = td_abs = td_error.abs().squeeze(1)
        metrics = {
            "loss/q": q_loss,
            "loss/actor": actor_loss,
            "value/q_mean": q.detach().mean(),
            "value/td_abs_mean": td_abs.mean(),
            "policy/entropy": entropy,
            "policy/temperature": temperature,
        }
        if self._sigma_loss is not None:
            discount = batch.discount[:, None]
            term, own = self._sigma_loss(sigma, td_error, batch.bonus, next_sigma, discount, weight)
            total, metrics = total + term, metrics | own
            priority = self._sigma_loss.priority(td_abs, batch.bonus.squeeze(1))
        return LossOutput(total, priority, {"loss/total": total, **metrics})

    @torch.no_grad()
    def _targets(self, batch: Batch, noise: Tensor, temperature: Tensor) -> tuple[Tensor, Tensor]:
        """The soft return, and σ′ with the bonus as its floor; each [batch, 1]."""
        x, critic = self._online.inputs(batch.next_observation), self._target.critic
        action, log_density = squashed_sample(self._online.actor(x), noise)
        q, sigma = critic(critic.encoder(x), action, self._config.sigma_discount > 0)
        target = batch.reward + batch.discount * (q.amin(1) - temperature * log_density)
        floor = batch.next_bonus
        return target[:, None], floor if sigma is None else sigma.abs().maximum(floor)

    def _fixed_q(self, encoded: Tensor, action: Tensor) -> Tensor:
        """The lower twin's Q [batch], with a gradient for the action and none for the critic."""
        point = action.detach().requires_grad_()
        q: Tensor = self._online.critic(encoded, point, with_sigma=False).q.amin(1)
        (slope,) = torch.autograd.grad(q.sum(), point)
        return q.detach() + (slope * (action - action.detach())).sum(1)
