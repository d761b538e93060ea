"""The compiled learner against a plain Python twin that plays Gymnasium's own CartPole."""

import collections
import math
from threading import Event

import gymnasium
import numpy as np
import pytest

from vdqn_lightning.tabular import learner as learner_module
from vdqn_lightning.tabular import load_tabular_config
from vdqn_lightning.tabular.learner import EVALUATION, TRAINING, Learner
from vdqn_lightning.tabular.sequences import record_sequences

pytestmark = pytest.mark.slow  # Numba takes seconds to compile the loops.

EPISODES, DECAY_EPISODES, ALPHA, GAMMA = 90, 60, 0.25, 0.95
# Short episodes: the time limit is met often, and the last bit of the physics has no time to grow.
TIME_LIMIT = 30
BINS, BOUNDS = (2, 3, 6, 4), (2.4, 1.0, 0.21, 1.5)
# ε at the start, ε at the end, σ₀, c. All differ, so that a mix-up of keys shows.
ARMS = {
    "epsilon_greedy": (1, 0.2, 0, 0),
    "warmup": (1, 0, 0, 0.4),
    "large_sigma": (0, 0, 7, 1.5),
    "combined": (1, 0, 7, 0.8),
}


def small_config(**more):
    overrides = {
        "env": {"bins": BINS, "bounds": BOUNDS, "max_episode_steps": TIME_LIMIT},
        "train": {"episodes": EPISODES, "alpha": ALPHA, "gamma": GAMMA},
        "explore.epsilon_decay_episodes": DECAY_EPISODES,
        "explore": {"epsilon_end": 0.2, "sigma_start": 7, "c_warmup": 0.4, "c_combined": 0.8},
    }
    return load_tabular_config(overrides=overrides | more)


class Twin:
    def __init__(self, arm, time_limit="terminal"):
        self.first_epsilon, self.last_epsilon, sigma, self.c = ARMS[arm]
        self.bootstraps = time_limit == "bootstrap"
        self.q = np.zeros((math.prod(BINS), 3))
        self.sigma = np.full_like(self.q, sigma)
        self.env = gymnasium.make("CartPole-v1", max_episode_steps=TIME_LIMIT)
        self.edges = [np.linspace(-b, b, n + 1)[1:-1] for b, n in zip(BOUNDS, BINS, strict=True)]
        self.returns = collections.defaultdict(list)
        self.endings = collections.Counter()

    def cell(self):
        intervals = map(np.searchsorted, self.edges, self.env.unwrapped.state)
        return np.ravel_multi_index(tuple(intervals), BINS)

    def play(self, rng, epsilon, c):
        self.env.unwrapped.np_random = rng
        self.env.reset()
        terminated = truncated = False
        while not (terminated or truncated):
            here = self.cell()
            bound = self.q[here] + c * self.sigma[here]
            explores = epsilon > 0 and rng.random() < epsilon
            choices = range(3) if explores else np.flatnonzero(bound == bound.max())
            action = choices[int(rng.random() * len(choices)) if len(choices) > 1 else 0]
            self.env.unwrapped.force_mag = 0.0 if action == 2 else 10.0
            _, reward, terminated, truncated, _ = self.env.step(min(action, 1))
            yield here, action, reward, terminated, truncated

    def train(self, rng):
        schedule = [0, DECAY_EPISODES], [self.first_epsilon, self.last_epsilon]
        for epsilon in np.interp(range(EPISODES), *schedule):
            for s, a, reward, terminated, truncated in self.play(rng, epsilon, self.c):
                ends = terminated or (truncated and not self.bootstraps)
                g = reward + (0 if ends else GAMMA * self.q[self.cell()].max())
                old = self.q[s, a]
                new = self.q[s, a] = old + ALPHA * (g - old)
                self.sigma[s, a] = math.sqrt(
                    (1 - ALPHA) * (self.sigma[s, a] ** 2 + (new - old) ** 2)
                    + ALPHA * (g - new) ** 2
                )
                self.returns[3 * s + a].append(g)
            self.endings["fell" if terminated else "time limit"] += 1

    def evaluate(self, rng, episodes, epsilon):
        return np.mean([sum(s[2] for s in self.play(rng, epsilon, c=0)) for _ in range(episodes)])


@pytest.mark.parametrize("time_limit", ["terminal", "bootstrap"])
@pytest.mark.parametrize("arm", ARMS)
def test_compiled_learner_matches_its_plain_twin(arm, time_limit, monkeypatch):
    monkeypatch.setattr(learner_module, "STRETCH_STEPS", 7 * TIME_LIMIT)
    learner = Learner(small_config(**{"env.time_limit": time_limit}), arm, 2, Event())
    twin = Twin(arm, time_limit)
    twin.train(learner.generator(TRAINING))

    steps = sum(len(pairs) for pairs, _ in learner.train_until(EPISODES))

    assert min(twin.endings["fell"], twin.endings["time limit"]) >= 3
    assert steps == sum(map(len, twin.returns.values()))
    np.testing.assert_allclose(learner.table, np.stack([twin.q, twin.sigma], axis=1), rtol=1e-12)
    for epsilon in (0.0, 0.5):
        rng = learner.generator(EVALUATION, EPISODES)
        assert learner.evaluate(20, epsilon) == twin.evaluate(rng, 20, epsilon)


@pytest.mark.parametrize("visits", [4, 100_000])
def test_sequences_are_the_first_returns_of_often_visited_pairs(visits, monkeypatch):
    monkeypatch.setattr("vdqn_lightning.tabular.sequences.CANDIDATES", 10)
    monkeypatch.setattr(learner_module, "STRETCH_STEPS", 7 * TIME_LIMIT)
    config = small_config(sequences={"visits": visits, "smoothing_visits": 3})
    twin = Twin("combined")
    twin.train(Learner(config, "combined", 0, Event()).generator(TRAINING))

    sequences = record_sequences(config, Event())

    whole = [twin.returns[pair] for pair in sequences.pairs]
    shortest = min(map(len, whole))
    assert len(set(sequences.pairs)) == 5
    assert shortest >= sorted(map(len, twin.returns.values()))[-10]
    np.testing.assert_allclose(sequences.raw, [g[: min(visits, shortest)] for g in whole])
    np.testing.assert_allclose(sequences.smoothed + sequences.residual, sequences.raw)
    assert np.diff(sequences.smoothed).std() < np.diff(sequences.raw).std() / 2


def test_an_untrained_table_breaks_its_ties_evenly():
    config = load_tabular_config(
        overrides={"env.max_episode_steps": 1, "train.alpha": 1, "explore.c_large_sigma": 0}
    )
    learners = (Learner(config, "large_sigma", run, Event()) for run in range(300))
    first_actions = [pairs[0] % 3 for learner in learners for pairs, _ in learner.train_until(1)]
    assert np.bincount(first_actions, minlength=3).min() > 75
