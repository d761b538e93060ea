import gymnasium as gym
import numpy as np
import pytest
import torch
from runs import assert_same_run
from tiny import tiny_config

from vdqn_lightning import VDQNModule, evaluate, fit, load_config, load_policy, make_env, resume
from vdqn_lightning.nets.normalizer import Normalizer

NORMALIZED = {"network.normalize_inputs": True}


class Offset(gym.Env):
    """One step, which pays for naming a small signal on top of a large constant."""

    observation_space = gym.spaces.Box(0, 1e4, (2,))
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.signal = int(self.np_random.integers(2))
        return np.array([5000 + self.signal, 7], np.float32), {}

    def step(self, action):
        return np.array([5000, 7], np.float32), float(action == self.signal), True, False, {}


gym.register("test/Offset-v0", Offset)


def test_running_moments_equal_those_of_all_that_was_seen():
    seen = np.random.default_rng(0).normal(1e4, [1, 0.01, 0], (60, 3)).astype(np.float32)
    normalizer = Normalizer((3,))
    for batch in np.split(seen, [1, 8, 30]):
        normalizer.observe(batch)
    assert normalizer.mean.numpy() == pytest.approx(seen.mean(0, np.float64))
    assert 1 / normalizer.scale.numpy()[:2] == pytest.approx(seen.std(0, np.float64)[:2])
    assert normalizer(torch.tensor([1e9, -1e9, 1e4])).tolist() == [10, -10, 0]


@pytest.mark.parametrize("precision", ["32", "bf16"])
def test_a_signal_far_from_zero_is_learned_and_a_loaded_policy_sees_it(precision, tmp_path):
    settings = {"env.id": "test/Offset-v0", "optim.lr": 0.01, "trainer.precision": precision}
    run = fit(tiny_config(NORMALIZED | settings, tmp_path / "run"))
    last = run.dir / "checkpoints" / "last.ckpt"
    assert evaluate(last, episodes=20, epsilon=0).return_mean == 1
    policy = load_policy(last)
    assert [policy.act([5000 + signal, 7]) for signal in (1, 1, 1, 0)] == [1, 1, 1, 0]


def test_a_resume_is_exact_and_evaluation_changes_nothing(tmp_path):
    settings = NORMALIZED | {"replay.beta_steps": 200}
    unbroken = fit(tiny_config(settings, tmp_path / "unbroken")).dir
    fit(tiny_config(settings | {"train.total_steps": 80}, tmp_path / "broken"))
    assert_same_run(resume(tmp_path / "broken", {"train.total_steps": 200}).dir, unbroken)
    state = torch.load(unbroken / "checkpoints" / "last.ckpt")["state_dict"]
    assert state["online.normalizer._extra_state"][0].tolist() == [200] * 4


def test_standardized_images_look_alike_in_any_light_to_the_agent_and_its_novelty():
    config = load_config("sparse_pixels")
    network, env = VDQNModule(config).online, make_env(config, seed=0)
    starts = np.stack([env.reset()[0] for _ in range(2)])
    assert abs(starts[0].astype(int) - starts[1]).max() > 5
    pictures = torch.from_numpy(np.concatenate([starts, [env.step(0)[0]]]))
    for outputs in (network(pictures).q, network.novelty.outputs(pictures)[1]):
        assert (outputs[0] - outputs[1]).abs().max() < 1e-4 < (outputs[0] - outputs[2]).abs().max()
