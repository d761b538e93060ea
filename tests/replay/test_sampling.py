import math

import numba
import numpy as np
import pytest

from vdqn_lightning import RunError
from vdqn_lightning.replay import sum_tree
from vdqn_lightning.replay.compiled import compiled
from vdqn_lightning.replay.sampling import PrioritizedSampler, UniformSampler
from vdqn_lightning.system.ranks import Ranks

ALMOST_ONE = np.nextafter(1, 0)


def sampler_of(td_errors, alpha=1.0, capacity=10):
    sampler = PrioritizedSampler(np.random.default_rng(0), capacity, alpha, Ranks())
    sampler.add(0, len(td_errors))
    sampler.update(np.arange(len(td_errors)), np.float32(td_errors))
    return sampler


def draw(sampler, count, size, beta):
    (slots,), (weights,) = sampler.sample((1, count), size, beta)
    return slots, weights


def find(tree, fractions):
    slots, weights = np.empty((len(fractions), 1), np.int64), np.empty((len(fractions), 1))
    sum_tree.find(tree, fractions.reshape(-1, 1), slots, weights)
    return slots.ravel()


def priorities(sampler, size):
    return sampler.state_dict(size)["priorities"].tolist()


@pytest.mark.parametrize("batch_size", [1, 32])
@pytest.mark.parametrize("td_errors", [[1, 1, 8], [8, -1, 1]])
def test_priorities_of_1_1_8_are_drawn_10_10_80(td_errors, batch_size):
    sampler = sampler_of(td_errors, capacity=3)
    slots = np.concatenate([draw(sampler, batch_size, 3, 1.0)[0] for _ in range(2500)])
    np.testing.assert_allclose(np.bincount(slots) / len(slots), np.abs(td_errors) / 10, atol=0.02)


def test_alpha_is_the_exponent_of_the_td_error():
    slots, _ = draw(sampler_of([1, 4, 49], alpha=0.5), 1000, 3, 1.0)
    np.testing.assert_allclose(np.bincount(slots), [100, 200, 700], atol=1)


def test_a_new_transition_gets_the_largest_priority_so_far():
    sampler = sampler_of([1, 8])
    sampler.update(np.array([1]), np.float32([1]))
    sampler.add(2, 3)
    slots, _ = draw(sampler, 1000, 3, 1.0)
    np.testing.assert_allclose(np.bincount(slots), [100, 100, 800], atol=1)


@pytest.mark.parametrize(
    ("beta", "weights"), [(0, [1, 1, 1]), (0.5, [1, 1 / 2, 1 / 4]), (1, [1, 1 / 4, 1 / 16])]
)
def test_importance_weights_are_np_to_the_minus_beta_over_the_batchs_largest(beta, weights):
    slots, found = draw(sampler_of([1, 4, 16]), 42, 3, beta)
    assert set(slots) == {0, 1, 2}
    np.testing.assert_allclose(found, np.array(weights)[slots], rtol=1e-5)
    assert found.dtype == np.float32


def test_weights_at_beta_1_undo_the_priorities():
    rng = np.random.default_rng(1)
    values = rng.uniform(1, 10, 50)
    slots, weights = draw(sampler_of(values, capacity=50), 20_000, 50, 1.0)
    assert values[slots].mean() > values.mean() + 0.5
    assert np.average(values[slots], weights=weights) == pytest.approx(values.mean(), abs=0.02)


def test_a_td_error_of_0_gets_the_floor():
    sampler = sampler_of([0, 0], alpha=0.5)
    assert priorities(sampler, 2) == pytest.approx([1e-3, 1e-3])
    slots, weights = draw(sampler, 10, 2, 1.0)
    assert (np.bincount(slots).tolist(), weights.tolist()) == ([5, 5], [1] * 10)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_td_error_that_is_not_finite_stops_the_run_and_changes_nothing(bad):
    sampler = sampler_of([1, 2])
    with pytest.raises(RunError, match="diverged"):
        sampler.update(np.array([0, 1]), np.float32([50, bad]))
    sampler.add(2, 3)
    assert priorities(sampler, 3) == pytest.approx([1, 2, 2], abs=1e-5)


def test_a_slot_twice_in_one_batch_is_returned_twice_and_changes_the_tree_once():
    sampler = sampler_of([1, 1])
    slots, weights = draw(sampler, 4, 2, 1.0)
    assert (slots.tolist(), weights.tolist()) == ([0, 0, 1, 1], [1] * 4)
    sampler.update(slots, np.float32([1, 1, 3, 3]))
    np.testing.assert_allclose(np.bincount(draw(sampler, 400, 2, 1.0)[0]), [100, 300], atol=1)


def test_uniform_sampling_draws_the_filled_slots_alike_with_weight_1():
    slots, weights = draw(UniformSampler(np.random.default_rng(0)), 20_000, 4, 0.4)
    np.testing.assert_allclose(np.bincount(slots) / 20_000, [0.25] * 4, atol=0.015)
    assert set(weights) == {1}


@pytest.mark.parametrize("capacity", [1, 2, 8, 27, 28, 1000, 4097])
def test_the_tree_finds_what_a_running_sum_does(capacity):
    rng = np.random.default_rng(capacity)
    weights = rng.integers(4, size=capacity).astype(float)
    weights[-1] = 1
    tree = sum_tree.empty(capacity)
    sum_tree.put(tree, np.arange(capacity - 1), weights[:-1])
    sum_tree.put(tree, np.array([capacity - 1]), np.ones(1))
    fractions = np.append(rng.random(500), [0, ALMOST_ONE])
    expected = np.searchsorted(weights.cumsum(), fractions * weights.sum(), side="right")
    assert find(tree, fractions).tolist() == expected.tolist()


def test_millions_of_updates_leave_no_drift_and_no_empty_slot_is_drawn():
    rng, tree, plain = np.random.default_rng(0), sum_tree.empty(1000), np.zeros(1000)
    filled = rng.choice(900, 500, replace=False)
    for _ in range(4000):  # of 500 each
        plain[filled] = 10 ** rng.uniform(-12, 12, 500)
        sum_tree.put(tree, filled, plain[filled])
        assert plain[find(tree, np.array([0, rng.random(), ALMOST_ONE, 1]))].all()
    assert tree[1] == pytest.approx(math.fsum(plain), rel=1e-14)

    sum_tree.put(tree, filled, np.full(500, 1e-12))
    assert tree[1] == pytest.approx(500e-12, rel=1e-14, abs=0)
    assert find(tree, (np.arange(500) + 0.5) / 500).tolist() == sorted(filled)


@pytest.mark.slow
def test_a_damaged_cache_of_compiled_loops_costs_only_time(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def double(x):
        return 2 * x

    assert compiled(double)(1) == 2
    cached = list(tmp_path.rglob("*.nb?"))
    assert cached
    for file in cached:
        file.write_bytes(file.read_bytes()[:40])
    assert compiled(double)(2) == 4
