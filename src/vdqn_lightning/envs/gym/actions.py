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
    match space := env.action_space:
        case gym.spaces.Discrete():
            return {"actions": int(space.n), "first_action": int(space.start)}
        case gym.spaces.MultiDiscrete() if space.nvec.ndim == 1:
            sizes, starts = tuple(space.nvec.tolist()), tuple(space.start.tolist())
            if math.prod(sizes) <= MAX_COMBINATIONS:
                return {"actions": math.prod(sizes), "action_sizes": sizes, "action_starts": starts}
            problem = f"They make more than {MAX_COMBINATIONS:,} combinations."
        case gym.spaces.Box() if not 0 < space.low.size <= MAX_BOX_VALUES:
            problem = (
                f"Each has {space.low.size:,} values. The limits are 1 and {MAX_BOX_VALUES:,}."
            )
        case gym.spaces.Box() if _is_bounded(space):
            low, high = (tuple(map(float, bound.flat)) for bound in (space.low, space.high))
            box = ActionBox(low, high, tuple(map(int, space.shape)), space.dtype.name)
            return {"actions": 1, "box": box}
        case gym.spaces.Box():
            problem = "The actor cannot take unbounded actions."
            for outer, inner in itertools.pairwise(layers(env)):
                if _is_bounded(inner.action_space) and not _is_bounded(outer.action_space):
                    problem += f" The wrapper {type(outer).__name__} takes their bounds away."
        case _:
            problem = "They must be Discrete, a MultiDiscrete of one axis, or a Box."
    raise InputError(
        f"env.id {env_id} has the actions {shown(space)}. {problem} env.wrappers can change them."
    )


def _is_bounded(space: gym.Space[Any]) -> bool:
    bounds = [space.low, space.high] if isinstance(space, gym.spaces.Box) else np.inf
    return bool(abs(np.array(bounds, np.float64)).max() < _LARGEST_BOUND)
