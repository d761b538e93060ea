"""Saving a Gymnasium environment in mid-episode, where that can be done exactly.

There are two ways. The state of each layer is copied if all are known. Failing that, an episode
that depends only on the generator and the actions is recorded, and played again to restore it.
"""

import copy
from typing import Any

import gymnasium as gym
import numpy as np

# Classes go by name, so that optional packages are not imported and no subclass is taken for its
# parent, which may hold less. The names in the tuples are prefixes.
_ATTRIBUTES = {
    "gymnasium.envs.classic_control.cartpole.CartPoleEnv": ("state", "steps_beyond_terminated"),
    "gymnasium.envs.classic_control.mountain_car.MountainCarEnv": ("state",),
    "gymnasium.envs.classic_control.acrobot.AcrobotEnv": ("state",),
    "gymnasium.wrappers.common.TimeLimit": ("_elapsed_steps",),
}
_STATELESS = (
    "gymnasium.wrappers.common.OrderEnforcing",
    "gymnasium.wrappers.common.PassiveEnvChecker",
    "gymnasium.wrappers.common.RecordEpisodeStatistics",  # its counts reach only `info`
    "gymnasium.wrappers.transform_",
    "gymnasium.wrappers.stateful_action.RepeatAction",
    *(
        f"minigrid.wrappers.{name}Wrapper"
        for name in (
            "ImgObs",
            "OneHotPartialObs",
            "RGBImgObs",
            "RGBImgPartialObs",
            "FullyObs",
            "FlatObs",
            "ViewSize",
            "DictObservationSpace",
        )
    ),
)
_MINATAR = "minatar.gym.BaseEnv"
# These carry nothing from one episode into the next but their generator.
_REPEATABLE = (
    *_STATELESS,
    "gymnasium.envs.classic_control.",
    "gymnasium.envs.toy_text.",
    "gymnasium.envs.box2d.lunar_lander.",
    "gymnasium.wrappers.common.TimeLimit",
    "gymnasium.wrappers.stateful_action.StickyAction",
    "gymnasium.wrappers.stateful_observation.DelayObservation",
    "gymnasium.wrappers.stateful_observation.FrameStackObservation",
    "gymnasium.wrappers.stateful_observation.TimeAwareObservation",
    "minigrid.envs.",
    "vdqn_lightning.envs.",
    _MINATAR,
)


def layers(env: Any) -> list[Any]:
    """From the outermost wrapper to the environment itself."""
    return [env, *layers(env.env)] if isinstance(env, gym.Wrapper) else [env]


def class_name(layer: object) -> str:
    return f"{type(layer).__module__}.{type(layer).__name__}"


def _saves_itself(layer: object) -> bool:
    return hasattr(layer, "state_dict") and hasattr(layer, "load_state_dict")


def _copied_layers(env: gym.Env[Any, Any]) -> list[Any] | None:
    """None if one hides its state. A wrapper with `state_dict` answers for all that it wraps."""
    found = []
    for layer in layers(env):
        found.append(layer)
        if _saves_itself(layer):
            break
        if class_name(layer) not in _ATTRIBUTES and not class_name(layer).startswith(_STATELESS):
            return None
    return found


class GymState:
    """Call `before_reset` at each reset and, if `actions` is a list, append each action."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        self._env = env
        self._copied = _copied_layers(env)
        repeatable = all(class_name(layer).startswith(_REPEATABLE) for layer in layers(env))
        self.actions: list[Any] | None = [] if repeatable and not self._copied else None
        self._start: dict[str, Any] = {}
        # MinAtar has a generator of its own, and its sticky action outlasts a reset.
        core: Any = env.unwrapped
        self._minatar = core.game if class_name(core) == _MINATAR else None

    def before_reset(self, seed: int | None) -> None:
        if seed is not None and self._minatar:
            self._minatar.last_action = 0  # so that the seed alone decides the episode
        if self.actions is None:
            return
        self.actions.clear()
        if self._minatar:
            carried = self._minatar.random.get_state(), self._minatar.last_action
        else:
            carried = self._env.np_random.bit_generator.state  # type: ignore[assignment]
        self._start = {"seed": seed, "carried": carried}

    def save(self) -> dict[str, Any] | None:
        if self.actions is not None:
            return {**self._start, "actions": np.array(self.actions)}
        if self._copied is None:
            return None
        states = [
            layer.state_dict()
            if _saves_itself(layer)
            else {name: getattr(layer, name) for name in _ATTRIBUTES.get(class_name(layer), ())}
            for layer in self._copied
        ]
        return {"layers": copy.deepcopy(states), "rng": self._env.np_random.bit_generator.state}

    def restore(self, state: dict[str, Any]) -> None:
        """The environment must have been reset once, with a seed."""
        if self.actions is not None:
            self._play_again(state["seed"], state["carried"], state["actions"])
            return
        for layer, saved in zip(self._copied or (), copy.deepcopy(state["layers"]), strict=True):
            if _saves_itself(layer):
                layer.load_state_dict(saved)
            else:
                for name in _ATTRIBUTES.get(class_name(layer), ()):
                    setattr(layer, name, saved[name])
        self._env.np_random.bit_generator.state = state["rng"]

    def _play_again(self, seed: int | None, carried: Any, actions: Any) -> None:
        if self._minatar:
            self._minatar.random.set_state(carried[0])
            self._minatar.last_action = carried[1]
        else:
            self._env.np_random.bit_generator.state = carried
        self.before_reset(seed)
        self._env.reset(seed=seed)
        self.actions = actions.tolist() if actions.ndim == 1 else list(actions)
        for action in self.actions:
            self._env.step(action)
