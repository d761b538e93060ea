"""Which runs are seeds of one method. A label alone does not decide it: the settings must agree."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from vdqn_lightning.config.algorithms import ALGORITHMS
from vdqn_lightning.config.schema import Config
from vdqn_lightning.results.discovery import Omission
from vdqn_lightning.results.logs import Floats
from vdqn_lightning.results.runs import Run, atari_name
from vdqn_lightning.results.wording import listed

PAPER_LABELS = ("DDQN", "V-DQN", "TD-DQN")
_FIRST_LABELS = [a.labels[kind] for a in ALGORITHMS.values() for kind in ("none", "variance", "td")]
MAX_DRAWN = 21  # A figure has seven colours, with three dashes each.

# Sections and keys that change neither what is learned nor how it is scored.
_IGNORED_KEYS = {
    *("seed", "run", "log", "checkpoint", "wandb", "env.id", "eval.env_count"),
    *("trainer.accelerator", "trainer.threads", "trainer.devices", "trainer.num_nodes"),
    *("env.workers", "trainer.cuda_graphs", "trainer.loggers"),
}
_WITH_SETTINGS = re.compile(r"(?<=.) \([\w.]+=.*\)'*$")  # A grid labels its runs in this form too.
_LENGTH = "train.total_steps"

Settings = dict[str, str]


@dataclass(frozen=True, eq=False)
class Method:
    name: str  # It is unique in a report.
    label: str  # The name without the settings in parentheses.
    raw: dict[str, Floats]  # by game, `[runs]`
    runs: dict[str, list[Run]] = field(default_factory=dict)  # by game, in the order of `raw`

    @property
    def is_published(self) -> bool:
        return not self.runs

    @property
    def role(self) -> str | None:
        return next((run.role for runs in self.runs.values() for run in runs), None)

    @property
    def settings(self) -> set[str]:
        """The `key=value` parts of its name."""
        return set(re.findall(r"[\w.]+=(?:\[.*?\]|[^,)]*)", self.name.removeprefix(self.label)))


def learning_settings(config: Config | None, at_steps: int | None = None) -> Settings:
    """The settings that matter, as text. A key that is null equals what it resolves to."""
    if config is None:
        return {}
    flat = config.to_flat()
    flat["env.count"] = config.env.count or config.trainer.world_size
    flat["explore.epsilon_decay_steps"] = config.epsilon_decay_steps
    flat |= {f"env.kwargs.{key}": value for key, value in flat.pop("env.kwargs").items()}
    if at_steps is not None:
        del flat[_LENGTH]  # The runs are cut to one length, but their schedules may still differ.
    for key, steps in config.schedule_lengths.items():
        if steps in (None, config.train.total_steps):
            # Uncut, it counts as null, or else a difference in length would be named twice.
            flat[key] = None if at_steps is None else config.train.total_steps
    return {
        key: _text(value)
        for key, value in flat.items()
        if key not in _IGNORED_KEYS and key.partition(".")[0] not in _IGNORED_KEYS
    }


def group_runs(
    runs: Sequence[Run], normalizable: Collection[str], score_by: str, at_steps: int | None
) -> tuple[list[Method], list[str], list[Omission]]:
    """The methods, warnings about their settings, and the runs left out as repeats.

    The `normalizable` games are aggregated, so a label is split alike on all of them. Any other
    environment stands alone.
    """
    by_label: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in runs:
        by_label[run.label, "" if run.game in normalizable else run.game].append(run)

    named: dict[tuple[str, str], list[Run]] = defaultdict(list)
    warnings = []
    for (label, alone), labelled in by_label.items():
        settings = [learning_settings(run.config, at_steps) for run in labelled]
        by_game = defaultdict(list)
        for run, own in zip(labelled, settings, strict=True):
            by_game[run.game].append(own)
        keys = sorted({key for group in by_game.values() for key in _differing(group)})
        variants = defaultdict(list)
        for run, own in zip(labelled, settings, strict=True):
            detail = ", ".join(f"{key}={own.get(key, 'unset')}" for key in keys)
            name = f"{label} ({detail})" if keys else label
            named[_WITH_SETTINGS.sub("", label), name].append(run)
            variants[name].append(own)
        if keys:
            warnings.append(
                f"Runs labelled {label}{alone and ' on '}{alone} differ in {listed(keys)}, "
                f"so they count as {len(variants)} methods."
            )
        warnings += [
            f"{name} is aggregated over games that were run with different {listed(across)}."
            for name, members in variants.items()
            if (across := _differing(members))
        ]

    methods: list[Method] = []
    repeats: list[Omission] = []
    for label, name in sorted(named, key=_label_order):
        kept = _one_run_a_seed(named[label, name], repeats)
        raw = {game: np.array([run.score(score_by) for run in kept[game]]) for game in kept}
        methods.append(Method(unused_name(name, methods), label, raw, kept))
    return methods, warnings, repeats


def with_distinct_games(runs: Sequence[Run], with_published: bool) -> list[Run]:
    """Where one name stands for several environments, each gets its own in parentheses."""
    environments = defaultdict(set)
    for run in runs:
        environments[run.game].add(run.environment)
        if with_published and atari_name(run.game) == run.game:
            environments[run.game].add(run.game)
    return [
        replace(run, game=f"{run.game} ({run.environment})")
        if len(environments[run.game]) > 1 and run.game != run.environment
        else run
        for run in runs
    ]


def unused_name(name: str, methods: Iterable[Method]) -> str:
    taken = {method.name for method in methods}
    while name in taken:
        name += "'"
    return name


def _one_run_a_seed(runs: list[Run], repeats: list[Omission]) -> dict[str, list[Run]]:
    """A copy or a second try is no independent sample. The one that got furthest stays."""
    kept: dict[str, list[Run]] = {}
    for run in sorted(runs, key=lambda r: (r.game, r.seed, -r.steps, r.path)):
        seeds = kept.setdefault(run.game, [])
        if seeds and seeds[-1].seed == run.seed:
            why = f"Same settings and seed ({run.seed}) as {seeds[-1].path}."
            repeats.append(Omission(str(run.path), why))
        else:
            seeds.append(run)
    return kept


def _differing(settings: Sequence[Settings]) -> list[str]:
    keys = set().union(*settings)
    return sorted(key for key in keys if len({own.get(key) for own in settings}) > 1)


def _label_order(label_and_name: tuple[str, str]) -> tuple[int, str]:
    label, name = label_and_name
    return (*_FIRST_LABELS, label).index(label), name


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
