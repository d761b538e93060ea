"""One run folder, read into what a report needs."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vdqn_lightning.config import load_config, yaml_io
from vdqn_lightning.config.loading import flatten
from vdqn_lightning.config.schema import Config, EnvConfig
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.games import game_key, read_table
from vdqn_lightning.results.logs import Series, read_log
from vdqn_lightning.runs.folder import RunFolder

RETURN = "return_mean"
SIGMA = "value/sigma_mean"
EXPLORATION_RATE = "explore/nongreedy_rate"

# A panel shows no more points than this, and parsing all of a run's lines would be slow.
METRIC_LINES = 250


@dataclass(frozen=True)
class Run:
    path: Path
    config: Config
    game: str
    status: str
    steps: int  # how far it got
    planned_steps: int
    series: dict[str, Series]  # RETURN, never empty; SIGMA and EXPLORATION_RATE
    remarks: list[str]  # about parts of its files that could not be used

    @property
    def is_short(self) -> bool:
        return self.status != "finished" and self.steps < self.planned_steps

    def score(self, score_by: str) -> float:
        returns = self.series[RETURN].values
        return float(returns.max() if score_by == "best" else returns[-1])


def read_run(path: Path, at_steps: int | None = None) -> Run:
    """Read a run, as it stood at `at_steps` if given. An `InputError` says why it is of no use."""
    folder = RunFolder(path)
    record = folder.read_record()
    if record.get("kind", "fit") != "fit":
        raise InputError(f"A run of `vdqn {record['kind']}`, which draws its own figures.")
    config = _read_config(folder.config)

    series, damaged = read_log(folder.evaluations, [RETURN])
    remarks = _damage(folder.evaluations, damaged)
    if not len(series[RETURN].steps):
        raise InputError(" ".join([f"It has no evaluation ({_state(record)}).", *remarks]))
    try:
        metrics, damaged = read_log(folder.metrics, [SIGMA, EXPLORATION_RATE], METRIC_LINES)
        series |= metrics
        remarks += _damage(folder.metrics, damaged)
    except InputError as error:  # The run's scores can still be used.
        remarks.append(str(error))

    recorded = record.get("agent_steps")
    steps = max(int(series[RETURN].steps[-1]), recorded if type(recorded) is int else 0)
    if at_steps is not None:
        if steps < at_steps:
            raise InputError(f"It reached {steps:,} of the {at_steps:,} steps asked for.")
        # The clock moves by env.count, so the evaluation due at a step can fall just after it.
        end = at_steps + (config.env.count or config.trainer.world_size)
        series = {key: whole.before(end) for key, whole in series.items()}
        if not len(series[RETURN].steps):
            raise InputError(f"It has no evaluation in its first {at_steps:,} steps.")
    return Run(
        path=path,
        config=config,
        game=game_name(config.env),
        status=_state(record),
        steps=at_steps or steps,
        planned_steps=at_steps or config.train.total_steps,
        series=series,
        remarks=remarks,
    )


def game_name(env: EnvConfig) -> str:
    """An Atari game as the score tables spell it; any other environment by its id and arguments."""
    if name := _atari_names().get(game_key(env.id)):
        return name
    arguments = ", ".join(f"{key}={value}" for key, value in sorted(env.kwargs.items()))
    return re.sub(r"^ALE/(\w+)-v5$", r"\1", env.id) + (arguments and f" ({arguments})")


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


def _state(record: dict[str, Any]) -> str:
    status = str(record.get("status", "status unknown"))[:40]
    return f"{status}: {str(record['error'])[:300]}" if record.get("error") else status


def _damage(path: Path, lines: list[int]) -> list[str]:
    if not lines:
        return []
    more = f" and {len(lines) - 1:,} more" if len(lines) > 1 else ""
    return [f"{path.name}, line {lines[0]}{more}: damaged, not UTF-8 or not finite; skipped."]
