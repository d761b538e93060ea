"""Where a suite stands: a line when a run starts or ends, and on a terminal a bar."""

import time
from collections.abc import Mapping, Sequence

from tqdm import tqdm

from vdqn_lightning.suite.run import SuiteRun
from vdqn_lightning.system.messages import say, warn


class Progress:
    def __init__(self, runs: Sequence[SuiteRun], warned: set[str]) -> None:
        self.under_way: dict[SuiteRun, str] = {}  # `queued` or `running`
        self._steps = {run: run.agent_steps() for run in runs}
        self._warned, self._next_time = warned, 0.0
        total, made = sum(run.config.train.total_steps for run in runs), sum(self._steps.values())
        self.bar = tqdm(
            total=total, initial=made, unit_scale=True, smoothing=0, leave=False, disable=None
        )

    def show(self, active: Mapping[str, str]) -> None:
        if is_due := time.monotonic() >= self._next_time:
            self._next_time = time.monotonic() + 5
        for run, before in list(self.under_way.items()):
            state = self.under_way[run] = active.get(run.name) or run.outcome()[0]
            if state != before:
                say(f"{run.name}: {state}")
            if state != before or (is_due and state == "running"):
                pass_on_warnings(run, self._warned)
                self.bar.update((steps := run.agent_steps()) - self._steps[run])
                self._steps[run] = steps
            if run.name not in active:
                del self.under_way[run]


def pass_on_warnings(run: SuiteRun, warned: set[str]) -> None:
    """Give those that are not in `warned`, and add them there."""
    for text in run.record().get("warnings", ()):
        if text not in warned:
            warned.add(text)
            warn(f"{run.name}: {text}")
