"""Merging the settings that are asked for with those that a run has stored."""

import functools
import hashlib
import json
import os
import pprint
import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from vdqn_lightning.config import Config, migrations, with_overrides, yaml_io
from vdqn_lightning.config.key import ClassSpec, class_spec
from vdqn_lightning.config.loading import build, read_layers
from vdqn_lightning.config.presets import Source, presets
from vdqn_lightning.config.schema import UncheckedConfig, named_code
from vdqn_lightning.config.section import keys
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.games import atari_name, game_key
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.system.files import absolute

_MAY_CHANGE = tuple(name for name, key in keys(Config).items() if key.resume_may_change)
_FOLDER_KEYS = ("run.root", "run.name", "run.if_exists")  # A run may be moved.
_WANDB_DESTINATION = ("mode", "entity", "project")
_ENGINE_KEYS = ("trainer.cuda_graphs", "trainer.compile")
_EMULATORS_ON_CUDA = 16
_LAST_KEY = "trainer.callbacks"  # of every config.yaml that a run has written
_USE_ANOTHER_NAME = "Choose another run.name, or continue it with --resume."
WITHOUT_CONFIG = "To go on with the settings in last.ckpt, move config.yaml away and resume."


@dataclass(frozen=True)
class Plan:
    """Where a run goes, and its final settings."""

    folder: RunFolder
    config: Config  # as resolved
    stored: Config | None  # what the folder held when the plan was made
    # The keys of `wandb` that came from the caller, not from the folder; True if that is trusted.
    vouched: bool | tuple[str, ...] = field(default=_WANDB_DESTINATION, compare=False)

    def is_finished(self) -> bool:
        # This needs no lock, since the config was read before the status and is written after it.
        return (
            self.stored is not None
            and self.folder.config.exists()  # A resume writes a lost one again.
            and self.stored.train.total_steps == self.config.train.total_steps
            and self.folder.read_record().get("status") == "finished"
        )

    def require_unchanged(self) -> None:
        """Refuse a folder that was taken or changed between the planning and the lock."""
        if self.stored is None:
            self.folder.require_unused(_USE_ANOTHER_NAME)
        elif stored_config(self.folder) != self.stored:
            raise InputError(f"Another process has just changed {self.folder.config}. Try again.")


def plan_fit(config: Config, owns_folder: bool = True, on_cuda: bool = False) -> Plan:
    """A new run or, with `run.if_exists: resume`, the continuation of the one in its folder.

    Only rank 0 owns the folder. The other ranks accept whatever it has written there so far.
    """
    folder = folder_for(config)
    given = {"run.name": config.run.name or folder.path.name}
    if folder.holds_run() and (config.run.if_exists == "resume" or not owns_folder):
        stored = stored_config(folder)
        return Plan(folder, continued(stored, with_overrides(config, given)), stored)
    if owns_folder:
        folder.require_unused(_USE_ANOTHER_NAME)
    if config.network.init_from:  # It is read after the environment may have changed folders.
        given["network.init_from"] = str(absolute(config.network.init_from))
    return Plan(folder, resolved(with_overrides(config, given), on_cuda=on_cuda), None)


def folder_for(config: Config) -> RunFolder:
    """With `if_exists: resume` and no name, the same settings always find the same folder."""
    stem = f"{_env_key(config.env.id).rpartition('/')[2]}-{config.label}"
    stem = re.sub(r"[^a-z0-9_]+", "-", stem.lower()).strip("-")[:80] + f"-seed{config.seed}"
    if config.run.name or config.run.if_exists != "resume":
        return RunFolder.named(config.run.root, config.run.name, stem)
    chosen = chosen_settings(config)
    if os.environ.get("WANDB_SWEEP_ID"):  # trials with equal values are still different runs
        chosen["trial"] = os.environ.get("WANDB_RUN_ID")
    folders = []
    for settings in (chosen, *migrations.naming_settings(chosen)):
        folders.append(RunFolder(Path(config.run.root, f"{stem}-{digest(settings)}")))
    return next(filter(RunFolder.holds_run, folders), folders[0])


def chosen_settings(config: Config) -> dict[str, Any]:
    """Those that a resume may not change and that differ from the defaults, so that a later
    release's new keys are not among them.
    """
    defaults = _fixed_settings(Config())
    return {key: value for key, value in _fixed_settings(config).items() if value != defaults[key]}


def digest(settings: dict[str, Any]) -> str:
    try:
        text = json.dumps(settings, sort_keys=True)
    except TypeError:  # An argument's keys may be tuples, or of several types.
        text = pprint.pformat(settings)
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def resolved(config: Config, stored: Config | None = None, on_cuda: bool = False) -> Config:
    """Fill in the defaults that follow other keys or the device, and are fixed when a run starts.

    The length of a decay is none of them: while it is null, it stretches with the run.
    """
    training_envs, evaluation_envs = _environment_counts(config, on_cuda)
    derived = {
        "env.count": training_envs,
        "eval.env_count": evaluation_envs,
        "replay.beta_steps": config.train.total_steps,
    }
    if stored:  # It may have begun on another device, or with another length.
        before = stored.to_flat()
        derived = {key: before[key] for key in (*derived, *_ENGINE_KEYS)}
    derived_or_own = derived | {"env.atari.sticky_prob": config.env.sticky_prob}
    flat = config.to_flat()
    return with_overrides(config, {k: v for k, v in derived_or_own.items() if flat[k] is None})


