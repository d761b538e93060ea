"""The small interface behind which one Atari game or Gymnasium environment stands."""

from typing import Any, NamedTuple, Protocol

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
    success: bool | None = None  # the environment's own `is_success`, if it reports one
    mask: Array | None = None  # [actions] of bool, if `env.action_mask` is on and one was given
    info: dict[str, Any] | None = None  # the chosen entries that it has


class Traits(NamedTuple):
    """What never changes about a simulator."""

    spec: EnvSpec
    max_episode_steps: int | None  # its own limit, which the caller enforces
    steps_per_second: float  # at which its pictures are meant to be watched
    action_names: tuple[str, ...] = ()
    guessed_shapes: tuple[tuple[int, ...], ...] = ()  # whose channels could be at either end
    normalizes_observations: bool = False


class Simulator(Protocol):
    """Gives single frames, takes the agent's actions, and has no time limit of ours.

    Whatever goes wrong in a user's code comes out as a `RunError` that names the cause.
    """

    traits: Traits

    def reset(self, seed: int | None, training: bool) -> Step: ...

    def step(self, action: Any) -> Step: ...

    def render(self) -> Array | None:
        """[height, width, channels] uint8, if it can draw itself."""

    def state_dict(self) -> dict[str, Any] | None:
        """None if it cannot be restored in mid-episode."""

    def load_state_dict(self, state: dict[str, Any]) -> None: ...

    def close(self) -> None: ...
