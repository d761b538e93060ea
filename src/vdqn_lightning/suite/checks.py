"""Everything that can be refused before the first run starts."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import chdir, suppress
from pathlib import Path

import torch
from tqdm import tqdm

from vdqn_lightning.config import Config
from vdqn_lightning.config.schema import named_code
from vdqn_lightning.core.errors import InputError, RunError
from vdqn_lightning.runs import stored
from vdqn_lightning.suite.config import LaunchConfig
from vdqn_lightning.suite.entries import about
from vdqn_lightning.suite.run import SuiteRun
from vdqn_lightning.system.cores import usable_cores
from vdqn_lightning.system.messages import warn
from vdqn_lightning.training.preflight import checks
from vdqn_lightning.training.preflight.footprint import Footprint, estimate

_PROBE_ABOVE_BYTES = 100_000_000  # A smaller replay counts as if its frames did not compress.

Needs = dict[SuiteRun, Footprint]


def check_settings(runs: Sequence[SuiteRun]) -> None:
    """Refuse a folder in which its run could neither start nor go on."""
    labels = defaultdict(list)
    for run in runs:
        if run.folder.holds_run():
            with about(f"{run.folder.path}: "):
                _check_continuation(run)
        else:
            run.folder.require_unused("Remove it, or choose another run.root.")
        labels[run.game, repr(run.config.to_dict() | {"run": None})].append(run.config.label)
    # A flag or a game's preset can override the one key in which two methods differ.
    for names in dict.fromkeys(" and ".join(same) for same in labels.values() if len(same) > 1):
        warn(f"{names} have the same settings on at least one game.")


def _check_continuation(run: SuiteRun) -> None:
    before, total = stored.stored_config(run.folder), run.config.train.total_steps
    stored.continued(before, run.config)
    made = run.folder.read_record().get("checkpoint_steps")
    if type(made) is int and total < min(made, before.train.total_steps):
        raise InputError(f"train.total_steps ({total:,}) is below the {made:,} steps already made.")


def check_parts(runs: Sequence[SuiteRun], launch: LaunchConfig) -> Needs:
    """Build the environment and the agent of each game and method. Returns what each run needs."""
    by_kind, by_title = {}, {}
    configs = {run.title: run.config for run in runs}
    for title, config in tqdm(configs.items(), "Checking", disable=None, leave=False):
        # A simulator may change folder, and the jobs and every relative path go by this one.
        with about(f"{title}: "), chdir(Path.cwd()):
            config.check_prefill()
            if (kind := _kind(config)) not in by_kind:
                _require_importable(config)
                by_kind[kind] = _footprint(config, launch)
        by_title[title] = by_kind[kind]
    return {run: by_title[run.title] for run in runs}


def _kind(config: Config) -> str:
    """Runs have the same parts if they differ only in their seed, names, rates and weights."""
    values = config.to_flat().items()
    return repr(
        [
            bool(v) if type(v) is float else v
            for k, v in values
            if not k.startswith(("seed", "run."))
        ]
    )


def _require_importable(config: Config) -> None:
    for key, names in named_code(config).items():
        for name in (name for name in names if name.startswith("__main__:")):
            raise InputError(
                f"{key}: each run has a process of its own, which cannot import {name} from a "
                "notebook or a script. Put it in a module's file."
            )


def _footprint(config: Config, launch: LaunchConfig) -> Footprint:
    on_slurm, accelerator = launch.launcher == "slurm", config.trainer.accelerator
    may_use_gpu = accelerator in ("auto", "gpu") and (on_slurm or torch.cuda.is_available())
    on_gpu = accelerator == "cuda" or may_use_gpu
    cores = launch.slurm.cpus_for(config) if on_slurm else usable_cores()
    config = stored.resolved(config, on_cuda=on_gpu)
    network = checks.check_parts(config)
    needs = estimate(config, network, on_gpu, cores, probe=False)
    if needs.parts["replay.capacity",] > _PROBE_ABOVE_BYTES:
        with suppress(RunError):  # An environment that breaks in play fails only its own runs.
            return estimate(config, network, on_gpu, cores, probe=True)
    return needs
