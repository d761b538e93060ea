"""Whole trainings, whose Q and σ must settle where the closed form says."""

import numpy as np
import pytest
import torch
from lightning import Callback
from tiny import tiny_config
from training import train


class Anneal(Callback):
    """Lets the weights settle."""

    def on_train_batch_start(self, trainer, module, *_):
        train = module.config.train
        updates = (train.total_steps - train.prefill_steps) / train.update_every_steps
        left = 1 - module.clock.updates / updates
        trainer.optimizers[0].param_groups[0]["lr"] = 0.01 * left**2


def learned(settings, prefill_steps=64, batch_size=32, updates=300, **chain):
    config = tiny_config(
        {
            "env.id": "known_answers:KnownChain-v0",
            "env.kwargs": chain,
            "replay.capacity": prefill_steps + updates,
            "replay.alpha": 0,
            "train.prefill_steps": prefill_steps,
            "train.total_steps": prefill_steps + updates,
            "train.update_every_steps": 1,
            "train.batch_size": batch_size,
            "train.target_sync_every_steps": 3,
            "eval.every_steps": 0,
            "log.every_steps": 10**6,
        }
        | settings
    )
    return train(config, Anneal()).online


def q_and_sigma(network):
    q, sigma = network.predict(np.eye(network.spec.frame_shape[0], dtype=np.float32))
    return q.squeeze(), sigma.squeeze()


@pytest.mark.parametrize(
    ("kind", "alpha", "beta", "expected"),
    [
        ("variance", 0.0, 1.0, (0.2, 0.4)),  # the standard deviation
        ("td", 0.6, 1.0, (0.2, 0.32)),  # the mean absolute deviation; β = 1 undoes the priorities
        ("variance", 0.6, 0.4, (0.265, 0.441)),
        ("td", 0.6, 0.4, (0.265, 0.390)),
    ],
)
def test_an_arm_that_pays_one_time_in_five(kind, alpha, beta, expected):
    replay = {"replay.alpha": alpha, "replay.beta_start": beta, "replay.beta_end": beta}
    network = learned({"loss.sigma": kind, **replay}, 200, 256, paid=1)
    assert q_and_sigma(network) == pytest.approx(expected, abs=0.015)


def test_time_limit_keeps_the_bootstrap():
    network = learned({"loss.gamma": 0.9, "env.max_episode_steps": 5}, endless=True)
    assert q_and_sigma(network)[0] == pytest.approx(10, abs=0.05)


@pytest.mark.parametrize("kind", ["variance", "td"])
def test_sigma_carries_the_bonus_back_along_a_chain(kind):
    """No TD error remains on a certain chain, so σ (or σ²) is a geometric sum of b (or b²)."""
    settings = {
        "loss.sigma": kind,
        "loss.gamma": 0.9,
        "loss.sigma_discount": 0.8,
        "explore.count_bonus": 1.0,
        "explore.bonus": "known_answers:LastStateBonus",
    }
    q, sigma = q_and_sigma(learned(settings, updates=700, length=4))
    power = 2 if kind == "variance" else 1
    decay, left = 0.72**power, np.arange(4)[::-1]  # λγ, and the steps to the last state
    sums = decay**left + (0.28 * 0.2) ** power * (1 - decay**left) / (1 - decay)
    assert q == pytest.approx(0.9**left, abs=0.01)
    assert sigma == pytest.approx(sums ** (1 / power), abs=0.015)


@pytest.mark.slow
@pytest.mark.parametrize("visits", [500, 2000])
@pytest.mark.parametrize(("kind", "deviation"), [("standard_error", 0.4), ("novelty", 0)])
def test_on_a_noisy_arm_the_standard_error_falls_as_the_root_of_the_visits(kind, deviation, visits):
    """The 30 steps of learning add few visits, and b = 0.2 / √(1 + N) counts as one more."""
    settings = {"loss.sigma": kind, "explore.count_bonus": 0.2, "train.update_every_steps": 0.1}
    _, sigma = q_and_sigma(learned(settings, visits - 30, 256, 30, paid=1))
    assert sigma == pytest.approx(np.hypot(deviation, 0.2) / (1 + visits) ** 0.5, rel=0.1)


@pytest.mark.slow
def test_standard_errors_add_up_along_a_chain():
    """Only the last step is noisy. With λ = 1, the others add just their share of b."""
    settings = {"loss.sigma": "standard_error", "loss.gamma": 0.9, "loss.sigma_discount": 1.0}
    settings |= {"explore.count_bonus": 0.1, "explore.bonus": "known_answers:LastStateBonus"}
    _, sigma = q_and_sigma(learned(settings, 300, 256, 600, length=3, paid=1))
    last = 0.4**2 + 0.1**2
    middle = (0.1 * 0.02) ** 2 + 0.81 * last
    assert sigma**2 == pytest.approx([(0.1 * 0.02) ** 2 + 0.81 * middle, middle, last], rel=0.08)


def test_q_learns_the_intrinsic_reward():
    settings = {"loss.sigma": "none", "loss.gamma": 0.5, "explore.reward_bonus": 2.0}
    network = learned(settings | {"explore.bonus": "known_answers:LastStateBonus"}, length=2)
    q, _ = network.predict(np.eye(2, dtype=np.float32))
    assert q.squeeze() == pytest.approx([0.4 + 0.5 * 3, 1 + 2], abs=0.02)


@pytest.mark.parametrize("n_step", [1, 3])
def test_a_bonus_in_the_reward_weighs_the_same_under_any_n_step(n_step):
    """Four steps that pay nothing, and whose bonus is always 1."""
    settings = {"loss.sigma": "none", "loss.gamma": 0.5, "loss.n_step": n_step}
    settings |= {"explore.bonus": "known_answers:ConstantBonus", "explore.reward_bonus": 1.0}
    q, _ = learned(settings, length=4, paid=0).predict(np.eye(4, dtype=np.float32))
    assert q.squeeze() == pytest.approx([1.875, 1.75, 1.5, 1], abs=0.03)


def test_n_step_returns_reach_the_start_with_no_target_sync():
    settings = {"loss.n_step": 4, "loss.gamma": 0.5, "train.target_sync_every_steps": 10**6}
    q, _ = q_and_sigma(learned(settings, length=4))
    assert q == pytest.approx([0.125, 0.25, 0.5, 1], abs=0.01)


def test_quantiles_learn_the_distribution():
    network = learned({"network.quantiles": 5}, 200, 64, paid=2)
    quantiles = network(torch.ones(1, 1)).returns.flatten().tolist()
    assert quantiles == pytest.approx([0, 0, 0, 1, 1], abs=0.03)  # at 0.1, 0.3, 0.5, 0.7, 0.9


def test_every_head_learns_the_value_in_spite_of_its_prior():
    settings = {"network.heads": 3, "network.prior_scale": 1.0, "loss.gamma": 0.5}
    q, _ = q_and_sigma(learned(settings, length=2))
    np.testing.assert_allclose(q, [[0.5] * 3, [1] * 3], atol=0.02)
