"""Starting a run, or going on with one."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vdqn_lightning.config import Config, with_overrides
from vdqn_lightning.core.errors import Stopped
from vdqn_lightning.runs import stored
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.system import global_rng
from vdqn_lightning.system.files import replace_text
from vdqn_lightning.system.messages import say
from vdqn_lightning.system.signals import deferring_stops, stop_signal
from vdqn_lightning.training import session
from vdqn_lightning.training.distributed import launcher
from vdqn_lightning.training.distributed.placement import Placement
from vdqn_lightning.training.preflight import checks


@dataclass(frozen=True)
class Run:
    dir: Path
    config: Config  # as resolved


def fit(config: Config) -> Run:
    """Train in a new run folder or, with `run.if_exists: resume`, go on in the one there is.

    SIGTERM, SIGUSR1 and Ctrl-C save the run and raise `SystemExit(128 + signal)`.
    """
    folder = stored.folder_for(config)
    name = config.run.name or folder.path.name
    may_resume = config.run.if_exists == "resume"
    return run_in(folder, with_overrides(config, {"run.name": name}), may_resume)


def resume(
    run_dir: str | os.PathLike[str],
    overrides: Mapping[str, Any] | None = None,
    *,
    trust: bool = False,
) -> Run:
    """Go on with a run from its last checkpoint. `trust` allows the imports that it names."""
    folder = RunFolder(run_dir)
    return run_in(folder, stored.config_to_resume(folder, (), overrides, trust), may_resume=True)


def run_in(folder: RunFolder, wanted: Config, may_resume: bool) -> Run:
    with deferring_stops(), global_rng.isolated():
        place = Placement.find(wanted.trainer)
        if place.rank == 0:
            run = _lead(folder, wanted, may_resume, place)
        else:
            run = _follow(folder, wanted, place)
        if number := stop_signal():  # too late to stop this run, but a caller's loop must end
            say(f"Stopped. {run.dir} has finished, so there is nothing to resume.")
            raise Stopped(number)
        return run


def _lead(folder: RunFolder, wanted: Config, may_resume: bool, place: Placement) -> Run:
    config = _settle(folder, wanted, may_resume)
    if _is_finished(folder, config):
        say(f"{folder.path} has finished. Raise train.total_steps to extend it.")
        return Run(folder.path, config)
    network = checks.check_config(config)
    with folder.locked() as lock:
        config = _settle(folder, wanted, may_resume)  # again, now that no one else can write
        checks.check_resumable(config, folder, network)
        checks.warn_of_oddities(config)
        if not folder.holds_run():
            replace_text(folder.config, config.to_yaml())
        with folder.running("fit"):
            # Only now: beside the status `finished`, more steps would pass for done.
            replace_text(folder.config, config.to_yaml())
            return Run(_train(config, folder, place, lock), config)


def _follow(folder: RunFolder, wanted: Config, place: Placement) -> Run:
    """The folder is rank 0's to keep, which may be filling it at this moment."""
    held = folder.holds_run()
    config = _settle(folder, wanted, may_resume=True) if held else stored.resolved(wanted)
    if held and _is_finished(folder, config):
        return Run(folder.path, config)
    checks.check_config(config)
    return Run(_train(config, folder, place), config)


def _settle(folder: RunFolder, wanted: Config, may_resume: bool) -> Config:
    if may_resume and folder.holds_run():
        return stored.continued(stored.stored_config(folder), wanted)
    folder.require_unused("Choose another run.name, or continue it with --resume.")
    return stored.resolved(wanted)


def _is_finished(folder: RunFolder, config: Config) -> bool:
    # In the reverse order of `_lead`'s writes, so that it needs no lock.
    return (
        folder.holds_run()
        and stored.stored_config(folder).train.total_steps == config.train.total_steps
        and folder.read_record().get("status") == "finished"
    )


def _train(config: Config, folder: RunFolder, place: Placement, lock: int | None = None) -> Path:
    if place.starts_ranks:
        return launcher.run_ranks(config, folder.path, place.rank, lock)
    return session.train(config, folder.path, place.rank)
