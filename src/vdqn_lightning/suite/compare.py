"""The suite that says whether σ helps on a task: two σ methods, the baseline and the control."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import NonNegativeInt

from vdqn_lightning.config import Config, loading
from vdqn_lightning.config.algorithms import ALGORITHMS, CONTROL_LABEL, EPSILON_KEYS
from vdqn_lightning.config.section import setting
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.suite.config import LaunchConfig
from vdqn_lightning.suite.entries import Entry, Settings, read_games
from vdqn_lightning.suite.plan import Suite, only, plan_suite

_NOT_FLAGS = {
    "seed": "list the seeds with --seeds",
    "run.root": "--out says where the runs go",
    "run.name": "--out says where the runs go",
    "run.label": "the methods have their own labels",
    "run.if_exists": "a comparison always resumes",
}


class CompareFlags(Config, LaunchConfig):
    """Every key that a flag of `vdqn compare` may set."""

    games: tuple[str, ...] = setting((), "Environments; none is the config's env.id.")
    seeds: tuple[NonNegativeInt, ...] = setting(tuple(range(10)), "The seeds, as a list.")


@dataclass(frozen=True)
class Comparison:
    task: Config
    launch: LaunchConfig
    games: list[Entry]
    methods: list[Entry]

    def suite(self, root: Path) -> Suite:
        common = {key: v for key, v in self.task.to_flat().items() if not key.startswith("run.")}
        common["loss.sigma"] = "variance"
        place = {"run.root": str(root)}
        return plan_suite(self.launch, self.games, self.methods, [("", common)], place)


def load_comparison(sources: Iterable[loading.Source], overrides: Settings) -> Comparison:
    """The flags are part of the task, below each method."""
    given = loading.flatten(CompareFlags, overrides)
    for key in given.keys() & _NOT_FLAGS.keys():
        raise InputError(f"--{key} cannot be set here: {_NOT_FLAGS[key]}.")
    if "games" in given and (clash := given.keys() & {"env.id", "run.game"}):
        raise InputError(f"Give --games or --{min(clash)}, not both.")
    layers = loading.read_layers(Config, sources, only(Config, given))
    task = loading.build(Config, layers)
    _check_task(task)
    launch = LaunchConfig, [("", {"seeds": list(range(10))} | only(LaunchConfig, given))]
    game = {"env.id": task.env.id} | ({"name": task.run.game} if task.run.game else {})
    labels, baseline, _ = ALGORITHMS[task.algorithm]
    overlays = {labels["variance"]: "vdqn", labels["td"]: "tddqn", labels["none"]: baseline}
    epsilon = {baseline: _baseline_epsilon(task, layers)}
    methods = [
        Entry(label, [loading.presets_folder() / f"{name}.yaml"], epsilon.get(name, {}))
        for label, name in (overlays | {CONTROL_LABEL: "control"}).items()
    ]
    games = read_games(given.get("games", [game]), Path(), [])
    return Comparison(task, loading.build(*launch), games, methods)


def _baseline_epsilon(task: Config, layers: list[loading.Layer]) -> Settings:
    """The flags for ε reach the baseline too, unless they turn ε off. Then it keeps the files'."""
    *files, flags = ({k: own[k] for k in EPSILON_KEYS if k in own} for _, own in layers)
    if task.explore.epsilon_start or task.explore.epsilon_end or EPSILON_KEYS[0] not in flags:
        return flags
    kept = {key: value for layer in files for key, value in layer.items()}
    kept = kept if loading.build(Config, [("", kept)]).explore.epsilon_start else {}
    return kept | {key: flags[key] for key in EPSILON_KEYS[2:] if key in flags}


def _check_task(task: Config) -> None:
    if task.loss.sigma == "none" or task.explore.c == 0:
        cause = "loss.sigma is none" if task.loss.sigma == "none" else "explore.c is 0"
        raise InputError(
            f"The task's config must explore by σ, but its {cause}. Start from a V-DQN config "
            "such as vdqn_atari or a V-SAC one such as pendulum, or add --loss.sigma variance "
            "--explore.c 0.1 --explore.epsilon_start 0 --explore.epsilon_end 0. The baselines are "
            "made from it."
        )
    if task.explore.candidates == 1:
        raise InputError("explore.candidates is 1, which leaves σ no choice to make.")
    if ":" in task.loss.sigma:
        raise InputError(
            f"loss.sigma is {task.loss.sigma}, which neither V-DQN nor TD-DQN would use. "
            "To compare a σ loss of your own, write a file for `vdqn suite`."
        )
    if not 0 < task.eval.every_steps <= task.train.total_steps:
        raise InputError(
            "The runs would never be evaluated, so there would be nothing to compare. Set "
            f"eval.every_steps between 1 and train.total_steps ({task.train.total_steps:,})."
        )
