"""The small interface behind which Atari and Gymnasium stand."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from vdqn_lightning.core.spec import Array, EnvSpec

ATARI_EPISODE_STEPS = 27_000
USERS_ERRORS = (
    Exception,
    SystemExit,
)  # an environment may call sys.exit(), as when a window closes
OLD_GYM_ADVICE = (
    "If it was written for the old Gym API, port it to Gymnasium's, or convert it with Shimmy "
    "(https://shimmy.farama.org)."
)


class Step(NamedTuple):
    frame: Array
    reward: float
    terminated: bool
    truncated: bool = False
    life_lost: bool = False  # ends the return, though the episode goes on
    success: bool | None = None  # the environment's own `is_success`, if it reports one


class Simulator(Protocol):
    """Gives single frames, takes the agent's actions, and has no time limit of ours."""

    spec: EnvSpec
    max_episode_steps: int | None  # its own limit, which the caller enforces
    steps_per_second: float  # at which its pictures are meant to be watched
    info: Mapping[str, Any]  # from the latest reset or step

    def reset(self, seed: int | None) -> Array: ...

    def step(self, action: Any) -> Step: ...

    def render(self) -> Array | None:
        """[height, width, 3] uint8, if it can draw itself."""

    def state_dict(self) -> dict[str, Any] | None:
        """None if it cannot be restored in mid-episode."""

    def load_state_dict(self, state: dict[str, Any]) -> None: ...

    def close(self) -> None: ...
