"""Gymnasium's action spaces, as the agent numbers or scales them."""

import itertools
import math
from typing import Any

import gymnasium as gym
import numpy as np

from vdqn_lightning.config.scalars import shown
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.spec import ActionBox
from vdqn_lightning.envs.gym.state import layers

MAX_COMBINATIONS = 1024  # of a MultiDiscrete action; the network has an output for each
MAX_BOX_VALUES = 4096
_LARGEST_BOUND = 1e18  # Larger ones, such as a type's largest value, stand for none.


def action_fields(env: gym.Env[Any, Any], env_id: str) -> dict[str, Any]:
    """Those of `EnvSpec`."""
    space = env.action_space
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
        return {"actions": 1, "box": _action_box(env, env_id)}
    raise InputError(
        f"env.id {env_id} has {type(space).__name__} actions, {space}. They must be Discrete, "
        "a MultiDiscrete of one axis, or a Box: choose another environment, or wrap this one."
    )


def _action_box(env: Any, env_id: str) -> ActionBox:
    space = env.action_space
    if not 0 < space.low.size <= MAX_BOX_VALUES:
        raise InputError(
            f"env.id {env_id} has {space.low.size:,} values in an action. "
            f"The limits are 1 and {MAX_BOX_VALUES:,}."
        )
    if not _is_bounded(space):
        mend = "Give its action_space some, if need be with a wrapper in env.wrappers."
        for outer, inner in itertools.pairwise(layers(env)):
            if _is_bounded(inner.action_space) and not _is_bounded(outer.action_space):
                mend = f"The wrapper {type(outer).__name__} takes them away. Leave it out."
        raise InputError(
            f"env.id {env_id} has unbounded actions, {shown(space)}, and the actor needs bounds, "
            f"within which it always stays. {mend}"
        )
    low, high = map(tuple, np.array([space.low.ravel(), space.high.ravel()], np.float64).tolist())
    return ActionBox(low, high, tuple(map(int, space.shape)), space.dtype.name)


def _is_bounded(space: gym.Space[Any]) -> bool:
    if not isinstance(space, gym.spaces.Box):
        return False
    return bool(abs(np.array([space.low, space.high], np.float64)).max() < _LARGEST_BOUND)
