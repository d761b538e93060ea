"""`env.normalize_rewards`: the unit in which rewards are learned."""

import numpy as np

from vdqn_lightning.core.spec import Array


class RewardScale:
    """The mean size of the rewards so far, each weighted by its square.

    So one rare prize outweighs many small costs, as it would not in a standard deviation.
    """

    def __init__(self) -> None:
        self.state = np.array([0.0, 0.0, -np.inf])  # Σ|r|³, Σr² and the highest reward

    def observe(self, rewards: Array) -> None:
        cubes, squares, highest = self.state
        squared = rewards * rewards
        self.state[:] = (
            cubes + squared @ abs(rewards),
            squares + squared.sum(),
            max(highest, *rewards),
        )

    @property
    def unit(self) -> float:
        cubes, squares, highest = self.state.tolist()
        size: float = cubes / squares if cubes else 1.0
        # A task that has paid 0 at best has not yet shown its prize. Its costs must stay small.
        return max(size, 1.0) if highest == 0 else size
