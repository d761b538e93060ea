"""`env.normalize_rewards`."""

import math

import numpy as np
import pytest
import torch
from tiny import tiny_config
from training import train

from vdqn_lightning.rollout.reward_scale import RewardScale


@pytest.mark.parametrize(
    ("rewards", "unit"),
    [
        (np.zeros(5), 1),
        (np.full(5, -0.01), 0.01),
        (3 * np.random.default_rng(0).standard_normal(100_000), 3 * math.sqrt(8 / math.pi)),
        (np.array([-0.001] * 1000 + [5]), 5),  # one prize outweighs the costs
        (np.array([-0.001, 0]), 1),  # small costs stay small until the prize is seen
        (np.array([-100.0, 0]), 100),
    ],
)
def test_the_unit_has_its_closed_form(rewards, unit):
    scale = RewardScale()
    for step in np.array_split(rewards, 2):
        scale.observe(step)
    assert scale.unit == pytest.approx(unit, rel=0.01)


def test_any_scale_of_rewards_learns_the_same_and_scores_stay_raw():
    def run(factor):
        env = {"env.id": "known_answers:KnownChain-v0", "env.kwargs": {"prize": factor}}
        return train(tiny_config(env | {"env.normalize_rewards": True, "train.total_steps": 80}))

    small, large = run(2**-7), run(2**7)
    torch.testing.assert_close(small.state_dict(), large.state_dict(), rtol=0, atol=0)
    assert (
        large.metrics.recent_returns[-1]
        == large.trainer.callback_metrics["eval/return_mean"]
        == 128
    )
