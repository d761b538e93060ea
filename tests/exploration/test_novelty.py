from collections import Counter

import numpy as np
import pytest
import torch
from tiny import assert_same_weights, read_lines, tiny_config, weights
from training import train

from vdqn_lightning import fit, resume
from vdqn_lightning.core.batch import Batch
from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.exploration.novelty import make_novelty_network
from vdqn_lightning.exploration.novelty.counts import Counts
from vdqn_lightning.exploration.novelty.hashed import AutoCounts, HashedCounts


def counter(kind, features, actions, **explore):
    """Functions that count visits, and that give the novelty, and the counts themselves."""
    counts = kind(tiny_config({"explore": explore}), EnvSpec((features,), "float32", actions))
    return (
        lambda states, taken: counts.observe(states, counts.keys(states), taken),
        lambda states: counts(states, counts.keys(states)),
        counts,
    )


def test_exact_counts_equal_a_dictionarys():
    rng, twin, (visit, novelty, _) = np.random.default_rng(0), Counter(), counter(Counts, 2, 3)
    for _ in range(100):
        states, actions = rng.integers(5, size=(4, 2)).astype(np.float32), rng.integers(3, size=4)
        visit(states, actions)
        twin.update(zip(map(tuple, states), actions, strict=True))
    states = np.array([[x, y] for x in range(6) for y in range(6)], np.float32)
    expected = [[(1 + twin[tuple(s), a]) ** -0.5 for a in range(3)] for s in states]
    np.testing.assert_allclose(novelty(states), expected, rtol=1e-6)


def test_a_full_table_stops_growing_and_never_undercounts():
    visit, novelty, counts = counter(Counts, 1, 1, count_states=10)
    visit(states := np.arange(500, dtype=np.float32)[:, None], np.zeros(500, int))
    assert len(counts.state_dict()["keys"]) == 10
    assert counts.state_dict()["counts"].sum() == 500
    assert (novelty(states) <= 2**-0.5).all()


def test_hashed_counts_pool_near_states_whatever_the_units_of_each_feature():
    rng, units = np.random.default_rng(1), np.array([1000, 0.001], np.float32)
    visit, novelty, _ = counter(HashedCounts, 2, 2, hash_bits=16)

    def states(*rows):
        return np.array(rows, np.float32) * units

    visit(states(*rng.standard_normal((1000, 2))), np.zeros(1000, int))
    visit(states(*[[1, 1]] * 99), np.ones(99, int))
    bonus = novelty(states([1.0001, 1.0001], [1, -1], [-1, 1]))
    np.testing.assert_allclose(bonus, [[1, 0.1], [1, 1], [1, 1]])


@pytest.mark.parametrize("bonus", ["exact", "hashed"])
def test_each_observation_is_hashed_once_and_the_replay_keeps_its_key(bonus, monkeypatch):
    hashed, keys = [], Counts.keys
    monkeypatch.setattr(Counts, "keys", lambda self, x: hashed.append(len(x)) or keys(self, x))
    monkeypatch.setattr(HashedCounts, "CALIBRATION_FRAMES", 20)
    settings = {"explore": {"count_bonus": 1.0, "bonus": bonus}, "loss.n_step": 2, "env.count": 2}
    module = train(tiny_config(settings | {"eval.every_steps": 0}))
    first_frames = module.metrics.compute()["train/episodes"] + 2
    # Those seen before the hash was calibrated wait until a transition of theirs is replayed.
    assert 0 <= sum(hashed) - 200 - first_frames + 24 * (bonus == "hashed") <= 48
    replay, slots = module.dataset.replay, np.arange(128)
    stored, novelty = replay.batch(slots, slots), module.dataset.actor.explorer._novelty
    for found, seen in zip(
        replay.keys.T, (stored.observation, stored.next_observation), strict=True
    ):
        assert found.tolist() == novelty.keys(seen.numpy()).tolist()


def fitted(bonus, states, actions, updates):
    """A learned novelty, after it has seen these visits, each one a transition."""
    settings = {"explore": {"bonus": bonus, "count_bonus": 1.0}}
    config = tiny_config(settings | {"network.mlp_units": [64], "network.hidden_units": 64})
    network = make_novelty_network(config, EnvSpec(states.shape[1:], "float32", 2))
    network.observe(states.numpy())
    fields = dict.fromkeys(Batch._fields) | {"number": torch.arange(len(states))}
    batch = Batch(**fields | {"observation": states, "next_observation": states})
    optimizer = torch.optim.Adam(network.trained.parameters(), 0.01)
    for update in range(updates):
        optimizer.param_groups[0]["lr"] = 0.01 * (1 - update / updates)
        optimizer.zero_grad()
        network.learn(batch, actions[:, None])[2].backward()
        optimizer.step()
    return network


