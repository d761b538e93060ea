"""Any Gymnasium environment with discrete actions."""

from typing import Any

import gymnasium as gym
import numpy as np

from vdqn_lightning.config.scalars import shown
from vdqn_lightning.core.errors import InputError, describe
from vdqn_lightning.core.spec import Array, EnvSpec
from vdqn_lightning.envs import gym_state
from vdqn_lightning.envs.base import Step
from vdqn_lightning.envs.encoding import Encoder


class GymSimulator:
    def __init__(self, env_id: str, kwargs: dict[str, Any], render: bool) -> None:
        self.max_episode_steps = gym.spec(env_id).max_episode_steps
        if render:
            kwargs = {**kwargs, "render_mode": "rgb_array"}
        try:
            # -1 drops Gymnasium's time limit, whose count we would have to save as well.
            self._env = gym.make(env_id, max_episode_steps=-1, disable_env_checker=True, **kwargs)
        except Exception as error:
            raise InputError(
                f"Cannot create env.id {env_id} with env.kwargs {shown(kwargs)} "
                f"({describe(error)})."
            ) from error
        actions = self._env.action_space
        if not isinstance(actions, gym.spaces.Discrete):
            kind = "continuous" if isinstance(actions, gym.spaces.Box) else type(actions).__name__
            raise InputError(
                f"env.id {env_id} has {kind} actions, {actions}. Q-learning needs a Discrete "
                "action space: choose another environment, or wrap this one."
            )
        self.steps_per_second = float(self._env.metadata.get("render_fps") or 30)
        self.info: dict[str, Any] = {}
        self._encode = Encoder(self._env.observation_space)
        self.spec = EnvSpec(
            frame_shape=self._encode.shape,
            dtype=self._encode.dtype,
            actions=int(actions.n),
            first_action=int(actions.start),
            input_scale=self._encode.input_scale,
        )

    def reset(self, seed: int | None) -> Array:
        observation, self.info = self._env.reset(seed=seed)
        return self._encode(observation)

    def step(self, action: int) -> Step:
        observation, reward, terminated, truncated, info = self._env.step(
            self.spec.env_action(action)
        )
        self.info = info
        success = info.get("is_success")
        return Step(
            self._encode(observation),
            float(np.asarray(reward).item()),
            bool(terminated),
            bool(truncated),
            success=None if success is None else bool(success),
        )

    def render(self) -> Array | None:
        picture = self._env.render() if self._env.render_mode == "rgb_array" else None
        return None if picture is None else np.asarray(picture, np.uint8)

    def state_dict(self) -> dict[str, Any] | None:
        return gym_state.save(self._env)

    def load_state_dict(self, state: dict[str, Any]) -> None:
        gym_state.restore(self._env, state)

    def close(self) -> None:
        self._env.close()
