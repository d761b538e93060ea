import math

import numpy as np
import pytest

from vdqn_lightning import RunError
from vdqn_lightning.replay.sampling import PrioritizedSampler, UniformSampler
from vdqn_lightning.replay.sum_tree import SumTree
from vdqn_lightning.system.ranks import Ranks

ALMOST_ONE = np.nextafter(1, 0)


def sampler_of(td_errors, alpha=1.0, capacity=10):
    sampler = PrioritizedSampler(np.random.default_rng(0), capacity, alpha, Ranks())
    for slot in range(len(td_errors)):
        sampler.add(slot)
    sampler.update(np.arange(len(td_errors)), np.float32(td_errors))
    return sampler


def priorities(sampler, size):
    return sampler.state_dict(size)["priorities"].tolist()


@pytest.mark.parametrize("batch_size", [1, 32])
@pytest.mark.parametrize("td_errors", [[1, 1, 8], [8, -1, 1]])
def test_priorities_of_1_1_8_are_drawn_10_10_80(td_errors, batch_size):
    sampler = sampler_of(td_errors, capacity=3)
    slots = np.concatenate([sampler.sample(batch_size, 3, 1.0)[0] for _ in range(2500)])
    np.testing.assert_allclose(np.bincount(slots) / len(slots), np.abs(td_errors) / 10, atol=0.02)


def test_alpha_is_the_exponent_of_the_td_error():
    slots, _ = sampler_of([1, 4, 49], alpha=0.5).sample(1000, 3, 1.0)
    np.testing.assert_allclose(np.bincount(slots), [100, 200, 700], atol=1)


def test_a_new_transition_gets_the_largest_priority_so_far():
    sampler = sampler_of([1, 8])
    sampler.update(np.array([1]), np.float32([1]))
    sampler.add(2)
    slots, _ = sampler.sample(1000, 3, 1.0)
    np.testing.assert_allclose(np.bincount(slots), [100, 100, 800], atol=1)


@pytest.mark.parametrize(
    ("beta", "weights"), [(0, [1, 1, 1]), (0.5, [1, 1 / 2, 1 / 4]), (1, [1, 1 / 4, 1 / 16])]
)
def test_importance_weights_are_np_to_the_minus_beta_over_the_batchs_largest(beta, weights):
    slots, found = sampler_of([1, 4, 16]).sample(42, 3, beta)
    assert set(slots) == {0, 1, 2}
    np.testing.assert_allclose(found, np.array(weights)[slots], rtol=1e-5)
    assert found.dtype == np.float32


def test_weights_at_beta_1_undo_the_priorities():
    rng = np.random.default_rng(1)
    values = rng.uniform(1, 10, 50)
    slots, weights = sampler_of(values, capacity=50).sample(20_000, 50, 1.0)
    assert values[slots].mean() > values.mean() + 0.5
    assert np.average(values[slots], weights=weights) == pytest.approx(values.mean(), abs=0.02)


def test_a_td_error_of_0_gets_the_floor():
    sampler = sampler_of([0, 0], alpha=0.5)
    assert priorities(sampler, 2) == pytest.approx([1e-3, 1e-3])
    slots, weights = sampler.sample(10, 2, 1.0)
    assert (np.bincount(slots).tolist(), weights.tolist()) == ([5, 5], [1] * 10)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_td_error_that_is_not_finite_stops_the_run_and_changes_nothing(bad):
    sampler = sampler_of([1, 2])
    with pytest.raises(RunError, match="diverged"):
        sampler.update(np.array([0, 1]), np.float32([50, bad]))
    sampler.add(2)
    assert priorities(sampler, 3) == pytest.approx([1, 2, 2], abs=1e-5)


def test_a_slot_twice_in_one_batch_is_returned_twice_and_changes_the_tree_once():
    sampler = sampler_of([1, 1])
    slots, weights = sampler.sample(4, 2, 1.0)
    assert (slots.tolist(), weights.tolist()) == ([0, 0, 1, 1], [1] * 4)
    sampler.update(slots, np.float32([1, 1, 3, 3]))
    np.testing.assert_allclose(np.bincount(sampler.sample(400, 2, 1.0)[0]), [100, 300], atol=1)


def test_uniform_sampling_draws_the_filled_slots_alike_with_weight_1():
    slots, weights = UniformSampler(np.random.default_rng(0)).sample(20_000, 4, 0.4)
    np.testing.assert_allclose(np.bincount(slots) / 20_000, [0.25] * 4, atol=0.015)
    assert set(weights) == {1}


@pytest.mark.parametrize("capacity", [1, 2, 8, 27, 28, 1000, 4097])
def test_the_tree_finds_what_a_running_sum_does(capacity):
    rng = np.random.default_rng(capacity)
    weights = rng.integers(4, size=capacity).astype(float)
    weights[-1] = 1
    tree = SumTree(capacity)
    tree.set_many(np.arange(capacity - 1), weights[:-1])
    tree.set_one(capacity - 1, 1.0)
    fractions = np.append(rng.random(500), [0, ALMOST_ONE])
    expected = np.searchsorted(weights.cumsum(), fractions * weights.sum(), side="right")
    assert tree.find(fractions).tolist() == expected.tolist()


def test_millions_of_updates_leave_no_drift_and_no_empty_slot_is_drawn():
    rng, tree, plain = np.random.default_rng(0), SumTree(1000), np.zeros(1000)
    filled = rng.choice(900, 500, replace=False)
    for _ in range(4000):  # of 500 each
        plain[filled] = 10 ** rng.uniform(-12, 12, 500)
        tree.set_many(filled, plain[filled])
        assert plain[tree.find(np.array([0, rng.random(), ALMOST_ONE, 1]))].all()
    assert tree.total() == pytest.approx(math.fsum(plain), rel=1e-14)

    tree.set_many(filled, np.full(500, 1e-12))
    assert tree.total() == pytest.approx(500e-12, rel=1e-14, abs=0)
    assert tree.find((np.arange(500) + 0.5) / 500).tolist() == sorted(filled)
