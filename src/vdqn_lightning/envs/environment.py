"""Episodes on one simulator: the frame stack, the time limit, the score and the mask."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.errors import InputError, RunError
from vdqn_lightning.core.spec import Array, EnvSpec
from vdqn_lightning.envs.base import ATARI_EPISODE_STEPS, Step
from vdqn_lightning.envs.workers import call_all
from vdqn_lightning.system.messages import warn

_SAVED = ("observation", "action_mask", "episode_steps", "episode_return")


def chosen_limit(config: Config, training: bool) -> int | None:
    return (None if training else config.eval.max_episode_steps) or config.env.max_episode_steps


class Environment:
    """Never resets by itself, so the last frame of an episode is always seen."""

    def __init__(self, simulator: Any, config: Config, training: bool) -> None:
        self.name, self.simulator, self.training = config.env.id, simulator, training
        self.spec: EnvSpec = simulator.traits.spec
        self.observation: Array = np.zeros(self.spec.observation_shape, self.spec.dtype)
        # [actions] of bool for the current observation, a new array each step; None if not masked.
        self.action_mask = np.ones(self.spec.actions, bool) if config.env.action_mask else None
        self.episode_steps = 0
        self.episode_return = 0.0  # the whole game's score
        self.state: Array = self.observation  # what `log.coverage` counts of the latest frame
        self._limit: float = math.inf  # A Gymnasium environment has its time limit inside.
        if self.spec.game:
            self._limit = chosen_limit(config, training) or ATARI_EPISODE_STEPS
        elif not (training or simulator.traits.max_episode_steps):
            self._limit = ATARI_EPISODE_STEPS  # An evaluation must end.
        self._config = config
        self._state_when_lent: list[dict[str, Any] | None] = []

    def reset(self, seed: int | None = None) -> Array:
        return self.begin(*call_all("reset", [(self.simulator, (seed, self.training))]))

    def step(self, action: Any) -> Step:
        return self.advance(*call_all("step", [(self.simulator, (action,))]))

    def random_action(self, rng: np.random.Generator) -> Any:
        """One that the current observation allows."""
        if self.action_mask is None:
            return self.spec.random_actions(1, rng).tolist()[0]
        return int(rng.choice(np.flatnonzero(self.action_mask)))

    def begin(self, start: Step) -> Array:
        """Take in the simulator's reset. Returns the first frame, which fills the stack."""
        stack = self.spec.stack
        self.observation = np.concatenate([start.frame] * stack) if stack > 1 else start.frame
        self.episode_steps, self.episode_return = 0, 0.0
        self.state = start.frame if start.state is None else start.state
        if self.action_mask is not None:
            self.action_mask = self._mask(start, start.frame)
        return start.frame

    def advance(self, step: Step) -> Step:
        """Take in the simulator's step, and return it with our time limit applied."""
        observation = step.frame
        if self.spec.stack > 1:
            observation = np.concatenate([self.observation[len(observation) :], observation])
        self.episode_steps += 1
        self.episode_return += step.score
        if self.episode_steps >= self._limit:
            step = step._replace(truncated=True)
        if self.action_mask is not None:
            self.action_mask = self._mask(step, observation)
        self.observation = observation
        self.state = step.frame if step.state is None else step.state
        return step

    def _mask(self, step: Step, observation: Array) -> Array | None:
        if step.mask is not None and step.mask.any():
            return step.mask
        if step.terminated or (step.truncated and not self.training):  # nothing will read it
            return np.ones(self.spec.actions, bool)
        if step.truncated and np.array_equal(observation, self.observation):
            return self.action_mask  # Q knows the state only by its observation
        gave = 'no info["action_mask"]' if step.mask is None else "a mask that allows nothing"
        raise RunError(
            f"env.action_mask is on, but {self.name} gave {gave}. Only a terminated step needs "
            "none: after a truncated one, Q still learns from the best allowed action."
        )

    def state_dict(self) -> dict[str, Any] | None:
        """None if the simulator cannot be restored in mid-episode."""
        if self._state_when_lent:
            return self._state_when_lent[0]
        if (simulator := self.simulator.state_dict()) is None:
            return None
        return {"simulator": simulator} | {name: getattr(self, name) for name in _SAVED}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.simulator.load_state_dict(state["simulator"])
        for name in _SAVED:
            setattr(self, name, state[name])

    def require_lendable(self) -> None:
        """Refuse an evaluation whose settings this instance, made for training, cannot have."""
        settings, own_limit = self._config.eval, self.simulator.traits.max_episode_steps
        needs_longer = (settings.max_episode_steps or 0) > (own_limit or math.inf)
        if settings.env_kwargs or needs_longer:
            key = "eval.env_kwargs" if settings.env_kwargs else "eval.max_episode_steps"
            raise InputError(
                f"{key} needs a second instance of {self.name} beside training's, and none could "
                "be made. If a process can hold only one, set env.workers to 1."
            )

    @contextmanager
    def lent(self) -> Iterator["Environment"]:
        """For an evaluation. Afterwards this episode goes on, if it could be saved."""
        self.require_lendable()
        borrowed = Environment(self.simulator, self._config, training=False)
        borrowed._limit = self._config.eval.max_episode_steps or borrowed._limit
        self._state_when_lent.append(state := self.state_dict())
        try:
            yield borrowed
        finally:
            self._state_when_lent.clear()
        if state is not None:
            self.reset()  # back under training's wrappers
            self.load_state_dict(state)

    def close(self) -> None:
        try:
            self.simulator.close()
        except RunError as error:  # the work is done, and must not count as failed
            warn(str(error))
