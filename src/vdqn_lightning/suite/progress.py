"""Where a suite stands: a line of its own on a terminal, and now and then a new one elsewhere."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from tqdm import tqdm

from vdqn_lightning.suite.run import SuiteRun
from vdqn_lightning.system.messages import say, warn

_STATES = ("finished", "running", "queued", "waiting", "stopped", "failed")
_UNDER_WAY = ("running", "queued")


def tally(states: Iterable[str]) -> str:
    counts = Counter(states)
    return ", ".join(f"{counts[state]:,} {state}" for state in _STATES if counts[state])


class Progress:
    """Also passes on each warning of the runs that is not in `said`, and adds it there."""

    def __init__(self, runs: Sequence[SuiteRun], said: set[str]) -> None:
        self._states = {run: "finished" if run.is_finished() else "waiting" for run in runs}
        self._said = said
        self._steps = {run: self._read(run) for run in runs}
        self._start, self._next_time = (time.monotonic(), sum(self._steps.values())), 0.0
        self._bar = tqdm(total=1.0, bar_format="{desc} {bar}", leave=False, disable=None)

    def started(self, runs: Iterable[SuiteRun]) -> None:
        self._states |= dict.fromkeys(runs, "queued")

    def show(self, active: Mapping[str, str]) -> None:
        """Say which runs have started or ended; and now and then, how far all have got."""
        is_due = time.monotonic() >= self._next_time
        for run, before in self._states.items():
            state, cause = active.get(run.name, before), ""
            if before in _UNDER_WAY and run.name not in active:
                state, cause = run.outcome()
            self._states[run] = state
            if state != before and (state, before) != ("queued", "waiting"):
                say(f"{run.name}: {state}" + (cause and f". {cause}"))
            if state != before or (is_due and state == "running"):
                self._steps[run] = self._read(run)
        if is_due:
            self._show_totals()

    def close(self) -> None:
        self._bar.close()

    def _read(self, run: SuiteRun) -> int:
        for text in run.warnings():
            if text not in self._said:
                self._said.add(text)
                warn(f"{run.name}: {text}")
        return min(run.agent_steps(), run.config.train.total_steps)

    def _show_totals(self) -> None:
        """The time left is at the mean rate since the start. A run that has ended takes none."""
        steps, (start_time, start_steps) = sum(self._steps.values()), self._start
        left = {run: run.config.train.total_steps - made for run, made in self._steps.items()}
        self._bar.n = share = steps / (steps + sum(left.values()))
        text = f"{tally(self._states.values())}; {share:.0%} of all steps"
        if steps > start_steps:
            to_go = sum(n for r, n in left.items() if self._states[r] in (*_UNDER_WAY, "waiting"))
            seconds = to_go * (time.monotonic() - start_time) / (steps - start_steps)
            text += f"; about {tqdm.format_interval(seconds)} left"
        (say if self._bar.disable else self._bar.set_description_str)(text)
        self._next_time = time.monotonic() + (30 if self._bar.disable else 2)
