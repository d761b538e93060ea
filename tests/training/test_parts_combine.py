"""In real training, each pair of parts gives the loss of a plain twin, written sample by sample."""

import itertools

import numpy as np
import pytest
import torch
from lightning import Callback
from tiny import tiny_config
from training import train
from updates import coming_inputs

PARTS = {
    "n_step": {"loss.n_step": 3},
    "noisy": {"network.noisy": True},
    "quantiles": {"network.quantiles": 4},
    "heads": {"network.heads": 3, "network.prior_scale": 1.0},
    "counts": {"explore.count_bonus": 0.5, "replay.bonus_weight": 0.25},
    "reward_bonus": {"explore.reward_bonus": 0.7},
    "look_ahead": {"loss.sigma_discount": 0.9},
    "masks": {"env.action_mask": True},
}
SHORT = {"env.id": "Taxi", "train.total_steps": 56, "eval.every_steps": 0, "explore.c": 2.0}


def sample_loss(config, head, sample, now, target, online):
    """One head's loss on one transition, and its δ. The outputs are [heads, actions, ...]."""
    allowed = [a for a in range(6) if not config.env.action_mask or sample.next_allowed[a]]
    next_q, d = online.returns[head].mean(-1), sample.discount
    novelty, scale = sample.bonus[sample.action], config.explore.count_bonus
    horizon = sum(config.loss.gamma**k for k in range(config.loss.n_step))  # No episode ends.
    reward = sample.reward + config.explore.reward_bonus * horizon * novelty
    goals = reward + d * target.returns[head, max(allowed, key=lambda a: next_q[a])]
    returns, sigma = now.returns[head, sample.action], now.sigma[head, sample.action]
    delta = goals.mean() - returns.mean()
    q_loss = delta**2
    if count := config.network.quantiles:
        q_loss = np.mean(
            [
                abs((i + 0.5) / count - (goal < value)) * abs(goal - value)
                for i, value in enumerate(returns)
                for goal in goals
            ]
        )
    carried, ahead = config.loss.sigma_discount * d, 0.0
    if carried:
        floor = scale * sample.next_bonus
        bound = next_q + config.explore.c * np.maximum(abs(online.sigma[head]), floor)
        chosen = max(allowed, key=lambda a: bound[a])
        ahead = carried * max(abs(target.sigma[head, chosen]), floor[chosen])
    bonus = (1 - carried) * scale * novelty
    if config.loss.sigma == "variance":
        residual = delta**2 + bonus**2 + ahead**2 - sigma**2
    elif config.loss.sigma == "td":
        residual = abs(delta) + bonus + ahead - sigma
    else:
        spread = delta * novelty if config.loss.sigma == "standard_error" else 0
        residual = spread**2 + bonus**2 + ahead**2 - sigma**2
        residual /= abs(sigma) + scale * novelty + 0.001
    return sample.weight * sample.mask[head] * (q_loss + residual**2), delta


def row(fields, index):
    return type(fields)(*(None if f is None else f[index].numpy() for f in fields))


class Twin(Callback):
    def __init__(self):
        self.expected, self.found, self.discounts = [], [], set()

    @torch.no_grad()
    def on_train_batch_start(self, trainer, module, batch, _):
        if not batch:
            return
        config, noise = module.config, coming_inputs(module).noise
        whole = module.online.q.noise_size()  # The passes take their draws in this order.
        target = module.target(batch.next_observation, noise=noise[:whole])
        online = module.online(batch.next_observation, with_value=False, noise=noise[whole:])
        now = module.online(batch.observation, noise=noise[len(noise) - whole :])
        losses, self.priorities = [], []
        for index in range(len(batch.action)):
            sample, *outputs = (row(fields, index) for fields in (batch, now, target, online))
            heads = [sample_loss(config, h, sample, *outputs) for h in range(config.network.heads)]
            losses += [loss for loss, _ in heads]
            b = config.explore.count_bonus * sample.bonus[sample.action]
            error = 0 if config.loss.sigma_fades else np.mean([abs(delta) for _, delta in heads])
            self.priorities.append((error + config.replay.bonus_weight * b**2) ** 0.6)
        self.expected.append(np.mean(losses))
        self.discounts |= {round(discount, 5) for discount in batch.discount.tolist()}
        assert bool(batch.bonus.any()) == config.explore.uses_novelty

    def on_before_backward(self, trainer, module, loss):
        self.found.append(loss.item())

    def on_train_batch_end(self, trainer, module, outputs, batch, _):
        if batch:
            stored = module.dataset.replay.sampler.state_dict(128)["priorities"]
            assert stored[module.dataset.slots] == pytest.approx(self.priorities, abs=1e-3)


PAIRS = [*itertools.combinations(PARTS, 2), tuple(PARTS)]
CASES = [
    *itertools.product(["variance", "td"], PAIRS),
    *itertools.product(["standard_error", "novelty"], [("counts",), tuple(PARTS)]),
]


@pytest.mark.parametrize(("sigma", "parts"), CASES, ids=str)
def test_the_loss_and_the_priorities_equal_a_plain_twins(sigma, parts):
    settings = {key: value for part in parts for key, value in PARTS[part].items()}
    config = tiny_config(SHORT | {"loss.sigma": sigma} | settings)
    train(config, twin := Twin())
    assert len(twin.found) == 4
    assert twin.found == pytest.approx(twin.expected, rel=1e-4)
    assert twin.discounts == {round(0.99**config.loss.n_step, 5)}
