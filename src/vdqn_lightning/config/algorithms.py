"""What each algorithm calls its methods."""

from typing import NamedTuple


class Algorithm(NamedTuple):
    labels: dict[str, str]  # by `loss.sigma`
    baseline: str  # the preset of the method without σ


CONTROL_LABEL = "Control"  # as the preset `control` sets it
_ANY = {"novelty": "Novelty"}
ALGORITHMS = {
    "dqn": Algorithm(
        {"variance": "V-DQN", "td": "TD-DQN", "standard_error": "SE-DQN", "none": "DDQN"} | _ANY,
        "ddqn",
    ),
    "sac": Algorithm(
        {"variance": "V-SAC", "td": "TD-SAC", "standard_error": "SE-SAC", "none": "SAC"} | _ANY,
        "sac",
    ),
}
