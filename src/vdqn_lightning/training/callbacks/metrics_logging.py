"""Turning the accumulated metrics into lines of the log."""

import math
from typing import Any

from vdqn_lightning.rollout.evaluation import Scores
from vdqn_lightning.system.messages import warn
from vdqn_lightning.training.callbacks.base import PeriodicCallback


class MetricsLogging(PeriodicCallback):
    """Makes a line every `log.every_steps`, after each evaluation, and at the end.

    The lines go to the Trainer's loggers and to each callback's `on_metrics`.
    """

    def __init__(self) -> None:
        super().__init__()
        self._evaluation: dict[str, float] = {}
        self._timed_from = (0, 0.0)  # steps, seconds

    def configured_steps(self) -> int:
        return self.module.config.log.every_steps

    def on_train_start(self, *_: Any) -> None:
        self._timed_from = (self.module.clock.steps, self.module.stopwatch.seconds)
        self._unchecked_keys = self.module.config.log.info_keys

    def on_evaluation_end(self, scores: Scores, metrics: dict[str, float], is_best: bool) -> None:
        self._evaluation = metrics

    def on_scheduled_evaluation_end(self, metrics: dict[str, float]) -> None:
        """A closing evaluation waits for the last line, which leaves the window open."""
        self.fire()
        self.last_step = self.module.clock.steps

    def fire(self) -> None:
        self._log()
        self.module.metrics.start_window()

    def on_train_end(self, *_: Any) -> None:
        # The window stays open, so an extended run's later lines are those of an unbroken one.
        pending = self.module.metrics.logged or self._evaluation
        if pending or self.last_step < self.module.clock.steps:
            self._log()
            self.last_step = self.module.clock.steps

    def _log(self) -> None:
        module, dataset, steps = self.module, self.module.dataset, self.module.clock.steps
        module.finish_updates()
        line = {
            "agent_steps": steps,
            "frames": steps * module.learner.online.spec.frame_skip,
            "updates": module.clock.updates,
            **module.metrics.compute(),
            "explore/epsilon": dataset.epsilon(steps),
            "replay/size": sum(dataset.ranks.gather(len(dataset.replay))),
            "replay/beta": dataset.beta(steps),
            **self._evaluation,
        }
        if "train/episode_return" in line:
            keys, self._unchecked_keys = self._unchecked_keys, ()
            for key in keys:  # A dictionary has a metric for each entry, below its own name.
                if not any(f"{name}/".startswith(f"train/{key}/") for name in line):
                    warn(
                        f"log.info_keys names {key}, but no episode has ended with it in its info."
                    )
        # A sum of huge values in `info` can overflow, and JSON has no infinity.
        line = {name: value for name, value in line.items() if not math.isinf(value)}
        if (c := dataset.actor.explorer.c) is not None:
            line["explore/c"] = c
        (steps_then, seconds_then), seconds = self._timed_from, module.stopwatch.seconds
        if steps > steps_then:
            line["time/agent_steps_per_second"] = (steps - steps_then) / (seconds - seconds_then)
        self._evaluation, self._timed_from = {}, (steps, seconds)
        for listener in self.listeners():
            listener.on_metrics(line)
        for logger in self.trainer.loggers:
            logger.log_metrics(line, step=steps)
            logger.save()  # CSVLogger flushes by itself only at steps 99, 199 and so on.
