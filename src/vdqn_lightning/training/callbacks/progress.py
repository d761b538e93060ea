"""Where the run stands: one changing line on a terminal, plain lines elsewhere."""

import statistics
import time
from typing import Any

from tqdm import tqdm

from vdqn_lightning.core.wording import counted
from vdqn_lightning.rollout.evaluation import Scores
from vdqn_lightning.system.messages import say
from vdqn_lightning.training.callbacks.base import RunCallback

_BAR_EVERY_SECONDS, _LINE_EVERY_SECONDS = 0.2, 15.0
_RECENT_EPISODES = 20
_UNTIMED_TURNS = 2  # The first turns of training may compile, which says nothing of its speed.


class Progress(RunCallback):
    """For rank 0. The speed is the mean of the phase, with its evaluations and checkpoints."""

    def __init__(self) -> None:
        self._bar = tqdm(bar_format="{desc}", leave=False, dynamic_ncols=True, disable=None)
        self._phase, self._best, self._next_time = "", "", 0.0
        self._first_step, self._first_time = 0, 0.0
        self._turns = 0  # of the phase

    def on_train_batch_end(self, *_: Any) -> None:
        if (phase := "prefill" if self.module.clock.in_prefill else "train") != self._phase:
            self._phase, self._next_time, self._turns = phase, 0.0, 0
        self._turns += 1
        if self._turns <= _UNTIMED_TURNS:
            self._first_step, self._first_time = self.module.clock.steps, time.monotonic()
        self._show(phase)

    def on_evaluation_progress(self, fraction: float) -> None:
        self._show(f"eval {fraction:.0%}")

    def on_evaluation_end(self, scores: Scores, metrics: dict[str, float], is_best: bool) -> None:
        self._best = f", best {metrics['eval/return_best']:.4g}"
        percent = metrics.get("eval/human_normalized")
        say(
            f"Evaluation at step {self.module.clock.steps:,}: {scores.return_mean:.2f} "
            f"± {scores.return_std:.2f} over {counted(len(scores.returns), 'episode')}"
            + ("" if percent is None else f", human-normalized {percent:z.0f}%")
            + (" (best so far)" if is_best else "")
        )

    def on_train_end(self, *_: Any) -> None:
        self._bar.close()
        self._next_time = 0.0
        self._show("done")

    def on_exception(self, *_: Any) -> None:
        self._bar.close()

    def _show(self, label: str) -> None:
        if (now := time.monotonic()) < self._next_time:
            return
        steps, total = self.module.clock.steps, self.module.config.train.total_steps
        text = f"{label} {steps:,}/{total:,} steps"
        if steps > self._first_step and label != "prefill":
            speed = (steps - self._first_step) / (now - self._first_time)
            text += f", {speed:,.0f}/s, {tqdm.format_interval(max(total - steps, 0) / speed)} left"
        if recent := self.module.metrics.recent_returns[-_RECENT_EPISODES:]:
            text += f", return {statistics.fmean(recent):.4g}"
        self._next_time = now + (_LINE_EVERY_SECONDS if self._bar.disable else _BAR_EVERY_SECONDS)
        (say if self._bar.disable else self._bar.set_description_str)(text + self._best)
