"""Checking the runs that a sweep would start."""

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from vdqn_lightning.config import Config, load_config
from vdqn_lightning.config.scalars import Plain, shown
from vdqn_lightning.config.schema import named_code
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.sweep.goal import require_logged
from vdqn_lightning.sweep.parameters import PRESET, Parameter
from vdqn_lightning.system.messages import warn
from vdqn_lightning.system.plugins import import_callable

MAX_COMBINATIONS = 1_000
ARGUMENTS = "${args}"


@dataclass(frozen=True)
class Command:
    """What a sweep's `vdqn fit` is given, apart from the trial's values."""

    sources: list[str]  # each --config, with ARGUMENTS in the place of the trial's
    overrides: dict[str, Any]


def check_trials(command: Command, parameters: Sequence[Parameter], metric: str | None) -> None:
    for parameter in parameters:
        if parameter.name in command.overrides:
            raise InputError(f"{parameter.name} is both a parameter and a flag of the command.")
    configs = []
    for values in _combinations(parameters):
        try:
            configs.append(config := _config(command, values))
            config.check_prefill()
            _check_logging(config, metric)
        except InputError as error:
            trial = " ".join(f"{name}={shown(value)}" for name, value in values.items())
            raise InputError(f"{error}\nThe trial: {trial}") from None
    _check_named_parts(configs)
    if any(config.loss.sigma == "none" and not _explores_by_chance(config) for config in configs):
        warn(
            "Some trials have no way to explore: loss.sigma is none and ε is 0. Choose a method "
            f"by its preset, as in `{PRESET}: {{values: [vdqn_atari, ddqn_atari]}}`."
        )


def _combinations(parameters: Sequence[Parameter]) -> Iterator[dict[str, Any]]:
    """All of them or, beyond the limit, a sample in which every value occurs."""
    columns = [parameter.probes for parameter in parameters]
    rows: Iterator[tuple[Any, ...]] = itertools.product(*columns)
    if math.prod(map(len, columns)) > MAX_COMBINATIONS:
        count, rng = max(MAX_COMBINATIONS, *map(len, columns)), random.Random(0)
        filled = [list(itertools.islice(itertools.cycle(column), count)) for column in columns]
        rows = zip(*(rng.sample(column, count) for column in filled), strict=True)
    for row in rows:
        yield {parameter.name: value for parameter, value in zip(parameters, row, strict=True)}


def _config(command: Command, values: dict[str, Any]) -> Config:
    flags = {name: Plain(value) for name, value in values.items()}  # as the agent writes them
    preset = flags.pop(PRESET, None)
    sources = [preset if source == ARGUMENTS else source for source in command.sources]
    return load_config([s for s in sources if s is not None], overrides=command.overrides | flags)


def _check_logging(config: Config, metric: str | None) -> None:
    if config.run.name is not None:
        raise InputError("run.name is set, so trials would share a folder. Set run.root instead.")
    if config.wandb.mode in ("offline", "disabled"):
        raise InputError(f"wandb.mode is {config.wandb.mode}, so the sweep would get no results.")
    if metric is not None:
        require_logged(metric, config)


def _check_named_parts(configs: Sequence[Config]) -> None:
    from vdqn_lightning.envs.factory import env_spec  # slow to load, so after the other checks

    for config in {repr((c.env.id, c.env.kwargs)): c for c in configs}.values():
        env_spec(config)
    code = {(k, name) for c in configs for k, names in named_code(c).items() for name in names}
    for key, name in sorted(code):
        if key != "env.id":
            import_callable(key, name)


def _explores_by_chance(config: Config) -> bool:
    explore, network = config.explore, config.network
    return bool(explore.epsilon_start or explore.epsilon_end or network.noisy or network.heads > 1)
