"""The keys of a suite file."""

import re
from dataclasses import field
from typing import Any, Literal

from pydantic import NonNegativeInt

from vdqn_lightning.config import yaml_io
from vdqn_lightning.config.scalars import Plain, is_null, shown
from vdqn_lightning.config.schema import Config
from vdqn_lightning.config.section import Section, SettingError, setting

# The suite finds its jobs by their name, and its threads, requeue and logs rest on the others.
_OWN_SBATCH_OPTIONS = {
    *("job_name", "array", "nodes", "ntasks", "cpus_per_task", "time"),
    *("signal", "no_requeue", "output", "error", "wait"),
}


def least_cores(run: Config) -> int:
    """A run waits while its workers step. With `env.workers` null, it keeps within its threads."""
    return max(min(run.env.workers or 0, run.env.count or 1), 1)


class SlurmConfig(Section):
    partition: str | None = setting(None, "Partition; null is the cluster's default.")
    account: str | None = setting(None, "Account to charge; null is your default.")
    time_minutes: int = setting(1440, "A job's time limit; then it saves and requeues.", ge=5)
    max_requeues: int = setting(100, "Requeues of a job at its time limit.", ge=0)
    cpus: int | None = setting(
        None, "CPUs per run; null is 4, or `env.workers` if that is more.", ge=1, le=1024
    )
    memory_gb: float | None = setting(
        None, "Memory per run; null is 1.5 times the largest estimate.", ge=0.1
    )
    options: Any = setting(
        None, "More sbatch options, as in {qos: high, exclusive: true}; false removes one of ours."
    )

    def cpus_for(self, run: Config) -> int:
        return self.cpus or max(4, least_cores(run))

    def check(self) -> None:
        options = self.options
        if isinstance(options, Plain):
            options = yaml_io.parse(options, "slurm.options")
        if not (is_null(options) or isinstance(options, dict)):
            raise SettingError("options", f"must be such as {{qos: high}}, not {shown(options)}")
        items = options.items() if isinstance(options, dict) else ()
        object.__setattr__(self, "options", dict(_sbatch_option(*item) for item in items))


def _sbatch_option(name: str, value: object) -> tuple[str, str | bool]:
    """The name as submitit spells it. A value stays as it was typed: to sbatch, 100M is a size."""
    if not re.fullmatch(r"[a-z][a-z0-9_-]+", name):
        raise SettingError("options", f"takes long names such as qos, not {shown(name)}")
    if (key := name.replace("-", "_")) in _OWN_SBATCH_OPTIONS:
        raise SettingError(f"options.{name}", "is the suite's to set; remove it")
    if isinstance(value, list | dict) or not str(value).isprintable():
        raise SettingError(f"options.{name}", f"must be one line of text, not {shown(value)}")
    text = "false" if is_null(value) else str(value)
    return key, {"true": True, "false": False}.get(text.lower(), text)


class LaunchConfig(Section):
    """The keys that `vdqn suite` and `vdqn compare` share."""

    seeds: tuple[NonNegativeInt, ...] = setting((0,), "The seeds, as a list.")
    launcher: Literal["local", "slurm"] = setting("local", "Where the runs go.")
    parallel: int | None = setting(
        None, "Runs at once; null fills the GPUs or else the cores, and is no limit on Slurm.", ge=1
    )
    group_runs: bool | None = setting(
        None,
        "Let a local process train several runs in turn; null does so unless a run names code to "
        "import.",
    )
    slurm: SlurmConfig = field(default_factory=SlurmConfig)

    def check(self) -> None:
        if not self.seeds:
            raise SettingError("seeds", "must list at least one seed")
        if len(set(self.seeds)) < len(self.seeds):
            raise SettingError("seeds", "holds a seed twice; keep one")


class SuiteConfig(LaunchConfig):
    """Which runs there are, and where they run."""

    games: tuple[Any, ...] = setting((), "Environments; as a flag, also names from the file.")
    methods: Any = setting(
        None, "Labels, each with its presets and keys; as a flag, the labels to keep."
    )
    grid: Any = setting(
        None, "Values to try with every method, as in {explore.c: [0.03, 0.1, 0.3]}."
    )


class SuiteFile(Config, SuiteConfig):
    """Every key that a suite file or a flag may set. Those of `Config` go to all runs."""
