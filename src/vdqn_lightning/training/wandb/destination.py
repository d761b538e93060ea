"""Which W&B run to write to: the config beats W&B's own settings, which beat our defaults."""

import hmac
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

import wandb
from wandb.sdk.lib import wbauth  # `wandb.login` asks the server, and refuses in offline mode

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.secrets import public_name
from vdqn_lightning.system.messages import say, warn

Fields = dict[str, Any]
_IDENTITY = {"run_id": "wandb_id", "project": "wandb_project", "entity": "wandb_entity"}


def choose(config: Config, home: Path, record: Fields) -> tuple[Fields, Fields]:
    """The settings of `wandb.init`, and the fields of `record` that will find the run again."""
    if wandb.run is not None:  # the user's own
        return {}, {}
    theirs = wandb.setup(wandb.Settings(relogin=False)).settings  # `relogin` would prompt.
    section, login = config.wandb, _login(theirs)
    known = {key: record.get(name) for key, name in _IDENTITY.items()}
    # The keys that the user has just set, unlike those that the folder holds; True with --trust.
    vouched: Any = record.get("wandb_vouched", ["project", "entity"]) if login else True
    own = vouched is True or record.get("wandb_signature") == _signature(known, login)
    name = config.run.name and public_name(config.run.name, config.to_flat())
    ours: Fields = {"project": "vdqn", "run_id": secrets.token_hex(4), "run_name": name}
    ours |= {"root_dir": str(home), "resume": known["run_id"] and "allow", "quiet": True}
    ours |= {"init_timeout": 15, "finish_timeout": 300 if section.log_model else 30}
    ours |= {"finish_timeout_raises": True}
    ours |= {"console": "off", "save_code": False}  # Output and code may hold passwords.
    values = {key: value for key, value in ours.items() if key not in theirs.model_fields_set}
    chosen: Fields = {"run_group": section.group, "run_tags": section.tags}
    if not theirs.sweep_id:  # A sweep's agent chooses these.
        chosen |= known if own else {"run_id": known["run_id"]}
        given = [key for key in ("project", "entity") if vouched is True or key in vouched]
        chosen |= {key: getattr(section, key) for key in given if getattr(section, key)}
    values |= {key: value for key, value in chosen.items() if value}
    values["mode"] = theirs.mode if section.mode == "auto" else section.mode
    identity = {key: values.get(key, getattr(theirs, key)) for key in _IDENTITY}
    fields = {name: identity[key] for key, name in _IDENTITY.items()}
    if values["mode"] in ("online", "shared") and not (login and (own or vouched)):
        tell = warn if login or section.mode != "auto" or "mode" in theirs.model_fields_set else say
        cause = "this login did not begin the run. If you did, resume it with --trust"
        tell(f"W&B logs offline, since {cause if login else 'it has no login. Run `wandb login`'}.")
        values["mode"] = "offline"
    if not (own or vouched):  # The record stays, for a later resume with --trust.
        return values, {"wandb_id": identity["run_id"]}
    return values, fields | ({"wandb_signature": _signature(identity, login)} if login else {})


def _login(theirs: wandb.Settings) -> str:
    with suppress(wandb.Error):  # a key that is malformed
        if auth := wbauth.authenticate_session(host=theirs.base_url, source="vdqn", prompt=False):
            return str(getattr(auth, "api_key", theirs.identity_token_file))
    return ""


def _signature(identity: Fields, login: str) -> str:
    """Only this login can make it, and it does not give the login away."""
    return hmac.new(login.encode(), repr(list(identity.values())).encode(), "sha256").hexdigest()
