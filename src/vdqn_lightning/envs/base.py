"""What a simulator gives: `Atari`, `GymSimulator`, or a worker's `Remote` for either.

A simulator has `traits`, `reset(seed, training)`, `step(action)`, `render()`, `close()`,
`load_state_dict(state)` and `state_dict()`, which is None if it cannot go on in mid-episode.
It gives single frames, and takes the agent's actions.
"""

from typing import Any, NamedTuple

from vdqn_lightning.core.spec import Array, EnvSpec

ATARI_EPISODE_STEPS = 27_000
# An environment may call sys.exit(), as when a window closes.
USERS_ERRORS = (Exception, SystemExit)


class Step(NamedTuple):
    """What a step gave. A reset gives only a frame and a mask."""

    frame: Array
    reward: float = 0.0  # to learn from
    score: float = 0.0  # to report: the reward before it was shaped or normalized
    terminated: bool = False
    truncated: bool = False
    life_lost: bool = False  # ends the return, though the episode goes on
    success: bool | None = None  # of the episode so far, if the environment has reported on it
    mask: Array | None = None  # [actions] of bool, if `env.action_mask` is on and one was given
    info: dict[str, Any] | None = None  # the chosen entries that it has
    state: Array | None = None  # what `log.coverage` counts, if that is not the frame


class Traits(NamedTuple):
    spec: EnvSpec
    max_episode_steps: int | None  # the time limit that it enforces itself, if that is known
    steps_per_second: float  # at which its pictures are meant to be watched
    action_names: tuple[str, ...] = ()
    guessed_shapes: tuple[tuple[int, ...], ...] = ()  # whose channels could be at either end
    normalizes_observations: bool = False
    bounds: tuple[Any, Any] = (0, 0)  # of a state's values, for `log.coverage`; equal if unknown
    is_repeatable: bool = True  # known to play the same episode for the same seed and actions
