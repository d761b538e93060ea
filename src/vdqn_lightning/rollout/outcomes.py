"""What an episode's last `info` says, as numbers."""

import math

import numpy as np

from vdqn_lightning.core.errors import RunError
from vdqn_lightning.envs.batch import Episode


def outcome(episode: Episode) -> dict[str, float]:
    """Its finite `log.info_keys`, and `success_rate`, 0 or 1, if it reports `is_success`."""
    numbers = {} if episode.success is None else {"success_rate": float(episode.success)}
    for key, value in episode.info.items():
        try:
            number = math.nan if value is None else float(np.asarray(value).item())
        except (TypeError, ValueError):
            raise RunError(
                f"log.info_keys names {key}, but info[{key!r}] is {value!r:.60}, not one number."
            ) from None
        if math.isfinite(number):
            numbers[key] = number
    return numbers
