"""Where the run stands: a bar on a terminal, plain lines elsewhere."""

import statistics
import time
from typing import Any

from tqdm import tqdm

from vdqn_lightning.rollout.evaluation import Scores
from vdqn_lightning.system.messages import say
from vdqn_lightning.training.callbacks.base import RunCallback

_BAR_EVERY_SECONDS = 0.2
_LINE_EVERY_SECONDS = 15.0
_RECENT_EPISODES = 20


def _count(number: float) -> str:
    return tqdm.format_sizeof(number) if number >= 1000 else f"{number:.0f}"


class Progress(RunCallback):
    """The speed is the mean of the current phase, with its evaluations and checkpoints."""

    def __init__(self) -> None:
        self._bar: tqdm[Any] = tqdm(disable=True)
        self._phase, self._best, self._next_time = "", "", 0.0
        self._phase_start = (0, 0.0)  # steps, seconds

    def on_train_start(self, *_: Any) -> None:
        if self.trainer.is_global_zero:
            total = self.module.config.train.total_steps
            self._bar = tqdm(
                total=total, bar_format="{desc} {bar}", dynamic_ncols=True, disable=None
            )

    def on_train_batch_end(self, *_: Any) -> None:
        if (phase := "prefill" if self.module.clock.in_prefill else "train") != self._phase:
            self._phase, self._next_time = phase, 0.0
            self._phase_start = (self.module.clock.steps, time.monotonic())
        self._show(phase)

    def on_evaluation_progress(self, fraction: float) -> None:
        self._show(f"eval {fraction:.0%}")

    def on_evaluation_end(self, scores: Scores, metrics: dict[str, float], is_best: bool) -> None:
        self._best = f"best {metrics['eval/return_best']:.4g}"
        if self.trainer.is_global_zero:
            say(
                f"Evaluation at step {self.module.clock.steps:,}: {scores.return_mean:.2f} "
                f"± {scores.return_std:.2f} over {len(scores.returns)} episodes"
                + (" (best so far)" if is_best else "")
            )

    def on_train_end(self, *_: Any) -> None:
        self._next_time = 0.0
        self._show("done")
        self._bar.close()

    def on_exception(self, *_: Any) -> None:
        self._bar.leave = False  # the last words are the cause, or the command that resumes
        self._bar.close()

    def _show(self, label: str) -> None:
        """About 80 characters, to fit a terminal."""
        if (now := time.monotonic()) < self._next_time or not self.trainer.is_global_zero:
            return
        module, clock, total = self.module, self.module.clock, self.module.config.train.total_steps
        end = clock.learning_starts if label == "prefill" else total
        parts = [f"{label} {_count(clock.steps)}/{_count(end)} steps"]
        parts.append(f"{_count(clock.steps * module.learner.online.spec.frame_skip)} frames")
        if made := clock.steps - self._phase_start[0]:
            speed = made / (now - self._phase_start[1])
            left = tqdm.format_interval(max(end - clock.steps, 0) / speed)
            parts.append(f"{_count(speed)}/s, {left} left")
        if recent := list(module.metrics.recent_returns)[-_RECENT_EPISODES:]:
            parts.append(f"return {statistics.fmean(recent):.4g}")
        text = ", ".join(filter(None, [*parts, self._best]))
        if self._bar.disable:
            self._next_time = now + (_LINE_EVERY_SECONDS if made else 2.0)  # the first speed soon
            say(text)
        else:
            self._next_time = now + _BAR_EVERY_SECONDS
            self._bar.n = min(clock.steps, total)
            self._bar.set_description_str(text)
