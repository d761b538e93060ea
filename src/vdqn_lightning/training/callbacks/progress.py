"""Where the run stands: a bar on a terminal, plain lines elsewhere."""

import statistics
import sys
import time
from collections import deque
from typing import Any

from tqdm import tqdm

from vdqn_lightning.rollout.evaluation import Scores
from vdqn_lightning.system.messages import say
from vdqn_lightning.training.callbacks.base import RunCallback
from vdqn_lightning.training.callbacks.evaluation import FrozenEvaluation

_BAR_EVERY_SECONDS = 0.2
_LINE_EVERY_SECONDS = 15.0
_RECENT_EPISODES = 20


def _count(number: float) -> str:
    return tqdm.format_sizeof(number) if number >= 1000 else f"{number:.0f}"


def _duration(seconds: float) -> str:
    days = seconds / 86_400
    return f"{days:.1f} days" if days >= 2 else tqdm.format_interval(max(seconds, 0))


class Progress(RunCallback):
    def __init__(self) -> None:
        self._bar: tqdm[Any] | None = None
        self._next_time = 0.0
        self._phase = ""
        self._has_updated = False
        self._marks: deque[tuple[int, float]] = deque(maxlen=20)  # steps, training seconds
        self._pause_from = (0, 0.0)  # steps, seconds spent on evaluation and checkpoints

    def on_train_start(self, *_: Any) -> None:
        self._pause_from = (self.module.clock.steps, self._paused_seconds())
        if self.trainer.is_global_zero and sys.stderr.isatty():
            total = self.module.config.train.total_steps
            self._bar = tqdm(total=total, bar_format="{desc} {bar}", dynamic_ncols=True)

    def on_train_batch_end(self, _t: Any, _m: Any, _outputs: Any, batch: Any, _index: int) -> None:
        if batch and not self._has_updated:  # The first may take seconds, to record a trace.
            self._has_updated = True
            self._marks.clear()
        self._show("prefill" if self.module.clock.in_prefill else "train")

    def on_evaluation_progress(self, fraction: float) -> None:
        self._show(f"eval {fraction:.0%}", training=False)

    def on_evaluation_end(self, scores: Scores, metrics: dict[str, float], is_best: bool) -> None:
        if self.trainer.is_global_zero:
            say(
                f"Evaluation at step {self.module.clock.steps:,}: {scores.return_mean:.2f} "
                f"± {scores.return_std:.2f} over {len(scores.returns)} episodes"
                + (" (best so far)" if is_best else "")
            )

    def on_train_end(self, *_: Any) -> None:
        self._show("done")
        if self._bar is not None:
            self._bar.close()

    def on_exception(self, *_: Any) -> None:
        if self._bar is not None:
            self._bar.leave = False  # the last words are the cause, or the command that resumes
            self._bar.close()

    def _show(self, phase: str, training: bool = True) -> None:
        now = time.monotonic()
        new_phase = training and phase != self._phase
        if not self.trainer.is_global_zero or (now < self._next_time and not new_phase):
            return
        if training:
            if new_phase and phase != "done":
                self._marks.clear()  # the prefill's speed says nothing of training's
            self._phase = phase
            self._marks.append((self.module.clock.steps, self.module.stopwatch.seconds))
        if self._bar is None:
            self._next_time = now + (2.0 if new_phase else _LINE_EVERY_SECONDS)
            say(self._text(phase))
        else:
            self._next_time = now + _BAR_EVERY_SECONDS
            self._bar.n = min(self.module.clock.steps, self.module.config.train.total_steps)
            self._bar.set_description_str(self._text(phase))

    def _text(self, phase: str) -> str:
        """About 80 characters, to fit a terminal."""
        module, steps = self.module, self.module.clock.steps
        end = (
            module.clock.learning_starts if phase == "prefill" else module.config.train.total_steps
        )
        parts = [
            f"{phase} {_count(steps)}/{_count(end)} steps",
            f"{_count(steps * module.learner.online.spec.frame_skip)} frames",
            *self._pace(),
        ]
        if recent := module.metrics.recent_returns[-_RECENT_EPISODES:]:
            parts.append(f"return {statistics.fmean(recent):.4g}")
        for listener in self.listeners():
            if isinstance(listener, FrozenEvaluation) and listener.latest:
                parts.append(f"best {listener.latest['eval/return_best']:.4g}")
        return ", ".join(parts)

    def _pace(self) -> list[str]:
        """The speed and the time left; in the prefill, the time left of the prefill."""
        if not self._marks or self._marks[0][0] == self._marks[-1][0]:
            return []
        (steps_then, seconds_then), (steps, seconds) = self._marks[0], self._marks[-1]
        step_seconds = (seconds - seconds_then) / (steps - steps_then)
        speed = f"{_count(1 / step_seconds)}/s"
        if self._phase == "prefill":
            left = (self.module.clock.learning_starts - steps) * step_seconds
        else:
            start_steps, start_paused = self._pause_from
            step_seconds += (self._paused_seconds() - start_paused) / (steps - start_steps)
            left = (self.module.config.train.total_steps - steps) * step_seconds
        return [speed, f"{_duration(left)} left"]

    def _paused_seconds(self) -> float:
        return time.perf_counter() - self.module.stopwatch.seconds
