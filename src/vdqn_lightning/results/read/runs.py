"""One run folder, as a row of the table of runs and as the points of its curves."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vdqn_lightning.config import Config, load_config, migrations, yaml_io
from vdqn_lightning.config.dotted import flatten
from vdqn_lightning.config.schema import EnvConfig
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.games import atari_name
from vdqn_lightning.core.secrets import plain_words, public_name, redacted, without_secrets
from vdqn_lightning.results.read import settings
from vdqn_lightning.results.read.logs import read_log
from vdqn_lightning.runs.folder import RunFolder

RARE_METRICS = {  # Only some tasks have these.
    "success_rate": "eval/success_rate",
    "recent_success_rate": "train/recent_success_rate",
    "distinct_states": "explore/distinct_states",
}
METRICS = {"sigma": "value/sigma_mean", "exploration_rate": "explore/nongreedy_rate"} | RARE_METRICS
POINT_COLUMNS = ["agent_steps", "frames", "return_mean", *METRICS]
_LOGGED = METRICS | {"speed": "time/agent_steps_per_second", "return_mean": "train/episode_return"}
_METRIC_LINES = 250  # A panel shows no more points than this, and parsing all would be slow.
_FEWEST_METRIC_POINTS = 20


@dataclass
class Run:
    """`curves.csv` keeps the fields from `family` to `warnings`."""

    folder: str
    label: str
    game: str  # The name that a suite gave the environment, or else `environment`.
    seed: int
    points: pd.DataFrame  # `POINT_COLUMNS`
    family: str = ""  # The method's name, which the labels of all its settings share.
    environment: str = ""
    role: str = settings.WITH_SIGMA
    status: str = "finished"
    steps: int = 0  # How far it got.
    planned_steps: int = 0
    env_count: int = 1
    diverged_at: float = math.nan
    nonfinite_at: float = math.nan  # The step of its first evaluation that is not finite.
    is_atari: bool = False
    is_atari100k: bool = False
    cuda_graphs: bool = False
    speed: float = math.nan  # Agent steps a second, in training.
    other_exploration: str = ""
    warnings: list[str] = field(default_factory=list)
    raw: float = math.nan  # The score that a saved table gives it.
    settings: dict[str, Any] = field(default_factory=dict)  # These tell it from other runs,
    changes: str = ""  # and these from the defaults.
    env_arguments: str = ""  # They may hold secrets, and are never shown.
    env_sources: dict[str, str] = field(default_factory=dict)
    training_points: pd.DataFrame | None = None  # with training's returns, for want of evaluations
    awaits_evaluation: bool = True  # It has one, or was meant to get one.
    remarks: list[str] = field(default_factory=list)  # What could not be used of its files.


def read_run(path: Path, name: str, at_steps: int | None) -> Run:
    """An `InputError` says why the run is of no use. One that failed is still of use.

    `name` takes the place of the folder's own wherever it is shown.
    """
    folder = RunFolder(path)
    record = folder.read_record()
    if record.get("kind", "fit") != "fit":
        raise InputError(f"A run of `vdqn {record['kind']}`, which draws its own figures.")
    config = _read_config(folder.config)
    flat = config.to_flat()

    def public(message: Any) -> str:
        return plain_words(without_secrets(str(message), flat))

    status = str(record.get("status", "status unknown"))[:40]
    status += f": {public(record['error'])[:300]}" if record.get("error") else ""
    evaluations, remarks = read_log(folder.evaluations, {"return_mean": "return_mean"})
    is_open = status != "finished" and config.eval.every_steps > 0
    is_finite = evaluations["return_mean"] != math.inf
    try:
        metrics, damage = read_log(folder.metrics, _LOGGED, _METRIC_LINES)
    except InputError as error:  # The run's scores can still be used.
        metrics, damage = evaluations.reindex(columns=["frames", *_LOGGED]), [str(error)]
    metrics = metrics[metrics < math.inf]

    def recorded(key: str, default: Any) -> Any:
        return record[key] if type(record.get(key)) is type(default) else default

    lengths = [n for n in recorded("extended_from", []) if type(n) is int and n >= (at_steps or 0)]
    cut_from = at_steps and min([*lengths, config.train.total_steps])
    env_sources, method_sources = settings.sources(
        config, recorded("source_hashes", {}), recorded("method_modules", [])
    )
    whole = settings.learning_settings(config)
    environment = environment_name(config.env, config.eval.env_kwargs)
    game = config.run.game or config.env.id
    is_named = game != config.env.id and atari_name(game) != environment
    engine = recorded("engine", "graph" if config.trainer.cuda_graphs else "")
    return Run(
        folder=str(path.parent / name),
        label=public_name(config.label, flat),
        game=public_name(game, flat) if is_named else environment,
        seed=config.seed,
        points=_with_metrics(evaluations[is_finite], metrics),
        family=public_name(config.method, flat),
        environment=environment,
        role=settings.role(config),
        status=status,
        steps=int(max([recorded("agent_steps", 0), *evaluations.index])),
        planned_steps=config.train.total_steps,
        env_count=whole["env.count"],
        diverged_at=recorded("diverged_at", 0) or math.nan,
        nonfinite_at=evaluations.index[~is_finite].min(),
        is_atari=bool(atari_name(config.env.id)) or config.env.id.startswith("ALE/"),
        is_atari100k=config.is_atari100k,
        cuda_graphs=engine == "graph",
        speed=_speed(metrics["speed"]),
        other_exploration=settings.other_exploration(config, whole),
        warnings=list(dict.fromkeys(map(public, recorded("warnings", [])))),
        settings=settings.learning_settings(config, cut_from) | method_sources,
        changes=settings.spelled_publicly(whole, settings.changed_keys(whole)) or "none",
        env_arguments=str(_environment_arguments(config.env, config.eval.env_kwargs)),
        env_sources=env_sources,
        training_points=_training_points(metrics) if evaluations.empty else None,
        awaits_evaluation=is_open or not evaluations.empty,
        remarks=remarks + damage,
    )


def environment_name(env: EnvConfig, eval_kwargs: dict[str, Any]) -> str:
    """An Atari game as the score tables spell it; any other environment by its id and arguments."""
    shown = redacted(_environment_arguments(env, eval_kwargs)).items()
    arguments = ", ".join(f"{key.removeprefix('env.kwargs.')}={value}" for key, value in shown)
    name = re.sub(r"^ALE/(\w+)-v5$", r"\1", env.id) + (arguments and f" ({arguments})")
    return atari_name(env.id) or name


def _environment_arguments(env: EnvConfig, eval_kwargs: dict[str, Any]) -> dict[str, Any]:
    """Those that make another game, by their dotted names. On Atari they make another method."""
    arguments = {f"env.kwargs.{key}": value for key, value in sorted(env.kwargs.items())}
    arguments |= {f"eval.env_kwargs.{key}": value for key, value in sorted(eval_kwargs.items())}
    return {} if atari_name(env.id) else arguments


def _with_metrics(evaluations: pd.DataFrame, metrics: pd.DataFrame) -> pd.DataFrame:
    """Adds the means of the metrics up to each evaluation or, if those are few, to more points."""
    success = metrics["success_rate"].dropna().reindex(evaluations.index, method="bfill")
    evaluations = evaluations.assign(success_rate=success)
    metrics = metrics.assign(success_rate=math.nan).dropna(subset=list(METRICS), how="all")
    every = max(1, len(metrics) // _FEWEST_METRIC_POINTS)
    many = len(evaluations) >= _FEWEST_METRIC_POINTS
    ends = evaluations if many else metrics.iloc[::-every].sort_index()
    next_end = ends.index.to_series().reindex(metrics.index, method="bfill")
    means = metrics[list(METRICS)].groupby(next_end).mean().join(ends["frames"])
    return pd.concat([evaluations, means]).groupby("agent_steps").first().reset_index()


def _training_points(metrics: pd.DataFrame) -> pd.DataFrame:
    """With training's returns in the place of evaluations."""
    return _with_metrics(metrics[["frames", "return_mean"]].dropna(), metrics)


def _speed(speeds: pd.Series) -> float:
    """Over the whole run. Each line has the speed since the line before."""
    steps = np.diff(speeds[speeds > 0].index, prepend=0)
    seconds = (steps / speeds[speeds > 0]).sum()
    return float(f"{steps.sum() / seconds:.4g}") if seconds else math.nan


def _read_config(path: Path) -> Config:
    if not path.is_file():
        raise InputError("It has no config.yaml, so its method and game are unknown.")
    tree = yaml_io.read_mapping(path)
    try:
        stored = flatten(Config, migrations.config_tree(tree))
        config = load_config(overrides=stored)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if "env.id" not in stored:  # The defaults would make an emptied file a run of V-DQN on Pong.
        raise InputError("Its config.yaml has no env.id, so its game is unknown.")
    return config
