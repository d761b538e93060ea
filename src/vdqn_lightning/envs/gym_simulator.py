"""Any Gymnasium environment."""

import math
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from vdqn_lightning.config.scalars import shown
from vdqn_lightning.config.schema import EnvConfig
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.spec import ActionBox, Array, EnvSpec
from vdqn_lightning.envs.base import OLD_GYM_ADVICE, Step
from vdqn_lightning.envs.encoding import Encoder
from vdqn_lightning.envs.gym_state import GymState, class_name, layers
from vdqn_lightning.envs.raw_observations import describe_space

MAX_COMBINATIONS = 1024  # of a MultiDiscrete action; the network has an output for each
MAX_BOX_VALUES = 4096
_LARGEST_BOUND = 1e18  # Larger ones, such as a type's largest value, stand for none.
_C_INT_SEEDS = 2**31
_TAKE_ANY_SEED = ("gymnasium.", "vdqn_lightning.")


class GymSimulator:
    def __init__(self, env: gym.Env[Any, Any], config: EnvConfig, limit: int | None) -> None:
        self.env = env
        self.max_episode_steps = limit
        self.steps_per_second = float(env.metadata.get("render_fps") or 30)
        self.info: Mapping[str, Any] = {}
        for space in (env.observation_space, env.action_space):
            if class_name(space).startswith("gym."):
                raise InputError(f"env.id {config.id} has a space of Gym's. {OLD_GYM_ADVICE}")
        actions = _action_fields(env.action_space, config.id)
        names = [class_name(layer) for layer in layers(env)]
        self.encoder = encoder = Encoder(
            env.observation_space, config.channels, _shows_codes(names)
        )
        self.spec = EnvSpec(
            frame_shape=encoder.shape,
            dtype=encoder.dtype,
            input_scale=encoder.input_scale,
            images=tuple(encoder.images),
            binary=encoder.binary,
            raw={"space": describe_space(env.observation_space), "channels": config.channels},
            **actions,
        )
        self._encode, self._env_action = encoder.encode, self.spec.env_action
        self._takes_any_seed = all(name.startswith(_TAKE_ANY_SEED) for name in names)
        self._state = GymState(env)

    def reset(self, seed: int | None) -> Array:
        if seed is not None and not self._takes_any_seed:
            seed %= _C_INT_SEEDS
        self._state.before_reset(seed)
        try:
            result = self.env.reset(seed=seed)
        except TypeError as error:
            if any(f"keyword argument '{name}'" in str(error) for name in ("seed", "options")):
                raise TypeError(f"it takes no seed or no options. {OLD_GYM_ADVICE}") from error
            raise
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise TypeError(f"it did not return (observation, info). {OLD_GYM_ADVICE}")
        observation, info = result
        self.info = info if isinstance(info, Mapping) else {}
        return self._encode(observation)

    def step(self, action: Any) -> Step:
        action = self._env_action(action)
        if (recorded := self._state.actions) is not None:
            recorded.append(action)
        result = self.env.step(action)
        if len(result) == 4:
            raise TypeError(f"it returned four values, not five. {OLD_GYM_ADVICE}")
        observation, reward, terminated, truncated, self.info = result
        if type(reward) is not float:
            reward = float(reward if type(reward) is int else np.asarray(reward).item())
        success = self.info.get("is_success")
        if success is not None:
            success = bool(success)
        frame = self._encode(observation)
        return Step(frame, reward, bool(terminated), bool(truncated), False, success)

    def render(self) -> Array | None:
        drawn = self.env.render() if self.env.render_mode == "rgb_array" else None
        if drawn is None:
            return None
        picture = np.asarray(drawn)
        if picture.dtype.kind in "bf" and picture.max() < 2:  # from 0 to 1, give or take
            picture = np.rint(255.0 * picture)
        return np.asarray(picture.clip(0, 255), np.uint8)

    def state_dict(self) -> dict[str, Any] | None:
        return self._state.save()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._state.restore(state)

    def close(self) -> None:
        self.env.close()


def _action_fields(space: gym.Space[Any], env_id: str) -> dict[str, Any]:
    """Those of `EnvSpec`."""
    if isinstance(space, gym.spaces.Discrete):
        return {"actions": int(space.n), "first_action": int(space.start)}
    if isinstance(space, gym.spaces.MultiDiscrete) and space.nvec.ndim == 1:
        sizes, starts = tuple(space.nvec.tolist()), tuple(space.start.tolist())
        if math.prod(sizes) > MAX_COMBINATIONS:
            raise InputError(
                f"env.id {env_id} has the actions {shown(space)}, which make more than "
                f"{MAX_COMBINATIONS:,} combinations. Offer fewer, with a wrapper in env.wrappers."
            )
        return {"actions": math.prod(sizes), "action_sizes": sizes, "action_starts": starts}
    if isinstance(space, gym.spaces.Box):
        return {"actions": 1, "box": _action_box(space, env_id)}
    raise InputError(
        f"env.id {env_id} has {type(space).__name__} actions, {space}. They must be Discrete, "
        "a MultiDiscrete of one axis, or a Box: choose another environment, or wrap this one."
    )


def _action_box(space: gym.spaces.Box, env_id: str) -> ActionBox:
    if not 0 < space.low.size <= MAX_BOX_VALUES:
        raise InputError(
            f"env.id {env_id} has {space.low.size:,} values in an action. "
            f"The limits are 1 and {MAX_BOX_VALUES:,}."
        )
    bounds = np.array([space.low.ravel(), space.high.ravel()], np.float64)
    if not (space.is_bounded() and abs(bounds).max() < _LARGEST_BOUND):
        raise InputError(
            f"env.id {env_id} has unbounded actions, {shown(space)}, and the actor needs bounds. "
            "Give its action_space some, if need be with a wrapper in env.wrappers."
        )
    low, high = map(tuple, bounds.tolist())
    return ActionBox(low, high, tuple(map(int, space.shape)), space.dtype.name)


def _shows_codes(names: list[str]) -> bool:
    """MiniGrid declares bytes up to 255, but they name objects and colours unless it draws."""
    stock = all(name.startswith(("minigrid.", "gymnasium.")) for name in names[:-1])
    draws = any("RGBImg" in name or "AddRender" in name for name in names)
    return stock and not draws and any(name.startswith("minigrid.") for name in names)
