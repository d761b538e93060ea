"""All that we use of W&B's client beyond its public interface. A test pins each of these."""

import glob
from contextlib import suppress
from pathlib import Path

import psutil
import wandb

FLUSH_EVERY_SECOND = {"x_transaction_log_flush_interval": 1.0}  # so that a kill loses little


def stretches(settings: wandb.Settings) -> list[Path]:
    """The run's local `.wandb` files, one for each time that it was started."""
    name = f"run-{glob.escape(str(settings.run_id))}.wandb"
    return list(Path(settings.wandb_dir).glob(f"*run-*/{name}"))


def exclude_from_sync(stretch: Path) -> bool:
    """Make `wandb sync` pass over a file. Returns whether it would have uploaded it."""
    marker = stretch.with_suffix(".wandb.synced")
    if pending := stretch.parent.name.startswith("offline-") and not marker.exists():
        marker.touch()
    return pending


def kill_uploader() -> None:
    """Fail every call that waits for the server. The client cannot shorten a timeout once set."""
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if child.name() == "wandb-core":
                child.kill()
