"""Saving a Gymnasium environment in mid-episode, where that can be done exactly."""

import copy
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
from gymnasium.envs import classic_control
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker

# Exact types: a subclass may hold more.
_ATTRIBUTES: dict[type, tuple[str, ...]] = {
    classic_control.CartPoleEnv: ("state", "steps_beyond_terminated"),
    classic_control.MountainCarEnv: ("state",),
    classic_control.AcrobotEnv: ("state",),
    OrderEnforcing: (),
    PassiveEnvChecker: (),
}


def _layers(env: gym.Env[Any, Any]) -> Iterator[Any]:
    """From the outside in. A wrapper with `state_dict` answers for all that it wraps."""
    yield env
    if isinstance(env, gym.Wrapper) and not _saves_itself(env):
        yield from _layers(env.env)


def _saves_itself(layer: object) -> bool:
    return hasattr(layer, "state_dict") and hasattr(layer, "load_state_dict")


def save(env: gym.Env[Any, Any]) -> dict[str, Any] | None:
    states = []
    for layer in _layers(env):
        if _saves_itself(layer):
            states.append(layer.state_dict())
        elif type(layer) in _ATTRIBUTES:
            states.append({name: getattr(layer, name) for name in _ATTRIBUTES[type(layer)]})
        else:
            return None
    return {"layers": copy.deepcopy(states), "rng": env.np_random.bit_generator.state}


def restore(env: gym.Env[Any, Any], state: dict[str, Any]) -> None:
    """`env` must have been reset once."""
    for layer, saved in zip(_layers(env), copy.deepcopy(state["layers"]), strict=True):
        if _saves_itself(layer):
            layer.load_state_dict(saved)
        else:
            for name in _ATTRIBUTES[type(layer)]:
                setattr(layer, name, saved[name])
    env.np_random.bit_generator.state = state["rng"]
