"""One run folder, read into what a report needs."""

import functools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from vdqn_lightning.config import load_config, yaml_io
from vdqn_lightning.config.algorithms import CONTROL_LABEL
from vdqn_lightning.config.loading import flatten
from vdqn_lightning.config.schema import Config, EnvConfig
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.games import game_key, read_table
from vdqn_lightning.results.logs import Floats, Series, read_log
from vdqn_lightning.runs.folder import RunFolder

RETURN = "return_mean"
SIGMA = "value/sigma_mean"
EXPLORATION_RATE = "explore/nongreedy_rate"
PAPER_BAND = (0.01, 0.1)  # The paper chose c so that the exploration rate lies in here.

# The roles that a method can have in a comparison. A control learns σ and does not act on it.
WITH_SIGMA, CONTROL, NO_SIGMA = "sigma", "control", "no_sigma"
DIVERGED = "Q diverged"

FINAL_EVALUATIONS = 5
SCORES: dict[str, tuple[str, Callable[[Floats], Any]]] = {
    "best": ("its best evaluation", np.max),
    "last": ("its last evaluation", lambda returns: returns[-1]),
    "final": (
        f"the mean of its last {FINAL_EVALUATIONS} evaluations (the later half, in a short run)",
        lambda returns: returns[len(returns) // 2 :][-FINAL_EVALUATIONS:].mean(),
    ),
    "area": ("the mean of all its evaluations", np.mean),
}

# A panel shows no more points than this, and parsing all of a run's lines would be slow.
METRIC_LINES = 250
_FEWEST_METRIC_POINTS = 20


@dataclass(frozen=True)
class Run:
    path: Path
    label: str
    game: str  # The name that a suite gave the environment, or else `environment`.
    environment: str
    seed: int
    steps: int  # How far it got.
    planned_steps: int
    series: dict[str, Series]  # It has RETURN, which is never empty, SIGMA and EXPLORATION_RATE.
    status: str = "finished"
    role: str = WITH_SIGMA
    env_count: int = 1
    is_atari: bool = False
    cuda_graphs: bool = False
    diverged_at: int | None = None
    config: Config | None = None  # A run that is read from a report's tables has none.
    scores: dict[str, float] = field(default_factory=dict)  # From before `series` was rounded.
    remarks: list[str] = field(default_factory=list)  # What could not be used of its files.

    @property
    def is_short(self) -> bool:
        return self.status != "finished" and self.steps < self.planned_steps

    @property
    def name(self) -> str:
        return str(self.path) if self.config else f"{self.label} on {self.game}, seed {self.seed}"

    @property
    def state(self) -> str:
        return _state(self.status, self.diverged_at)

    def score(self, score_by: str) -> float:
        """It has the digits of `scores.csv`, so that the file gives the same verdicts again."""
        if score_by in self.scores:
            return self.scores[score_by]
        return float(f"{SCORES[score_by][1](self.series[RETURN].values):.12g}")

    def until(self, steps: int | None) -> "Run":
        """The run as it stood at `steps`. An `InputError` says why it is then of no use."""
        if steps is None:
            return self
        if self.steps < steps:
            raise InputError(
                f"It reached {self.steps:,} of the {steps:,} steps asked for ({self.state})."
            )
        # The clock moves by env.count, so the evaluation due at a step can fall just after it.
        end = steps + self.env_count
        series = {key: whole.before(end) for key, whole in self.series.items()}
        if not (kept := len(series[RETURN].steps)):
            raise InputError(f"It has no evaluation in its first {steps:,} steps.")
        return replace(
            self,
            steps=steps,
            planned_steps=steps,
            series=series,
            scores=self.scores if kept == len(self.series[RETURN].steps) else {},
            diverged_at=self.diverged_at if (self.diverged_at or 0) < end else None,
        )


def read_run(path: Path, at_steps: int | None = None) -> Run:
    """Read a run, as it stood at `at_steps` if given. An `InputError` says why it is of no use."""
    folder = RunFolder(path)
    record = folder.read_record()
    if record.get("kind", "fit") != "fit":
        raise InputError(f"A run of `vdqn {record['kind']}`, which draws its own figures.")
    config = _read_config(folder.config)
    status = str(record.get("status", "status unknown"))[:40]
    status += f": {str(record['error'])[:300]}" if record.get("error") else ""
    counts = {key: value for key, value in record.items() if type(value) is int}

    series, damaged = read_log(folder.evaluations, [RETURN])
    remarks = _damage(folder.evaluations, damaged)
    if not len(series[RETURN].steps):
        state = _state(status, counts.get("diverged_at"))
        raise InputError(" ".join([f"It has no evaluation ({state}).", *remarks]))
    try:
        metrics, damaged = read_log(folder.metrics, [SIGMA, EXPLORATION_RATE], METRIC_LINES)
        remarks += _damage(folder.metrics, damaged)
    except InputError as error:  # The run's scores can still be used.
        metrics = dict.fromkeys([SIGMA, EXPLORATION_RATE], series[RETURN].before(-math.inf))
        remarks.append(str(error))

    environment = environment_name(config.env)
    game = config.run.game or environment
    run = Run(
        path=path,
        label=config.label,
        game=environment if game == config.env.id or atari_name(game) == environment else game,
        environment=environment,
        seed=config.seed,
        steps=max(int(series[RETURN].steps[-1]), counts.get("agent_steps", 0)),
        planned_steps=config.train.total_steps,
        series=series | metrics,
        status=status,
        role=_role(config.to_flat()),
        env_count=config.env.count or config.trainer.world_size,
        is_atari=bool(atari_name(config.env.id)) or config.env.id.startswith("ALE/"),
        cuda_graphs=config.trainer.cuda_graphs,
        diverged_at=counts.get("diverged_at"),
        config=config,
        remarks=remarks,
    )
    return _condensed(run.until(at_steps))


def environment_name(env: EnvConfig) -> str:
    """An Atari game as the score tables spell it; any other environment by its id and arguments."""
    if name := atari_name(env.id):
        return name
    arguments = ", ".join(f"{key}={value}" for key, value in sorted(env.kwargs.items()))
    return re.sub(r"^ALE/(\w+)-v5$", r"\1", env.id) + (arguments and f" ({arguments})")


def atari_name(name: str) -> str | None:
    return _atari_names().get(game_key(name))


def _role(settings: dict[str, Any]) -> str:
    if settings["loss.sigma"] == "none":
        return NO_SIGMA
    weights = ("explore.c", "explore.c_end", "explore.target_rate")
    acts_on_sigma = any(map(settings.get, weights)) and settings["run.label"] != CONTROL_LABEL
    return WITH_SIGMA if acts_on_sigma else CONTROL


def _condensed(run: Run) -> Run:
    """The run with the points and digits that `curves.csv` keeps, from which figures are drawn."""
    returns = run.series[RETURN]
    series = {RETURN: returns.rounded(7)}
    for key in (SIGMA, EXPLORATION_RATE):
        logged = run.series[key]
        if len(returns.steps) >= _FEWEST_METRIC_POINTS:
            ends = returns
        else:
            every = max(1, len(logged.steps) // _FEWEST_METRIC_POINTS)
            ends = Series(*(column[::-every][::-1] for column in logged))
        series[key] = logged.means_up_to(ends).rounded(3)
    return replace(run, series=series, scores={name: run.score(name) for name in SCORES})


def _read_config(path: Path) -> Config:
    if not path.is_file():
        raise InputError("It has no config.yaml, so its method and game are unknown.")
    tree = yaml_io.read_mapping(path)
    try:
        stored = flatten(Config, tree)
        config = load_config(overrides=stored)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if "env.id" not in stored:  # The defaults would make an emptied file a run of V-DQN on Pong.
        raise InputError("Its config.yaml has no env.id, so its game is unknown.")
    return config


@functools.cache
def _atari_names() -> dict[str, str]:
    return {game_key(row["game"]): row["game"] for row in read_table("noop")}


def _state(status: str, diverged_at: int | None) -> str:
    return status if diverged_at is None else f"{status}; {DIVERGED} at {diverged_at:,} steps"


def _damage(path: Path, lines: list[int]) -> list[str]:
    if not lines:
        return []
    more = f" and {len(lines) - 1:,} more" if len(lines) > 1 else ""
    return [f"{path.name}, line {lines[0]}{more}: damaged, not UTF-8 or not finite; skipped."]
