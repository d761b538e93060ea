"""The settings that change with the clock, each as a function of the agent steps."""

from typing import NamedTuple, Self

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.schedules import Linear


class Schedules(NamedTuple):
    epsilon: Linear
    beta: Linear
    c: Linear | None  # None where c is fixed, or adapts to a target rate
    learning_rate_factor: Linear | None  # None where the rate is left to the optimizer

    @classmethod
    def of(cls, config: Config) -> Self:
        explore, replay, optim = config.explore, config.replay, config.optim

        def line(start: float, end: float, steps: int | None) -> Linear:
            return Linear(start, end, config.train.total_steps if steps is None else steps)

        c = rate_factor = None
        if explore.c_end is not None:
            c = line(explore.c, explore.c_end, explore.c_decay_steps)
        if optim.lr_end is not None:
            rate_factor = line(1.0, optim.lr_end / optim.lr, optim.lr_decay_steps)
        return cls(
            epsilon=line(explore.epsilon_start, explore.epsilon_end, config.epsilon_decay_steps),
            beta=line(replay.beta_start, replay.beta_end, replay.beta_steps),
            c=c,
            learning_rate_factor=rate_factor,
        )
