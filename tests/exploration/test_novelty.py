from collections import Counter

import numpy as np

from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.exploration.novelty.counts import Counts
from vdqn_lightning.exploration.novelty.hashed import HashedCounts


def test_exact_counts_equal_a_dictionarys():
    rng, counts, twin = np.random.default_rng(0), Counts(3, max_states=100), Counter()
    for _ in range(100):
        states, actions = rng.integers(5, size=(4, 2)).astype(np.float32), rng.integers(3, size=4)
        counts.observe(states, actions)
        twin.update(zip(map(tuple, states), actions, strict=True))
    states = np.array([[x, y] for x in range(6) for y in range(6)], np.float32)
    expected = [[(1 + twin[tuple(s), a]) ** -0.5 for a in range(3)] for s in states]
    np.testing.assert_allclose(counts(states), expected, rtol=1e-6)


def test_a_full_table_stops_growing_and_never_undercounts():
    counts, states = Counts(1, max_states=10), np.arange(500, dtype=np.float32)[:, None]
    counts.observe(states, np.zeros(500, int))
    assert len(counts.state_dict()["keys"]) == 10
    assert counts.state_dict()["counts"].sum() == 500
    assert (counts(states) <= 2**-0.5).all()


def test_hashed_counts_pool_near_states_whatever_the_units_of_each_feature():
    rng, units = np.random.default_rng(0), np.array([1000, 0.001], np.float32)
    counts = HashedCounts(EnvSpec((2,), "float32", actions=2), 1000, 16, rng)

    def states(*rows):
        return np.array(rows, np.float32) * units

    counts.observe(states(*rng.standard_normal((1000, 2))), np.zeros(1000, int))
    counts.observe(states(*[[1, 1]] * 99), np.ones(99, int))
    bonus = counts(states([1.0001, 1.0001], [1, -1], [-1, 1]))
    np.testing.assert_allclose(bonus, [[1, 0.1], [1, 1], [1, 1]])
