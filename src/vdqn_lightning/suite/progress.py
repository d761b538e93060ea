"""Where a suite stands: a bar on a terminal, plain lines elsewhere."""

import sys
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tqdm import tqdm

from vdqn_lightning.suite.run import SuiteRun
from vdqn_lightning.system.messages import say

_BAR_EVERY_SECONDS = 2.0
_LINE_EVERY_SECONDS = 30.0
_STATES = ("finished", "running", "queued", "waiting", "stopped", "failed")


def tally(states: Iterable[str]) -> str:
    counts = Counter(states)
    return ", ".join(f"{counts[state]:,} {state}" for state in _STATES if counts[state])


class Progress:
    def __init__(self, runs: Sequence[SuiteRun]) -> None:
        self._runs = {run.name: run for run in runs}
        self._states = {run.name: "finished" if run.is_finished() else "waiting" for run in runs}
        self._steps = {run.name: _steps(run) for run in runs}
        self._total = sum(run.config.train.total_steps for run in runs)
        self._start = time.monotonic(), sum(self._steps.values())
        self._next_time = 0.0
        self._bar: tqdm[Any] = tqdm(
            total=self._total,
            bar_format="{desc} {bar}",
            dynamic_ncols=True,
            leave=False,
            disable=not sys.stderr.isatty(),
        )

    def started(self, runs: Iterable[SuiteRun]) -> None:
        self._states |= {run.name: "queued" for run in runs}

    def show(self, active: Mapping[str, str]) -> None:
        """Say which runs have started or ended; and now and then, how far all have got."""
        for name, run in self._runs.items():
            before = self._states[name]
            if active.get(name, before) != before:
                self._states[name] = active[name]
                if active[name] == "running" or before == "running":
                    say(f"{name}: {active[name]}")
            elif name not in active and before in ("running", "queued"):
                self._states[name], cause = run.outcome()
                self._steps[name] = _steps(run)
                say(f"{name}: {self._states[name]}" + (cause and f". {cause}"))
        if time.monotonic() >= self._next_time:
            self._show_totals()

    def close(self) -> None:
        self._bar.close()

    def _show_totals(self) -> None:
        for name, state in self._states.items():
            if state == "running":
                self._steps[name] = _steps(self._runs[name])
        steps = sum(self._steps.values())
        text = f"{tally(self._states.values())}; {steps / self._total:.0%} of all steps"
        text += self._time_left(steps)
        if self._bar.disable:
            self._next_time = time.monotonic() + _LINE_EVERY_SECONDS
            say(text)
        else:
            self._next_time = time.monotonic() + _BAR_EVERY_SECONDS
            self._bar.n = steps
            self._bar.set_description_str(text)

    def _time_left(self, steps: int) -> str:
        """At the mean rate since the command began. Runs that failed or stopped will take none."""
        start_time, start_steps = self._start
        if steps <= start_steps:
            return ""
        steps_left = sum(
            run.config.train.total_steps - self._steps[name]
            for name, run in self._runs.items()
            if self._states[name] in ("running", "queued", "waiting")
        )
        seconds = steps_left * (time.monotonic() - start_time) / (steps - start_steps)
        return f"; about {tqdm.format_interval(seconds)} left"


def _steps(run: SuiteRun) -> int:
    return min(run.agent_steps(), run.config.train.total_steps)
