import numpy as np
import pytest

from vdqn_lightning.core.errors import InputError
from vdqn_lightning.tabular import weighted_sigma


def direct_sigma(returns, alpha):
    """Eq. 6, with Q written as the weighted sum that Eq. 1 amounts to."""
    weights = (1 - alpha) ** np.arange(len(returns))[::-1]
    q = alpha * weights @ returns
    return np.sqrt(weights @ (returns - q) ** 2 / weights.sum())


@pytest.mark.parametrize("alpha", [0.05, 0.1, 0.5, 1.0])
def test_recursion_equals_the_direct_sum_once_the_start_is_forgotten(alpha):
    returns = np.random.default_rng(0).normal(np.linspace(0, 300, 1000), 20)
    sigmas = weighted_sigma(returns, alpha)
    for n in (600, 601, 1000):
        assert sigmas[n - 1] == pytest.approx(direct_sigma(returns[:n], alpha), rel=1e-9)


def test_early_sigma_is_the_direct_sum_over_returns_that_follow_endless_zeros():
    returns = np.array([3.0, -1.0, 8.0, 8.0, 2.0])
    expected = [direct_sigma(np.r_[np.zeros(500), returns[:n]], 0.1) for n in range(1, 6)]
    np.testing.assert_allclose(weighted_sigma(returns), expected, rtol=1e-12)


def test_sigma_of_a_bernoulli_arm_tends_to_its_standard_deviation():
    returns = np.random.default_rng(0).random((40, 3000)) < 0.2
    sigmas = weighted_sigma(returns, alpha=0.005)
    assert sigmas.shape == returns.shape
    assert sigmas[:, -1].mean() == pytest.approx(0.4, abs=0.01)


@pytest.mark.parametrize(("returns", "alpha"), [([1.0], 0), ([1.0], 1.5)])
def test_bad_arguments_are_refused(returns, alpha):
    with pytest.raises(InputError, match="must be"):
        weighted_sigma(returns, alpha)
