"""Environments such as users write, named in configs as `odd_envs:Name-v0`."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Counter(gym.Env):
    """Shows [a tag drawn for the episode, its step], in an array that it reuses."""

    def __init__(self):
        self.observation_space = spaces.Box(0, np.inf, (2,), np.float32)
        self.action_space = spaces.Discrete(2)
        self._shown = np.zeros(2, np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._shown[:] = self.np_random.integers(2**20), 0
        return self._shown, {}

    def step(self, action):
        self._shown[1] += 1
        return self._shown, 1.0, self.np_random.random() < 0.2, False, {}


class SavedCounter(Counter):
    def state_dict(self):
        return {"shown": self._shown}

    def load_state_dict(self, state):
        self._shown = state["shown"]


class Offset(gym.Env):
    """Pays the action that it receives: -1, 0 or 1."""

    observation_space = spaces.Box(0, 1, (1,), np.float32)
    action_space = spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.ones(1, np.float32), {}

    def step(self, action):
        assert self.action_space.contains(action)
        return np.ones(1, np.float32), float(action), True, False, {}


class Unusual(spaces.Space):
    pass


BYTES = (np.arange(36 * 40 * 3) % 251).astype(np.uint8).reshape(36, 40, 3)
REAL = spaces.Box(-1e3, 1e3, (2,), np.float64)
# For each kind: its space, and the one observation that it shows.
OBSERVATIONS = {
    "float64": (REAL, np.array([0.125, -300.5])),
    "int64": (spaces.Box(-5, 10**6, (2,), np.int64), np.array([-5, 70_000])),
    "scalar": (spaces.Box(0, 1, (), np.float32), np.float32(0.5)),
    "discrete": (spaces.Discrete(3, start=5), 6),
    "multi_discrete": (spaces.MultiDiscrete([2, 3]), np.array([1, 0])),
    "multi_binary": (spaces.MultiBinary(3), np.array([1, 0, 1], np.int8)),
    "tuple": (spaces.Tuple([spaces.Discrete(2), REAL]), (1, np.array([0.5, 999.25]))),
    "dict": (
        spaces.Dict(bytes=spaces.Box(0, 255, (1,), np.uint8), real=REAL),
        {"real": np.array([-0.25, 300.0]), "bytes": np.array([200], np.uint8)},
    ),
    "channels_last": (spaces.Box(0, 255, (36, 40, 3), np.uint8), BYTES),
    "channels_first": (spaces.Box(0, 255, (3, 36, 40), np.uint8), BYTES.transpose(2, 0, 1)),
    "gray": (spaces.Box(0, 255, (36, 40), np.uint8), BYTES[..., 0]),
    "float_image": (spaces.Box(0, 1, (36, 40, 3), np.float64), BYTES / 256),
    "small_grid": (spaces.Box(0, 255, (5, 5, 3), np.uint8), BYTES[:5, :5]),
    "sequence": (spaces.Sequence(spaces.Discrete(2)), (0,)),
    "unusual": (spaces.Dict(mission=Unusual()), {"mission": "go"}),
    "not_bytes": (spaces.Box(0, 255, (1,), np.uint8), np.array([0.5])),
    "wrong_shape": (REAL, np.zeros(3)),
    "nan": (REAL, np.array([0, np.nan])),
}


class Shows(gym.Env):
    action_space = spaces.Discrete(2)

    def __init__(self, kind, reward=0.0):
        self.observation_space, self._observation = OBSERVATIONS[kind]
        self._reward = float(reward)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._observation, {}

    def step(self, action):
        return self._observation, self._reward, False, False, {}


class Painter(Counter):
    """Talks on stdout, and draws pictures of odd size that grow brighter with each step."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, render_mode=None, draws=True):
        super().__init__()
        self.render_mode = render_mode
        self._draws = draws

    def step(self, action):
        print("stepping")
        observation, *_ = super().step(action)
        return observation, 1.0, observation[1] == 4, False, {}

    def render(self):
        return np.full((33, 47, 3), 50 * self._shown[1], np.uint8) if self._draws else None


gym.register("Counter-v0", Counter)
gym.register("SavedCounter-v0", SavedCounter)
gym.register("WrappedCounter-v0", lambda: gym.wrappers.FrameStackObservation(SavedCounter(), 2))
gym.register("Offset-v0", Offset)
gym.register("Shows-v0", Shows, max_episode_steps=5)
gym.register("Painter-v0", Painter)
gym.register("Boxing-v5", Offset)