@pytest.mark.slow
def test_coin_flips_estimate_the_true_counts():
    """Twenty coins leave each estimate off by a sixth, so six states share each count."""
    visits = torch.tensor([1, 4, 16, 64]).repeat_interleave(6)
    states = torch.eye(24).repeat_interleave(visits, 0)
    novelty = fitted("coin_flip", states, torch.zeros(len(states), dtype=int), 400)(torch.eye(24))
    estimates = novelty[:, 0].view(4, 6).square().mean(1).sqrt()
    assert estimates.tolist() == pytest.approx([1, 1 / 2, 1 / 4, 1 / 8], rel=0.2)
    assert novelty[:, 1].min() > 0.5  # of the action that was never taken


def test_rnd_finds_new_what_it_has_not_seen():
    torch.manual_seed(0)
    seen = torch.randn(64, 2)
    network = fitted("rnd", seen, torch.zeros(64, dtype=int), 100)
    assert network(seen + 4).median() > 20 * network(seen).median()


def test_rnd_divides_by_the_deviation_of_its_discounted_sums():
    network, returns, sums = fitted("rnd", torch.eye(2), torch.zeros(2, dtype=int), 0), 0, []

    def errors(states):
        trained, prior = network.outputs(torch.from_numpy(states))
        return (trained - prior).square().mean((1, 2)).detach().numpy()

    sums.append(returns := errors(np.eye(2, dtype=np.float32)))
    for states in np.random.default_rng(0).standard_normal((50, 2, 2), np.float32):
        network.observe(states)
        sums.append(returns := 0.99 * returns + errors(states))
    assert network.on_host(states)[:, 1] == pytest.approx(errors(states) / np.std(sums), rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"loss.sigma": "standard_error", "explore": {"bonus": "coin_flip", "count_bonus": 1.0}},
        {"loss.sigma": "none", "explore": {"bonus": "rnd", "reward_bonus": 1.0}, "env.count": 2},
        {"algorithm": "sac", "env.id": "Pendulum-v1", "env.normalize_rewards": True}
        | {"explore": {"bonus": "rnd", "count_bonus": 1.0, "reward_bonus": 1.0}},
    ],
)
def test_a_learned_novelty_trains_and_resumes_exactly(settings, tmp_path):
    settings = settings | {"replay.beta_steps": 200}
    whole = fit(tiny_config(settings, tmp_path / "whole"))
    half = fit(tiny_config(settings | {"train.total_steps": 80}, tmp_path / "half"))
    name = "online.novelty.trained.1.output.bias"
    assert not weights(half.dir)[name].equal(weights(whole.dir)[name])
    resume(half.dir, {"train.total_steps": 200})
    assert_same_weights(weights(half.dir), weights(whole.dir))
    assert read_lines(whole.dir / "metrics.jsonl")[-1]["loss/novelty"] > 0


@pytest.mark.parametrize(("kind", "spread"), [(HashedCounts, 1), (AutoCounts, 6)])
def test_the_hash_cuts_a_line_as_often_as_its_planes_offsets_say(kind, spread):
    """Each of 256 planes meets the line at `spread` times a Cauchy draw."""
    visit, _, counts = counter(kind, 1, 1, hash_bits=256)
    visit(np.random.default_rng(0).standard_normal((1000, 1), np.float32), np.zeros(1000, int))
    keys = counts.keys(np.linspace(-3, 3, 20_000, dtype=np.float32)[:, None])
    assert len(set(keys)) == pytest.approx(512 / np.pi * np.arctan(3 / spread), abs=22)


def test_auto_joins_no_cells_of_a_grid_even_after_a_resume():
    (visit, _, first), (_, _, resumed) = counter(AutoCounts, 2, 1), counter(AutoCounts, 2, 1)
    grid = np.float32(list(np.ndindex(30, 30))) / 7
    visit(grid[np.random.default_rng(0).integers(90, size=1000)], np.zeros(1000, int))
    resumed.load_state_dict(first.state_dict())
    assert len(set(resumed.keys(grid))) == 900
