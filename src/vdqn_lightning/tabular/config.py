"""Every key of `vdqn tabular`. The defaults are the paper's experiment."""

import math
from collections.abc import Mapping
from dataclasses import field
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, PositiveInt

from vdqn_lightning.config.loading import build, read_layers
from vdqn_lightning.config.presets import Source
from vdqn_lightning.config.schema import FolderConfig, share
from vdqn_lightning.config.section import Section, SettingError, setting

BASELINE = "epsilon_greedy"
# An arm's place here seeds its runs: reordering changes the results of every seed.
Arm = Literal["epsilon_greedy", "warmup", "large_sigma", "combined"]
ARMS = get_args(Arm)
MAX_STATES = 1_000_000
MAX_CURVE_ROWS = 2_000_000
_FOUR = {"min_length": 4, "max_length": 4}


def _weight(default: float, arm: str) -> Any:
    return setting(default, f"Weight of σ when `{arm}` acts.", ge=0, le=1_000_000)


class CartPoleConfig(Section):
    bins: tuple[PositiveInt, ...] = setting(
        (12, 8, 16, 12), "Intervals of position, velocity, angle and angular velocity.", **_FOUR
    )
    bounds: tuple[Annotated[float, Field(ge=0.001, le=1000)], ...] = setting(
        (2.4, 3.0, 0.21, 2.0),
        "The intervals span ± these; what lies beyond joins the outermost.",
        **_FOUR,
    )
    max_episode_steps: int = setting(500, "Time limit.", ge=1, le=10_000)
    time_limit: Literal["terminal", "bootstrap"] = setting(
        "terminal",
        "Whether the return ends at the time limit or is bootstrapped from the next state.",
    )

    def check(self) -> None:
        if (states := math.prod(self.bins)) > MAX_STATES:
            raise SettingError("bins", f"make {states:,} states; the limit is {MAX_STATES:,}")


class LearningConfig(Section):
    episodes: int = setting(30_000, "Training episodes per run.", ge=1)
    alpha: float = setting(0.1, "Step size of Q and σ.", gt=0, le=1)
    gamma: float = share(1.0, "Discount.")


class ArmsConfig(Section):
    epsilon_decay_episodes: int = setting(5000, "Episodes over which ε falls from 1.", ge=0)
    epsilon_end: float = share(0.01, "Final ε of `epsilon_greedy`; the other arms end at 0.")
    sigma_start: float = setting(
        5000.0, "σ₀ of `large_sigma` and `combined`.", ge=0, le=1_000_000_000
    )
    c_warmup: float = _weight(0.5, "warmup")
    c_large_sigma: float = _weight(1.5, "large_sigma")
    c_combined: float = _weight(0.5, "combined")


class EvaluationConfig(Section):
    every_episodes: int = setting(
        200, "Training episodes between evaluations; one more follows the last.", ge=1
    )
    episodes: int = setting(10, "Episodes per evaluation, for each ε.", ge=1, le=1000)
    epsilons: tuple[Annotated[float, Field(ge=0, le=1)], ...] = setting(
        (0.0, 0.05), "Chances of a random action, one evaluation each.", min_length=1, max_length=6
    )


class SequencesConfig(Section):
    count: int = setting(5, "Return sequences in Figs. 5–7.", ge=1, le=7)
    visits: int = setting(5000, "Their greatest length.", ge=1, le=100_000)
    smoothing_visits: int = setting(
        50, "Standard deviation of the Gaussian that gives the trend.", ge=1, le=1000
    )


class TabularConfig(Section):
    seed: int = setting(0, "Seeds everything that is random.", ge=0)
    arms: tuple[Arm, ...] = setting(ARMS, "The arms to run, as a list.", min_length=1)
    runs_per_arm: int = setting(9, "Independent runs of each arm.", ge=1, le=1000)
    threads: int | None = setting(
        None, "Runs at once; null is one per core. No result depends on it.", ge=1, le=256
    )
    run: FolderConfig = field(default_factory=FolderConfig)
    env: CartPoleConfig = field(default_factory=CartPoleConfig)
    train: LearningConfig = field(default_factory=LearningConfig)
    explore: ArmsConfig = field(default_factory=ArmsConfig)
    eval: EvaluationConfig = field(default_factory=EvaluationConfig)
    sequences: SequencesConfig = field(default_factory=SequencesConfig)

    @property
    def evaluated_after(self) -> list[int]:
        """The counts of training episodes at which a run is evaluated."""
        every, last = self.eval.every_episodes, self.train.episodes
        return [*range(every, last, every), last]

    def check(self) -> None:
        if len(set(self.arms)) < len(self.arms):
            raise SettingError("arms", "holds a value twice; keep one")
        evaluations = math.ceil(self.train.episodes / self.eval.every_episodes)
        rows = len(self.arms) * self.runs_per_arm * evaluations * len(self.eval.epsilons)
        if rows > MAX_CURVE_ROWS:
            limit = f"the limit is {MAX_CURVE_ROWS:,}. Raise it, or lower train.episodes"
            raise SettingError("eval.every_episodes", f"gives curves.csv {rows:,} rows; {limit}")


def load_tabular_config(
    *sources: Source, overrides: Mapping[str, Any] | None = None
) -> TabularConfig:
    """Read presets or files, a later one over an earlier, and lay `overrides` over them all."""
    return build(TabularConfig, read_layers(TabularConfig, sources, overrides))
