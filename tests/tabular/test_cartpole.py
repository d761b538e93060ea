import gymnasium
import numpy as np
import pytest

from vdqn_lightning.tabular import cartpole
from vdqn_lightning.tabular.config import CartPoleConfig

pytestmark = pytest.mark.slow  # Numba takes seconds to compile the loops.


@pytest.mark.parametrize(("action", "force_mag"), [(0, 10.0), (1, 10.0), (2, 0.0)])
def test_step_and_failure_match_gymnasium(action, force_mag):
    env = gymnasium.make("CartPole-v1").unwrapped
    env.force_mag = force_mag
    limits = np.array([env.x_threshold, 5, env.theta_threshold_radians, 5])
    failures = 0
    for state in np.random.default_rng(action).uniform(-limits, limits, (1000, 4)):
        env.state, env.steps_beyond_terminated = state, None
        terminated = env.step(min(action, 1))[2]
        ours = cartpole.step(tuple(state), action)
        np.testing.assert_allclose(ours, env.state, rtol=0, atol=1e-14)
        assert cartpole.failed(ours) == terminated
        failures += terminated
    assert 50 < failures < 950


def test_reset_draws_what_gymnasium_draws():
    env = gymnasium.make("CartPole-v1").unwrapped
    env.reset(seed=5)
    np.testing.assert_allclose(cartpole.reset(np.random.default_rng(5)), env.state, atol=1e-16)


def test_cells_match_digitize_inside_and_beyond_the_bounds():
    env = CartPoleConfig()
    bounds = np.array(env.bounds)
    states = np.random.default_rng(0).uniform(-1.5 * bounds, 1.5 * bounds, (2000, 4))
    intervals = [
        np.digitize(values, np.linspace(-bound, bound, bins + 1)[1:-1])
        for values, bound, bins in zip(states.T, bounds, env.bins, strict=True)
    ]
    grid = cartpole.Grid.of(env)
    cells = [cartpole.cell(tuple(state), grid) for state in states]
    assert cells == list(np.ravel_multi_index(intervals, env.bins))
    assert (min(cells), max(cells)) == (0, 18_431)
