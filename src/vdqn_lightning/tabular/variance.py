"""Variance Estimation: the running, exponentially weighted standard deviation of returns."""

from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import ArrayLike, NDArray

from vdqn_lightning.core.errors import InputError


@register_jitable
def update(q: Any, sigma: Any, target: Any, alpha: float) -> tuple[Any, Any]:
    """Q and σ after one more return. Takes arrays in Python and scalars in compiled code."""
    new_q = q + alpha * (target - q)  # Eq. 1
    variance = (1 - alpha) * (sigma**2 + (new_q - q) ** 2) + alpha * (target - new_q) ** 2  # Eq. 7
    return new_q, np.sqrt(variance)


def weighted_sigma(returns: ArrayLike, alpha: float = 0.1) -> NDArray[np.float64]:
    """σ after each of `returns` [..., visits], from Q = σ = 0. It has the shape of `returns`."""
    targets = np.array(returns, dtype=np.float64, ndmin=1)
    if not 0 < alpha <= 1:
        raise InputError(f"alpha must be above 0 and at most 1, not {alpha}.")
    sigmas = np.empty_like(targets)
    q = sigma = 0.0
    for visit in range(targets.shape[-1]):
        q, sigma = update(q, sigma, targets[..., visit], alpha)
        sigmas[..., visit] = sigma
    return sigmas
