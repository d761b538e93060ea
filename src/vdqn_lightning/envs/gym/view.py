"""Our environments with Gymnasium's interface, for users' own loops."""

import copy
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.spec import Array
from vdqn_lightning.envs.environment import Environment
from vdqn_lightning.envs.factory import evaluation_env
from vdqn_lightning.envs.gym.function import EnvFunction, using, with_function
from vdqn_lightning.envs.workers import call_all
from vdqn_lightning.runs.checkpoint import Checkpoint
from vdqn_lightning.runs.folder import RunFolder


def make_env(
    config: Config,
    seed: int | None = None,
    render_mode: str | None = None,
    *,
    env: EnvFunction | None = None,
) -> gym.Env[Array, Any]:
    """The config's environment, preprocessed as in evaluation: whole games, rewards unclipped.

    `seed` seeds the first `reset()`. `render_mode="rgb_array"` makes `render()` draw.
    `env` is as for `fit`.
    """
    if render_mode not in (None, "rgb_array"):
        raise ValueError(f"render_mode must be None or 'rgb_array', not {render_mode!r}")
    config = with_function(config, env)
    # The policy of the run that the config names expects a Dict's entries in their stored order.
    last = RunFolder(Path(config.run.root, config.run.name or "")).last
    like = Checkpoint.read(last).spec if last.exists() else None
    with using(env, config.env.id):
        made = evaluation_env(config, render=render_mode is not None, like=like)
    return _GymView(made, seed, render_mode)


class _GymView(gym.Env[Array, Any]):
    def __init__(self, env: Environment, seed: int | None, render_mode: str | None) -> None:
        pace = env.simulator.traits.steps_per_second
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": pace}
        self._env, self._first_seed, self.render_mode = env, seed, render_mode
        spec = env.spec
        low, high = (0, 255) if spec.dtype == "uint8" else (-np.inf, np.inf)
        dtype = np.dtype(spec.dtype).type
        self.observation_space = gym.spaces.Box(low, high, spec.observation_shape, dtype)
        actions = gym.spaces.Discrete(spec.actions) if spec.game else env.simulator.env.action_space
        self.action_space = copy.deepcopy(actions)
        self.action_space.seed(seed)
        env.simulator.env_action = lambda action: action  # `step` is given the environment's own

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        seed, self._first_seed = self._first_seed if seed is None else seed, None
        super().reset(seed=seed)
        if not options:
            self._env.reset(seed)
        elif self._env.spec.game:
            raise ValueError("An Atari game takes no options.")
        else:
            self._env.begin(*call_all("reset", [(self._env.simulator, (seed, False, options))]))
        return self._env.observation.copy(), self._info()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        space, given = self.action_space, action
        is_single = isinstance(space, gym.spaces.Discrete)
        action = int(given) if is_single else np.array(given, space.dtype)
        lost_a_fraction = np.dtype(space.dtype).kind != "f" and np.any(action != np.asarray(given))
        if lost_a_fraction or not space.contains(action):
            raise ValueError(f"{given} is not in {space}")
        step = self._env.step(action)
        info = self._info()
        return self._env.observation.copy(), step.score, step.terminated, step.truncated, info

    def _info(self) -> dict[str, Any]:
        """The environment's own, but with the mask as it was checked."""
        info, mask = getattr(self._env.simulator, "info", {}), self._env.action_mask
        if mask is None:
            return dict(info)
        shape = self._env.spec.action_sizes or mask.shape  # a table can be read in only one way
        is_doubtful = len(shape) > 1 and sum(shape) == mask.size
        return {**info, "action_mask": mask.astype(np.int8).reshape(shape if is_doubtful else -1)}

    def render(self) -> Any:
        return self._env.simulator.render() if self.render_mode else None

    def close(self) -> None:
        self._env.close()
