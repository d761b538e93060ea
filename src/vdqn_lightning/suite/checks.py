"""Everything that can be refused before the first run starts."""

import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from tqdm import tqdm

from vdqn_lightning.config import Config
from vdqn_lightning.core.errors import InputError, RunError
from vdqn_lightning.runs import stored
from vdqn_lightning.suite.config import SuiteConfig
from vdqn_lightning.suite.plan import about
from vdqn_lightning.suite.run import SuiteRun
from vdqn_lightning.system.cores import usable_cores
from vdqn_lightning.system.messages import warn

if TYPE_CHECKING:
    from vdqn_lightning.training.preflight.footprint import Footprint

_PROBE_ABOVE_BYTES = 100_000_000  # A smaller replay counts as if its frames did not compress.


def check_folders(runs: Sequence[SuiteRun]) -> None:
    """Refuse a folder in which its run could neither start nor go on."""
    for run in runs:
        if not run.folder.holds_run():
            run.folder.require_unused("Remove it, or choose another run.root.")
            continue
        before = stored.stored_config(run.folder)
        try:
            stored.continued(before, run.config)
        except InputError as error:
            raise InputError(
                f"{run.folder.path}: {error}\nFor that, remove the folder or change run.root."
            ) from None
        total, made = run.config.train.total_steps, run.folder.read_record().get("checkpoint_steps")
        if type(made) is int and total < min(made, before.train.total_steps):
            raise InputError(
                f"{run.folder.path}: train.total_steps ({total:,}) is below the {made:,} steps "
                "that the run has already made."
            )


def warn_of_equal_methods(runs: Sequence[SuiteRun]) -> None:
    """A flag or a game's preset can override the one key in which two methods differ."""
    labels = defaultdict(list)
    for run in runs:
        if run.config.seed == runs[0].config.seed:
            settings = {**run.config.to_dict(), "run": None}
            labels[run.game, repr(settings)].append(run.config.label)
    for names in dict.fromkeys(" and ".join(same) for same in labels.values() if len(same) > 1):
        warn(f"{names} have the same settings on at least one game.")


def check_parts(runs: Sequence[SuiteRun], suite: SuiteConfig) -> dict[SuiteRun, "Footprint"]:
    """Build the environment and the agent of each game and method. Returns what each run needs."""
    configs = {run.title: run.config for run in runs}
    needs = {}
    for title, config in tqdm(configs.items(), "Checking", disable=None, leave=False):
        with about(f"{title}: "):
            needs[title] = _footprint(config, suite)
    return {run: needs[run.title] for run in runs}


def require_room(needs: Mapping[SuiteRun, "Footprint"], available: int) -> None:
    """Refuse a suite whose largest run would not fit into `available` bytes even alone."""
    from vdqn_lightning.training.preflight import footprint

    run = max(needs, key=lambda run: needs[run].memory)
    with about(f"{run.title}: "):
        footprint.require_room(run.config, needs[run].host, available)


def _footprint(config: Config, suite: SuiteConfig) -> "Footprint":
    import torch

    from vdqn_lightning.training.preflight import checks, footprint

    on_slurm, accelerator = suite.launcher == "slurm", config.trainer.accelerator
    may_use_gpu = accelerator in ("auto", "gpu") and (on_slurm or torch.cuda.is_available())
    estimate = functools.partial(
        footprint.estimate,
        config,
        checks.check_parts(config),
        on_gpu=accelerator == "cuda" or may_use_gpu,
        cores=suite.slurm.cpus if on_slurm else usable_cores(),
    )
    needs = estimate(probe=False)
    if needs.replay > _PROBE_ABOVE_BYTES:
        with suppress(RunError):  # An environment that breaks in play fails only its own runs.
            needs = estimate(probe=True)
    return needs
