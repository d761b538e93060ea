"""Keeping W&B's client away from the user's home, and reading its runs back."""

import json
import os
import signal
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from tiny import TINY, tiny_config
from wandb_server import WandbServer

_FEW_UPDATES = {"train.update_every_steps": 20}


def quick_config(overrides=None, folder=None):
    return tiny_config(_FEW_UPDATES | (overrides or {}), folder)


@contextmanager
def sandbox(home):
    """Yields the only server that the client knows of. There is no login yet."""
    home.mkdir()
    with WandbServer() as server, mock.patch.dict(os.environ):
        del os.environ["WANDB_MODE"]
        os.environ.update(WANDB_BASE_URL=server.url, HOME=str(home), NETRC=str(home / "netrc"))
        os.environ.update({f"WANDB_{name}_DIR": str(home) for name in ("CONFIG", "CACHE", "DATA")})
        try:
            yield server
        finally:
            if wandb := sys.modules.get("wandb"):
                wandb.teardown()


def record_of(run_dir):
    return json.loads(Path(run_dir, "run.json").read_text())


def offline_records(folder, kind):
    """Those of one kind, from every stretch that `wandb sync` would upload, the oldest first."""
    from wandb_files import records

    stretches = sorted(Path(folder).glob("wandb/offline-run-*/*.wandb"), key=os.path.getmtime)
    stretches = [file for file in stretches if not file.with_suffix(".wandb.synced").exists()]
    return [getattr(r, kind) for file in stretches for r in records(file) if r.HasField(kind)]


def offline_history(folder):
    return ours(as_dict(row.item) for row in offline_records(folder, "history"))


def as_dict(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def ours(rows):
    """Without the client's own columns."""
    return [{key: v for key, v in row.items() if not key.startswith("_")} for row in rows]


def steps_of(rows):
    return [row["agent_steps"] for row in rows]


@contextmanager
def at_step(step, action):
    """Call `action` once training has logged the line of this step."""
    from vdqn_lightning.training.callbacks.metrics_logging import MetricsLogging

    fire = MetricsLogging.fire

    def fire_and_act(self):
        fire(self)
        if self.module.clock.steps == step:
            action()

    with mock.patch.object(MetricsLogging, "fire", fire_and_act):
        yield


_held = []


def signal_at_step(step, number):
    """For a child process to prepare itself with."""
    _held.append(at_step(step, lambda: signal.raise_signal(number)))
    _held[-1].__enter__()


def forbid_wandb():
    """For a child process to prepare itself with: importing wandb then fails."""
    assert "wandb" not in sys.modules
    sys.modules["wandb"] = None


def flags(run_dir):
    """`quick_config`, for the command line."""
    settings = TINY | _FEW_UPDATES | {"run.root": run_dir.parent, "run.name": run_dir.name}
    return [f"--{key}={value}" for key, value in settings.items()]
