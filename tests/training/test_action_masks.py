"""On Taxi, whose own `action_mask` says what each state allows."""

import gymnasium as gym
import numpy as np
import pytest
from tiny import tiny_config
from training import train

from vdqn_lightning import evaluate, fit, load_policy, make_env
from vdqn_lightning.training.preflight.checks import check_parts
from vdqn_lightning.training.preflight.footprint import estimate

TAXI = {"env.id": "Taxi", "env.action_mask": True, "env.max_episode_steps": 15, "explore.c": 5}


def allowed_in(observations):
    taxi = gym.make(next(name for name in gym.registry if name.startswith("Taxi"))).unwrapped
    return np.array([taxi.action_mask(state) for state in observations.argmax(1).tolist()], bool)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"loss": {"n_step": 4, "cut_n_step": True, "advantage_learning": 0.5}, "env.count": 2},
        {
            "explore.epsilon_end": 0.5,
            "explore.epsilon_decay_steps": 0,
            "loss.n_step": 3,
            "env.count": 2,
        },
    ],
)
def test_training_takes_only_allowed_actions_and_stores_both_masks(settings):
    replay = train(tiny_config(TAXI | {"replay.capacity": 200} | settings)).dataset.replay
    batch = replay.batch(np.arange(len(replay)), np.ones(len(replay), np.float32))
    assert allowed_in(batch.observation)[np.arange(len(replay)), batch.action].all()
    assert (batch.allowed.numpy() == allowed_in(batch.observation)).all()
    assert (batch.next_allowed.numpy() == allowed_in(batch.next_observation)).all()
    assert len(set(batch.action.tolist())) >= 4


def test_the_estimate_of_memory_plays_only_allowed_actions(monkeypatch):
    taxi = type(gym.make(next(name for name in gym.registry if name.startswith("Taxi"))).unwrapped)
    step, were_allowed = taxi.step, []

    def noting_step(env, action):
        were_allowed.append(env.action_mask(env.s)[action])
        return step(env, action)

    monkeypatch.setattr(taxi, "step", noting_step)
    config = tiny_config(TAXI)
    estimate(config, check_parts(config), on_gpu=False, cores=1, probe=True)
    assert len(were_allowed) >= 300
    assert all(were_allowed)


def test_evaluation_and_a_loaded_policy_obey_the_mask(tmp_path):
    run = fit(tiny_config(TAXI, tmp_path / "run"))
    scores = evaluate(run.dir, episodes=8, epsilon=1.0)
    assert scores.returns == [-15] * 8  # a pickup or drop-off that is not allowed costs 10

    policy, (observation, _) = load_policy(run.dir), make_env(run.config, seed=0).reset()
    worst = policy.values(observation)[0].argsort()[:2]
    mask = np.isin(range(6), worst)
    assert policy.act(observation, mask=mask) == worst[1]
    assert {policy.act(observation, epsilon=1.0, mask=mask) for _ in range(30)} == set(worst)
    for bad, message in (([1, 0], "6 entries"), ([0] * 6, "allows no action")):
        with pytest.raises(ValueError, match=message):
            policy.act(observation, mask=bad)
