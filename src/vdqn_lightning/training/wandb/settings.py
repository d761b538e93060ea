"""Which W&B run to write to: the config beats W&B's own settings, which beat our defaults."""

import secrets
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import wandb

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.errors import describe
from vdqn_lightning.system.messages import say, warn
from vdqn_lightning.training.wandb import private

END_SECONDS = 30.0  # for the upload at the end, unless WANDB_FINISH_TIMEOUT is set
_END_SECONDS_WITH_MODEL = 300.0
_DEFAULT_PROJECT = "vdqn"


def choose(config: Config, home: Path, known: Mapping[str, Any]) -> wandb.Settings:
    """The settings of `wandb.init`. `known` is the `identity` of the run to go on with, if any."""
    if wandb.run is not None:
        return wandb.run.settings
    # These come from WANDB_* and the settings files. Left on, `relogin` would prompt.
    theirs = wandb.setup(wandb.Settings(relogin=False)).settings
    section = config.wandb
    run_id = known.get("wandb_id") or theirs.run_id
    defaults = {
        "project": known.get("wandb_project", _DEFAULT_PROJECT),
        "entity": known.get("wandb_entity"),
        "run_name": config.run.name,
        "root_dir": str(home),
        "resume": "allow" if run_id else None,
        "quiet": True,
        "finish_timeout": _END_SECONDS_WITH_MODEL if section.log_model else END_SECONDS,
        "finish_timeout_raises": True,
        **private.FLUSH_EVERY_SECOND,
    }
    chosen = {
        "mode": _mode(section.mode, theirs),
        "run_group": section.group,
        "run_tags": section.tags or None,
    }
    if not theirs.sweep_id:  # a sweep's agent chooses these
        run_id = run_id or secrets.token_hex(4)
        chosen |= {"project": section.project, "entity": section.entity, "run_id": run_id}
    values = {key: v for key, v in defaults.items() if key not in theirs.model_fields_set}
    values |= {key: v for key, v in chosen.items() if v is not None}
    return wandb.Settings(**{key: v for key, v in values.items() if v is not None})


def in_effect(settings: wandb.Settings) -> wandb.Settings:
    """`settings`, laid over W&B's own."""
    merged = wandb.setup().settings.clone()
    merged.update_from_settings(settings)
    return merged


def identity(settings: wandb.Settings) -> dict[str, Any]:
    """What finds the run again, in a later job with other environment variables."""
    run = in_effect(settings)
    return {"wandb_id": run.run_id, "wandb_project": run.project, "wandb_entity": run.entity}


def _mode(mode: str, theirs: wandb.Settings) -> str:
    if mode == "auto" and "mode" in theirs.model_fields_set:
        mode = theirs.mode
    if mode in ("offline", "dryrun", "disabled"):
        return mode
    try:
        if _has_login(theirs):
            return "online" if mode == "auto" else mode
    except wandb.Error as error:
        warn(f"W&B logs offline, since its login is unusable ({describe(error)}).")
    else:
        tell = say if mode == "auto" else warn
        tell("W&B logs offline, since it has no login. For one, run `wandb login`.")
    return "offline"


def _has_login(theirs: wandb.Settings) -> bool:
    with ExitStack() as stack:
        # `login` says no in any other mode, and it waits for the server unless it is silent.
        for key, value in (("mode", "online"), ("silent", True)):
            if getattr(theirs, key) != value:
                stack.callback(setattr, theirs, key, getattr(theirs, key))
                setattr(theirs, key, value)
        return wandb.login(verify=False, prompt=False)
