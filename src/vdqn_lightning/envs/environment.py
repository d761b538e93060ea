"""Episodes on a simulator: the frame stack, the time limit, the score, and the checks."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from vdqn_lightning.config.scalars import shown
from vdqn_lightning.core.errors import RunError, locate
from vdqn_lightning.core.spec import Array
from vdqn_lightning.envs.atari_worker import RemoteAtari, Worker
from vdqn_lightning.envs.base import USERS_ERRORS, Simulator, Step
from vdqn_lightning.envs.space_checks import ObservationError
from vdqn_lightning.system.messages import warn

_FLOAT32_MAX = float(np.finfo(np.float32).max)


class Environment:
    """Never resets by itself, so the last frame of an episode is always seen."""

    def __init__(
        self, name: str, simulator: Simulator, max_episode_steps: int | None, masked: bool = False
    ) -> None:
        self.name = name
        self.spec = simulator.spec
        self.simulator = simulator
        self.observation: Array = np.zeros(self.spec.observation_shape, self.spec.dtype)
        # [actions] of bool for the current observation, a new array each step; None if not masked.
        self.action_mask: Array | None = np.ones(self.spec.actions, bool) if masked else None
        self.episode_steps = 0
        self.episode_return = 0.0  # the whole game's, unclipped
        self._max_episode_steps = max_episode_steps or math.inf
        self._stacks = self.spec.stack > 1
        self._state_when_lent: list[dict[str, Any] | None] = []

    def reset(self, seed: int | None = None) -> Array:
        """Start an episode and return its first frame, which fills the stack."""
        try:
            frame = self.simulator.reset(seed)
        except USERS_ERRORS as error:
            raise self.failure("reset", error) from error
        self.observation = np.concatenate([frame] * self.spec.stack) if self._stacks else frame
        self.episode_steps, self.episode_return = 0, 0.0
        if self.action_mask is not None:
            self.action_mask = self._read_mask(over=False)
        return frame

    def step(self, action: Any) -> Step:
        try:
            step = self.simulator.step(action)
        except USERS_ERRORS as error:
            raise self.failure("step", error) from error
        frame, reward = step.frame, step.reward
        if not abs(reward) <= _FLOAT32_MAX:
            raise RunError(f"{self.name} returned a reward that is NaN or infinite: {reward}.")
        if self._stacks:
            frame = np.concatenate([self.observation[len(frame) :], frame])
        self.observation = frame
        self.episode_steps += 1
        self.episode_return += reward
        if self.episode_steps >= self._max_episode_steps:
            step = step._replace(truncated=True)
        if self.action_mask is not None:
            self.action_mask = self._read_mask(over=step.terminated or step.truncated)
        return step

    def failure(self, method: str, error: BaseException) -> RunError:
        """How to report what one of the simulator's methods raised."""
        if isinstance(error, ObservationError):
            return RunError(f"{self.name} returned {error}")
        return RunError(f"{self.name} failed in {method}(): {locate(error)}")

    def _read_mask(self, over: bool) -> Array:
        """Once the episode is `over`, a mask that is missing or empty allows every action."""
        given, actions = self.simulator.info.get("action_mask"), self.spec.actions
        if given is None and not over:
            raise RunError(f'env.action_mask is on, but {self.name} gave no info["action_mask"].')
        try:
            mask = np.array(() if given is None else given, np.float64)
        except (TypeError, ValueError):
            mask = np.array(np.nan)
        if over and not mask.any():
            return np.ones(actions, bool)
        allowed: Array = mask == 1
        if mask.shape != (actions,) or np.count_nonzero(mask) != np.count_nonzero(allowed):
            raise RunError(
                f"{self.name} gave the action mask {shown(given)}. It must hold a 0 or a 1 for "
                f"each of the {actions} actions."
            )
        if not allowed.any():
            raise RunError(
                f"{self.name} gave an action mask that allows nothing, though the episode goes on."
            )
        return allowed

    def state_dict(self) -> dict[str, Any] | None:
        """None if the simulator cannot be restored in mid-episode."""
        if self._state_when_lent:
            return self._state_when_lent[0]
        if (simulator := self.simulator.state_dict()) is None:
            return None
        return {
            "simulator": simulator,
            "observation": self.observation,
            "action_mask": self.action_mask,
            "episode_steps": self.episode_steps,
            "episode_return": self.episode_return,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.simulator.load_state_dict(state["simulator"])
        self.observation = state["observation"]
        self.action_mask = state.get("action_mask")  # format 1 has none
        self.episode_steps = state["episode_steps"]
        self.episode_return = state["episode_return"]

    @contextmanager
    def lent(self) -> Iterator[Simulator]:
        """The simulator, for other episodes. Afterwards this one goes on, if it could be saved."""
        self._state_when_lent.append(state := self.state_dict())
        try:
            yield self.simulator
        finally:
            self._state_when_lent.clear()
        if state is not None:
            self.load_state_dict(state)

    def close(self) -> None:
        try:
            self.simulator.close()
        except USERS_ERRORS as error:  # the work is done, and must not count as failed
            warn(str(self.failure("close", error)))


def step_together(envs: Sequence[Environment], actions: Sequence[Any]) -> Iterator[Step]:
    """One step in each, in order. Worker processes go on with theirs until these are read."""
    plans: defaultdict[Worker, dict[int, int]] = defaultdict(dict)
    local = []
    for place, (env, action) in enumerate(zip(envs, actions, strict=True)):
        if isinstance(env.simulator, RemoteAtari):
            plans[env.simulator.worker][env.simulator.index] = action
        else:
            local.append(place)
    for worker, plan in plans.items():
        worker.announce(plan)
    meanwhile = {place: envs[place].step(actions[place]) for place in local}
    return (meanwhile.get(place) or env.step(actions[place]) for place, env in enumerate(envs))


def observations_of(envs: Sequence[Environment]) -> Array:
    return np.array([env.observation for env in envs])


def action_masks(envs: Sequence[Environment]) -> Array | None:
    """[environments, actions], or None without `env.action_mask`."""
    return None if envs[0].action_mask is None else np.array([env.action_mask for env in envs])
