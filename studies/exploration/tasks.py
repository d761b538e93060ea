"""Tasks for benchmarks/exploration.py."""

import gymnasium as gym
import numpy as np

GRID = np.array([list(row) for row in ("S..#..", "..N#..", "...D..", "K..#.G")])
MOVES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])
SLIP = 0.1


class KeyDoor(gym.Env):
    """The key K opens the door D to the goal G, which pays 1. N pays noise, and moves may slip."""

    observation_space = gym.spaces.Box(0, 1, (3,))
    action_space = gym.spaces.Discrete(len(MOVES))

    def __init__(self, noise: float) -> None:
        self.noise = noise

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        super().reset(seed=seed)
        self.place, self.has_key = (0, 0), False
        return np.zeros(3, np.float32), {}

    def step(self, action: int) -> tuple:
        rng, corner = self.np_random, np.subtract(GRID.shape, 1)
        move = MOVES[rng.integers(len(MOVES)) if rng.random() < SLIP else action]
        ahead = tuple((self.place + move).clip(0, corner).tolist())
        if GRID[ahead] != "#" and (self.has_key or GRID[ahead] != "D"):
            self.place = ahead
        cell = str(GRID[self.place])
        self.has_key |= cell == "K"
        reward = float(cell == "G") + (cell == "N") * self.noise * rng.normal()
        observation = np.float32([*(self.place / corner), self.has_key])
        return observation, reward, cell == "G", False, {"is_success": cell == "G"}


class Scaled(gym.RewardWrapper):
    def __init__(self, env: gym.Env, factor: float) -> None:
        super().__init__(env)
        self.factor = factor

    def reward(self, reward: float) -> float:
        return self.factor * reward


gym.register("KeyDoor-v0", KeyDoor, max_episode_steps=30)
