"""Starting a run, or going on with one.

A config goes one way: `config` reads it, `runs.stored` merges it with the folder's run into a
`Plan`, `preflight` checks the plan, and `session` builds from it. Only the merge changes a value.
"""

import os
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lightning import Callback

from vdqn_lightning.config.schema import Config, named_code
from vdqn_lightning.core.errors import InputError, Stopped
from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.envs.gym.function import EnvFunction, using, with_function
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.runs.stored import Plan, plan_fit, plan_resume
from vdqn_lightning.system import global_rng
from vdqn_lightning.system.devices import choose_accelerator
from vdqn_lightning.system.files import replace_text
from vdqn_lightning.system.messages import say, warned
from vdqn_lightning.system.plugins import search_current_folder
from vdqn_lightning.system.signals import deferring_stops, stop_signal
from vdqn_lightning.training import session
from vdqn_lightning.training.callbacks.users import checked_callbacks
from vdqn_lightning.training.distributed import launcher
from vdqn_lightning.training.distributed.placement import find_place
from vdqn_lightning.training.preflight import checks
from vdqn_lightning.training.source_hashes import recording_sources

_TRAINING = threading.RLock()


@dataclass(frozen=True)
class Run:
    """What `fit` and `resume` return: the run's folder `dir`, and its resolved `config`."""

    dir: Path
    config: Config

    def __fspath__(self) -> str:
        """A run stands for its folder, wherever a path is taken."""
        return str(self.dir)


@contextmanager
def _taking_turns() -> Iterator[None]:
    """A run sets the process's generators, threads and working folder, so only one may train."""
    with _TRAINING:
        yield


@_taking_turns()
def fit(
    config: Config, *, env: EnvFunction | None = None, callbacks: Sequence[Callback] = ()
) -> Run:
    """Train in a new run folder or, with `run.if_exists: resume`, go on in the one there is.

    `env` returns a new Gymnasium environment at each call, and takes the place of `env.id`.
    `callbacks` join the config's. The run stores neither, so a resume needs them again.
    Calls in several threads take turns.

    SIGTERM, SIGUSR1, SIGHUP and Ctrl-C save the run and raise `SystemExit(128 + signal)`.
    """
    owns_folder = find_place(config.trainer).rank == 0
    on_cuda = choose_accelerator(config.trainer) == "cuda"
    return run_plan(plan_fit(with_function(config, env), owns_folder, on_cuda), env, callbacks)


@_taking_turns()
def resume(
    run_dir: str | os.PathLike[str],
    overrides: Mapping[str, Any] | None = None,
    *,
    trust: bool = False,
    env: EnvFunction | None = None,
    callbacks: Sequence[Callback] = (),
) -> Run:
    """Go on with a run from its last checkpoint. `trust` allows the imports that it names.

    `env` and `callbacks` are those that `fit` was given.
    """
    return run_plan(plan_resume(RunFolder(run_dir), (), overrides, trust), env, callbacks)


@_taking_turns()
def run_plan(plan: Plan, env: EnvFunction | None = None, callbacks: Sequence[Callback] = ()) -> Run:
    """Check the plan, and train what is left of it."""
    path, config = plan.folder.path, plan.config
    warned.clear()
    modules_before = set(sys.modules)
    if named_code(config):
        search_current_folder()
    # The caller gets its generators and its working folder back, whatever the environment does.
    with global_rng.isolated(), chdir(Path.cwd()), deferring_stops(), using(env, config.env.id):
        place = find_place(config.trainer)
        callbacks = checked_callbacks("callbacks", callbacks)
        if place.starts_ranks and (env or callbacks):
            raise InputError(
                "The processes for several devices cannot receive env= or callbacks=. "
                "Name them in the config, as env.id and trainer.callbacks."
            )
        if plan.is_finished():
            if place.rank == 0:
                say(f"{path} has finished. Raise train.total_steps to extend it.")
        else:
            spec = checks.check_config(config, resumes=plan.folder.last.exists())
            # Only rank 0 keeps the folder, and it may be filling it at this moment.
            owning = _owning(plan, spec, env, modules_before)
            with owning if place.rank == 0 else nullcontext() as lock:
                if place.starts_ranks:
                    path = launcher.run_ranks(config, path, place.rank, lock)
                else:
                    path = session.train(config, path, place.rank, lock, callbacks)
        # It is too late to stop this run, but a caller's loop must end.
        if number := stop_signal():
            say(f"Stopped. {path} has finished, so there is nothing to resume.")
            raise Stopped(number)
    return Run(path, config)


@contextmanager
def _owning(
    plan: Plan, spec: EnvSpec, env: EnvFunction | None, modules_before: set[str]
) -> Iterator[int]:
    """Hold the folder, and keep its config and status. Yields the descriptor of its lock."""
    folder, config, stored = plan.folder, plan.config, plan.stored
    with folder.locked() as lock:
        plan.require_unchanged()
        checks.check_resumable(config, folder, spec)
        checks.warn_of_oddities(config)
        if stored is None:
            replace_text(folder.config, config.to_yaml())
        with folder.running("fit"), recording_sources(folder, config, env, modules_before):
            folder.update_record(wandb_vouched=plan.vouched)
            if stored and folder.last.exists() and stored.train != config.train:
                earlier = folder.read_record().get("extended_from", [])
                folder.update_record(extended_from=[*earlier, stored.train.total_steps])
            # An extended run's config is written only once its status is no longer `finished`.
            replace_text(folder.config, config.to_yaml())
            yield lock
