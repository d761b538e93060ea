"""Which W&B run to write to: the config beats W&B's own settings, which beat our defaults."""

import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import wandb
from wandb.sdk.lib import wbauth

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.errors import describe
from vdqn_lightning.system.messages import say, warn

_DEFAULT_PROJECT = "vdqn"


def choose(config: Config, home: Path, known: Mapping[str, Any]) -> wandb.Settings:
    """The settings of `wandb.init`. `known` is the `identity` of the run to go on with, if any."""
    if wandb.run is not None:
        return wandb.run.settings
    # From WANDB_* and the settings files. Left on, `relogin` would prompt.
    theirs = wandb.setup(wandb.Settings(relogin=False)).settings
    wish = config.wandb
    run_id = known.get("wandb_id") or theirs.run_id
    defaults = {
        "project": known.get("wandb_project", _DEFAULT_PROJECT),
        "entity": known.get("wandb_entity"),
        "run_name": config.run.name,
        "root_dir": str(home),
        "resume": "allow" if run_id else None,
        "quiet": True,
        "x_transaction_log_flush_interval": 1.0,
    }
    chosen = {
        "mode": _mode(wish.mode, theirs),
        "run_group": wish.group,
        "run_tags": wish.tags or None,
    }
    if not theirs.sweep_id:  # a sweep's agent chooses these
        run_id = run_id or secrets.token_hex(4)
        chosen |= {"project": wish.project, "entity": wish.entity, "run_id": run_id}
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


def _mode(wish: str, theirs: wandb.Settings) -> str:
    if wish == "auto" and "mode" in theirs.model_fields_set:
        wish = theirs.mode
    if wish in ("offline", "dryrun", "disabled"):
        return wish
    try:  # `wandb.login` would ask the server, and rewrite the user's settings file
        if wbauth.authenticate_session(host=theirs.base_url, source="vdqn", prompt=False):
            return "online" if wish == "auto" else wish
    except wandb.Error as error:
        warn(f"W&B logs offline, since its login is unusable ({describe(error)}).")
    else:
        tell = say if wish == "auto" else warn
        tell("W&B logs offline, since it has no login. For one, run `wandb login`.")
    return "offline"
