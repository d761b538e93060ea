"""The hooks that our callbacks have beyond Lightning's."""

from typing import Any, Protocol

from lightning import Callback, LightningModule, Trainer

from vdqn_lightning.accel.eager_engine import EagerEngine
from vdqn_lightning.agents.learner import Learner
from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.clock import Clock, Stopwatch
from vdqn_lightning.rollout.dataset import ExperienceDataset
from vdqn_lightning.rollout.evaluation import Scores
from vdqn_lightning.training.metrics import TrainingMetrics


class TrainingModule(Protocol):
    """What callbacks use of the LightningModule."""

    config: Config
    learner: Learner
    dataset: ExperienceDataset
    metrics: TrainingMetrics
    stopwatch: Stopwatch
    clock: Clock
    engine: EagerEngine

    def finish_updates(self) -> None: ...

    def log(self, name: str, value: float, **options: Any) -> None: ...


class RunCallback(Callback):
    """Each hook is called on every rank. From `setup` on, `module` and `trainer` are at hand."""

    module: TrainingModule
    trainer: Trainer

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self.trainer = trainer
        self.module = pl_module  # type: ignore[assignment]

    def on_evaluation_start(self) -> None:
        """Called before an evaluation has drawn anything from the process-wide generators."""

    def on_evaluation_progress(self, fraction: float) -> None:
        """Called often during an evaluation."""

    def on_evaluation_end(self, scores: Scores, metrics: dict[str, float], is_best: bool) -> None:
        """`metrics` are the `eval/...` ones."""

    def on_scheduled_evaluation_end(self, metrics: dict[str, float]) -> None:
        """Called next, unless it was a closing evaluation, which an extended run must not feel."""

    def on_metrics(self, line: dict[str, float]) -> None:
        """A line of `metrics.jsonl` is complete."""

    def listeners(self) -> list["RunCallback"]:
        callbacks = self.trainer.callbacks  # type: ignore[attr-defined]
        return [callback for callback in callbacks if isinstance(callback, RunCallback)]


class PeriodicCallback(RunCallback):
    """Fires once whenever the clock reaches or passes a multiple of its period; 0 is never."""

    def __init__(self, every_steps: int | None = None) -> None:
        self._every_steps = every_steps
        self.last_step = 0

    @property
    def every_steps(self) -> int:
        return self.configured_steps() if self._every_steps is None else self._every_steps

    def configured_steps(self) -> int:
        """The period, where the constructor was given none."""
        raise NotImplementedError

    def fire(self) -> None:
        raise NotImplementedError

    def is_due(self) -> bool:
        return self.module.clock.is_due(self.every_steps, self.last_step)

    def on_fit_start(self, *_: Any) -> None:
        self.module.clock.announce(self.every_steps)

    def on_train_batch_end(self, *_: Any) -> None:
        if self.is_due():
            self.fire()
            self.last_step = self.module.clock.steps

    def state_dict(self) -> dict[str, Any]:
        return {"last_step": self.last_step}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.last_step = state_dict["last_step"]
