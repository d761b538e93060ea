"""The two tasks of this study that no library has."""

import gymnasium as gym
import numpy as np
from gymnasium.envs.classic_control import PendulumEnv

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


class SwingUp(PendulumEnv):
    """The pendulum starts hanging, and a step pays 1 only within 18° of upright."""

    def __init__(self) -> None:
        super().__init__()
        self.action_space = gym.spaces.Discrete(3)  # full torque either way, or none

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        super().reset(seed=seed)
        self.state = self.np_random.uniform(-0.05, 0.05, 2) + np.array([np.pi, 0])
        angle, speed = self.state
        return np.float32([np.cos(angle), np.sin(angle), speed]), {}

    def step(self, action: int) -> tuple:
        observation, *_ = super().step(np.array([(action - 1) * self.max_torque]))
        return observation, float(observation[0] > 0.95), False, False, {}


gym.register("KeyDoor-v0", KeyDoor, max_episode_steps=30)
gym.register("SwingUp-v0", SwingUp, max_episode_steps=200)
