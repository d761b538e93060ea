"""What the config says of each algorithm: its methods, and the keys that belong to it alone."""

from typing import NamedTuple


class Algorithm(NamedTuple):
    labels: dict[str, str]  # by `loss.sigma`
    baseline: str  # the overlay of the method without σ
    own_keys: tuple[str, ...]  # Any other algorithm needs these at their defaults.


CONTROL_LABEL = "Control"  # as the overlay `control` sets it
EPSILON_KEYS = ("explore.epsilon_start", "explore.epsilon_end", "explore.epsilon_decay_steps")
_ANY = {"novelty": "Novelty"}
ALGORITHMS = {
    "dqn": Algorithm(
        {"variance": "V-DQN", "td": "TD-DQN", "standard_error": "SE-DQN", "none": "DDQN"} | _ANY,
        "ddqn",
        (
            *("network.dueling", "network.noisy", "network.quantiles", "network.heads"),
            *("network.mask_prob", "network.prior_scale", "loss.double", "env.action_mask"),
            *(*EPSILON_KEYS, "eval.epsilon", "eval.c", "loss.target", "explore.epsilon_repeat"),
        ),
    ),
    "sac": Algorithm(
        {"variance": "V-SAC", "td": "TD-SAC", "standard_error": "SE-SAC", "none": "SAC"} | _ANY,
        "sac",
        ("explore.candidates", "loss.temperature", "loss.target_entropy"),
    ),
}
