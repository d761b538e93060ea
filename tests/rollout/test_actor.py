import numpy as np
import pytest
import torch
from tiny import tiny_config

from vdqn_lightning import ExperienceDataset, VDQNModule


def dataset(settings, q=(0.0, 0.0), sigma=(0.0, 0.0)):
    """On CartPole, with a network that gives these values in every state."""
    module = VDQNModule(tiny_config({"replay.capacity": 2000} | settings))
    with torch.no_grad():
        for stream, bias in ((module.online.q.advantage, q), (module.online.sigma, sigma)):
            stream.output.weight.zero_()
            stream.output.bias.copy_(torch.tensor(bias))
    return ExperienceDataset(module.config, module.online)


def play(data, steps, epsilon=0.0):
    for _ in range(steps):
        data.actor.step(epsilon)
    return data.replay.batch(np.arange(steps), np.ones(steps, np.float32))


@pytest.mark.parametrize(("c", "action"), [(0.0, 0), (0.09, 0), (0.11, 1)])
def test_acts_by_q_plus_c_times_the_size_of_sigma(c, action):
    data = dataset({"explore.c": c}, q=(1.0, 0.0), sigma=(2.0, -12.0))
    assert set(play(data, 20).action.tolist()) == {action}
    tally = data.actor.take_tally()
    assert (tally.choices, tally.nongreedy) == (20, 20 * action)


def test_exploration_rate_is_the_share_of_actions_that_differ_from_the_greedy_one():
    data = dataset({}, q=(1.0, 0.0))
    taken = play(data, 1000, epsilon=0.4).action.sum().item()
    assert data.actor.take_tally().nongreedy == taken
    assert taken == pytest.approx(200, abs=40)


@pytest.mark.parametrize(("prefill", "actions"), [("random", {0, 1}), ("policy", {1})])
def test_who_acts_in_the_prefill(prefill, actions):
    data = dataset({"explore.prefill": prefill, "train.batch_size": 64}, q=(0.0, 1.0))
    assert set(next(batch for batch in data if batch).action.tolist()) == actions


def test_one_head_plays_a_whole_episode_and_masks_are_coin_flips():
    settings = {"network.heads": 2, "network.mask_prob": 0.8}
    batch = play(dataset(settings, q=(1.0, 0.0, 0.0, 1.0), sigma=(0.0,) * 4), 500)
    episodes = np.split(batch.action.numpy(), np.flatnonzero(batch.discount == 0) + 1)[:-1]
    assert {frozenset(episode) for episode in episodes} == {frozenset([0]), frozenset([1])}
    assert batch.mask.mean().item() == pytest.approx(0.8, abs=0.05)


def test_the_bonus_leads_to_an_untried_action_before_sigma_has_learned_it():
    settings = {"env.id": "vdqn/DeepSea-v0", "env.kwargs.size": 1, "explore.count_bonus": 1.0}
    assert play(dataset(settings), 6).action.tolist() == [0, 1] * 3