def _environment_counts(config: Config, on_cuda: bool) -> tuple[int, int]:
    """How many environments train, and how many evaluate, where the config does not say."""
    ranks = config.trainer.world_size
    if not atari_name(config.env.id):
        return ranks, ranks
    # More would mostly play past the end of a short evaluation.
    useful = config.eval.episodes or config.eval.steps // (5_000 if on_cuda else 10_000)
    if on_cuda:  # One emulator would leave the device idle most of the time.
        training_each = evaluation_each = max(_EMULATORS_ON_CUDA // ranks, 1)
    else:
        training_each, evaluation_each = 1, 8
    return ranks * training_each, ranks * min(max(useful // ranks, 1), evaluation_each)


def continued(stored: Config, wanted: Config) -> Config:
    """`wanted`, as a continuation of `stored`. Refuses each change that would corrupt the run."""
    wanted, source = resolved(wanted, resolved(stored)), wanted.network.init_from
    # The run holds its source's absolute path, and the command may still give the relative one.
    if source and (stored.network.init_from or "").endswith(str(Path(source)).lstrip("~")):
        wanted = with_overrides(wanted, {"network.init_from": stored.network.init_from})
    require_same_run(stored, wanted)
    return wanted


def require_same_run(stored: Config, config: Config) -> None:
    """Refuse a resolved `config` that differs from `stored` where a resume may not."""
    before, after = _fixed_settings(resolved(stored)), _fixed_settings(config)
    total = stored.train.total_steps
    lengths = {
        "optim.lr_decay_steps": stored.optim.lr_decay_steps or total,
        "explore.c_decay_steps": stored.explore.c_decay_steps or total,
        "explore.epsilon_decay_steps": stored.epsilon_decay_steps,
    }
    # A decay may follow the run's length, or stay at the length that it has.
    before |= {key: after[key] for key, length in lengths.items() if after[key] in (None, length)}
    changes = [f"{k} (from {before[k]} to {after[k]})" for k in after if before[k] != after[k]]
    if changes:
        raise InputError(
            f"A resumed run cannot change {', '.join(changes)}. For that, start a new run."
        )


def plan_resume(
    folder: RunFolder,
    sources: Iterable[Source] = (),
    overrides: Mapping[str, Any] | None = None,
    trust: bool = False,
) -> Plan:
    """The folder's own config, with the user's changes."""
    if not (folder.holds_run() or os.path.isfile(folder.last)):  # noqa: PTH113 - never raises
        raise InputError(f"{folder.path} holds no run to resume. Name the run's folder.")
    stored = stored_config(folder)
    layers = read_layers(Config, sources, overrides)
    # A forbidden change is named as such, before any contradiction that it would cause.
    asked: Config = build(UncheckedConfig, layers, base=stored)
    root, name = asked.run.root, asked.run.name or stored.run.name
    is_here = Path(root, name or "").expanduser().resolve() == folder.path.resolve()
    # Whoever names another folder expects this one to stay as it is.
    if not is_here and (root, name) != (stored.run.root, stored.run.name):
        raise InputError(
            f"A resumed run cannot change run.root or run.name: it goes on in {folder.path}. "
            "To branch it, copy that folder and resume the copy."
        )
    wanted = build(Config, (), base=continued(stored, asked))
    named_again = {key for layer in layers for key in layer.values}
    require_trust(wanted, trust, folder.config, ignore=named_again)
    vouched = trust or tuple(key for key in _WANDB_DESTINATION if f"wandb.{key}" in named_again)
    return Plan(folder, wanted, stored, vouched)


def stored_config(folder: RunFolder) -> Config:
    """From `config.yaml` or, where that is gone, from the last checkpoint."""
    if (kind := folder.read_record().get("kind", "fit")) != "fit":
        raise InputError(f"{folder.path} was made by vdqn {kind}, not by vdqn fit.")
    if not folder.config.exists() and folder.last.exists():
        from vdqn_lightning.runs.checkpoint import Checkpoint  # This imports torch.

        return Checkpoint.read(folder.last).config
    try:
        layers = read_layers(Config, [folder.config], None)
        if not any(_LAST_KEY in layer.values for layer in layers):
            raise InputError(f"{folder.config} is cut short: it has no {_LAST_KEY}.")
        return build(Config, layers)
    except InputError as error:
        raise InputError(f"{error}\n{WITHOUT_CONFIG}") from None


def require_trust(config: Config, trust: bool, origin: object, ignore: Container[str]) -> None:
    names = [f"{k}: {', '.join(v)}" for k, v in untrusted_code(config).items() if k not in ignore]
    if names and not trust:
        raise InputError(
            f"{origin} names code to import ({'; '.join(names)}).\n"
            "If you trust it, pass --trust (in Python, trust=True)."
        )


def untrusted_code(config: Config) -> dict[str, list[str]]:
    """`named_code`, without the installed wrappers that vdqn's own presets name."""
    code = named_code(config)
    if code.pop("env.wrappers", None):
        foreign = [w["class_path"] for w in config.env.wrappers if w not in _presets_wrappers()]
        code |= {"env.wrappers": foreign} if foreign else {}
    return code


@functools.cache
def _presets_wrappers() -> list[ClassSpec]:
    tasks = [yaml_io.read_mapping(path) for path in presets("tasks").values()]
    named = [class_spec(item) for task in tasks for item in task.get("env", {}).get("wrappers", ())]
    # A package that is not installed would be looked for in the current folder.
    return [spec for spec in named if find_spec(re.split("[.:]", spec["class_path"])[0])]


def _fixed_settings(config: Config) -> dict[str, Any]:
    flat = config.to_flat() | {"env.id": _env_key(config.env.id)}
    flat["env.atari.sticky_prob"] = config.env.sticky_prob
    return {k: v for k, v in flat.items() if k not in _MAY_CHANGE + _FOLDER_KEYS}


def _env_key(env_id: str) -> str:
    """One name for the spellings of one environment. A user's module keeps its letter case."""
    if atari_name(env_id):
        return game_key(env_id)
    return env_id if ":" in env_id else env_id.strip().lower()
