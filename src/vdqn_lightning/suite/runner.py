"""Runs a comparison: its trials, the runs of the winners, and the report."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from vdqn_lightning.config import Config
from vdqn_lightning.config.presets import Source
from vdqn_lightning.core.clean_splits import fewest_seeds
from vdqn_lightning.core.errors import InputError, RunError
from vdqn_lightning.results.report import Report, build_report, check_request
from vdqn_lightning.suite import driver
from vdqn_lightning.suite.compare import Comparison, load_comparison
from vdqn_lightning.suite.plan import Suite
from vdqn_lightning.suite.tuning import Tuning
from vdqn_lightning.system.messages import say, warn


def compare(
    config: Config | Source | Iterable[Source],
    *,
    methods: str | Iterable[Source] | None = None,
    seeds: Iterable[int] | None = None,
    tune: int = 0,
    score_by: str | None = None,
    out: str | os.PathLike[str],
    overrides: Mapping[str, Any] | None = None,
) -> Report:
    """Do what `vdqn compare` does, and return its report, which is also written to `out`.

    `config` is the task: a preset, a file, a list of those, or a `Config`. `methods` lists presets
    and files, and `tune` is the number of trials for each. `overrides` stand for the command's
    other keys, such as `env.id`, `games` and `parallel`.

    The runs train in processes of their own, so code that they name must be in a module's file.
    If some of them fail, the report marks them, and the same call trains them again.
    """
    sources = [config] if isinstance(config, Config | str | os.PathLike) else config
    flags = dict(overrides or {})
    if seeds is not None:
        flags["seeds"] = seeds if isinstance(seeds, int | str) else list(seeds)
    comparison = load_comparison(sources, flags, methods)
    return ComparisonRunner(comparison, out, tune, {"score_by": score_by}).run()[0]


class ComparisonRunner:
    """Checks a comparison and says what it will do. `scoring` holds options of the report."""

    def __init__(
        self, comparison: Comparison, out: Source, tune: int, scoring: dict[str, Any]
    ) -> None:
        if type(tune) is not int or tune < 0:
            raise InputError(f"tune must be a number of trials, or 0 for none, not {tune!r}.")
        self._comparison, self._out = comparison, Path(out).expanduser()
        self._scoring: dict[str, Any] = scoring | {"score_by": scoring["score_by"] or "final"}
        self._suite = comparison.suite(self._out / "runs")
        check_request(self._out, **self._scoring)
        self._tuning = None
        runs, trials = len(self._suite.runs), 0
        if tune:
            score_by = self._scoring["score_by"]
            self._tuning = Tuning(comparison, self._suite, tune, self._out, score_by)
            trials = sum(map(len, self._tuning.trials.values()))
        parts = f": {trials:,} for the trials, and then {runs:,}" if tune else ""
        say(f"This makes {trials + runs:,} runs{parts}.")
        _say_where_flags_apply(comparison)
        _warn_of_few_seeds(comparison, self._suite)

    def dry_run(self) -> None:
        driver.dry_run(self._tuning.next_runs() if self._tuning else self._suite)

    def run(self) -> tuple[Report, bool]:
        """Returns the report, and whether every run has finished."""
        warned: set[str] = set()
        finished = driver.run_suite(
            self._tuning.run(warned) if self._tuning else self._suite, warned
        )
        labels = [method.name for method in self._comparison.methods]
        methods = None if self._comparison.has_default_methods else labels
        try:
            report = build_report(self._suite.root, methods=methods, **self._scoring)
        except InputError as error:
            if finished:
                raise
            raise RunError(str(error)) from None
        say(f"Wrote {report.write(self._out)}")
        for warning in report.warnings:
            if not any(text in warning for text in warned):
                warn(warning)
        if not finished:
            warn("Some runs have not finished, so these verdicts may change.")
        print("", *report.conclusions, sep="\n")
        return report, finished


def _say_where_flags_apply(comparison: Comparison) -> None:
    for name in comparison.flags:
        reached = [method.name for method in comparison.methods if name in method.settings]
        if 0 < len(reached) < len(comparison.methods):
            say(f"--{name} applies only to {', '.join(reached)}.")


def _warn_of_few_seeds(comparison: Comparison, suite: Suite) -> None:
    others = len(comparison.methods) - 1
    # By default, all are judged against the baseline, and those with σ against the control too.
    pairs = 2 * others - 1 if comparison.has_default_methods else others
    needed = fewest_seeds(pairs * len(comparison.games))
    stem = suite.runs[0].name.rpartition("seed")[0]
    earlier = {path.name.rpartition("seed")[2] for path in suite.root.glob(f"{stem}seed*")}
    if (count := len(earlier | set(map(str, comparison.launch.seeds)))) < needed:
        warn(
            f"Too few seeds for any verdict: this comparison needs at least {needed}, and has "
            f"{count}. Give more with --seeds."
        )
