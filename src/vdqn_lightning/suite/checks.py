"""Everything that can be refused before the first run starts."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from tqdm import tqdm

from vdqn_lightning.config import Config
from vdqn_lightning.core.errors import InputError, RunError
from vdqn_lightning.runs import stored
from vdqn_lightning.suite.run import SuiteRun
from vdqn_lightning.system.messages import warn

if TYPE_CHECKING:
    from vdqn_lightning.training.preflight.footprint import Footprint

_PROBE_ABOVE_BYTES = 100_000_000  # a smaller replay is counted as if its frames did not compress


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


def warn_of_twins(runs: Sequence[SuiteRun]) -> None:
    """A flag or a game's preset can wipe out the one key that told two methods apart."""
    labels = defaultdict(list)
    for run in runs:
        if run.config.seed == runs[0].config.seed:
            settings = {**run.config.to_dict(), "run": None}
            labels[run.game, repr(settings)].append(run.config.label)
    for twins in dict.fromkeys(" and ".join(same) for same in labels.values() if len(same) > 1):
        warn(f"{twins} have the same settings on at least one game.")


def check_parts(runs: Sequence[SuiteRun]) -> dict[SuiteRun, "Footprint"]:
    """Build the environment and the agent of each game and method. Returns what each run needs."""
    configs = {run.title: run.config for run in runs}
    needs = {}
    for title, config in tqdm(configs.items(), "Checking", disable=None, leave=False):
        try:
            needs[title] = _footprint(config)
        except InputError as error:
            raise InputError(f"{title}: {error}") from None
    return {run: needs[run.title] for run in runs}


def _footprint(config: Config) -> "Footprint":
    from vdqn_lightning.training.preflight import checks, footprint

    network = checks.check_parts(config)
    needs = footprint.estimate(config, network, probe=False)
    if needs.replay > _PROBE_ABOVE_BYTES:
        with suppress(RunError):  # an environment that breaks in play fails its own runs only
            needs = footprint.estimate(config, network)
    return needs
