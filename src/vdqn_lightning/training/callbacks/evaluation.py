"""Periodic evaluation, from which nothing is learned."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from lightning.pytorch.utilities.seed import isolate_rng

from vdqn_lightning.core.errors import InputError
from vdqn_lightning.envs.batch import EnvBatch
from vdqn_lightning.envs.environment import Environment
from vdqn_lightning.envs.factory import evaluation_envs
from vdqn_lightning.rollout.evaluation import Scores, opened_envs, play_evaluation
from vdqn_lightning.system.messages import warn
from vdqn_lightning.training import lightning_private
from vdqn_lightning.training.callbacks.base import PeriodicCallback


class FrozenEvaluation(PeriodicCallback):
    """Plays the config's `eval` protocol every `every_steps` (default `eval.every_steps`).

    Each evaluation ends an epoch, so `EarlyStopping` and `ModelCheckpoint` can monitor
    `eval/return_mean` as they are. Lightning's hooks for the start and the end of a validation are
    called around it. One that a signal cuts short is played anew on resuming.
    A run that ends past its last evaluation gets a closing one, outside the schedule.
    """

    def __init__(self, every_steps: int | None = None) -> None:
        super().__init__(every_steps)
        self.count = 0  # of the scheduled ones, whose number seeds their episodes
        self.latest: dict[str, float] = {}
        self._emulators: EnvBatch | None = None

    def configured_steps(self) -> int:
        return self.module.config.eval.every_steps

    def on_fit_start(self, *_: Any) -> None:
        super().on_fit_start()
        self.module.dataset.epoch_steps = self.every_steps

    def is_due(self) -> bool:
        return super().is_due() or (self.module.dataset.finished and self._is_behind())

    def on_train_end(self, *_: Any) -> None:
        if self._is_behind():  # as a callback has ended the run
            self.fire()

    def _is_behind(self) -> bool:
        return bool(self.count) and self.last_step < self.module.clock.steps

    def fire(self) -> None:
        is_scheduled = super().is_due()
        self.module.finish_updates()
        with self.module.stopwatch.paused():
            for listener in self.listeners():
                listener.on_evaluation_start()
            self._call_lightnings("on_validation_start", "on_validation_epoch_start")
            scores = self._play()
            best = self.latest.get("eval/return_best")
            is_best = best is None or scores.return_mean > best
            self.count += is_scheduled
            self.last_step = self.module.clock.steps
            self.latest = self._metrics(scores, scores.return_mean if is_best else best)
            self.trainer.callback_metrics.update(
                {name: torch.tensor(float(value)) for name, value in self.latest.items()}
            )
            self._call_lightnings("on_validation_epoch_end")
            for listener in self.listeners():
                listener.on_evaluation_end(scores, self.latest, is_best)
        for listener in self.listeners() if is_scheduled else ():
            listener.on_scheduled_evaluation_end(self.latest)
        self._call_lightnings("on_validation_end")  # It may end the run, so all is logged by now.

    def _call_lightnings(self, *hooks: str) -> None:
        for hook in hooks:
            lightning_private.call_hook(self.trainer, hook)

    def _metrics(self, scores: Scores, best: Any) -> dict[str, float]:
        metrics = {
            "eval/return_mean": scores.return_mean,
            "eval/return_std": scores.return_std,
            "eval/episodes": len(scores.returns),
            "eval/return_best": best,
            **{f"eval/{name}": mean for name, mean in scores.info_means.items()},
        }
        game = self.module.learner.online.spec.game
        if (percent := self.module.config.human_normalized(game, scores.return_mean)) is not None:
            metrics["eval/human_normalized"] = percent
        return metrics

    def _play(self) -> Scores:
        config = self.module.config
        with isolate_rng(include_cuda=False), ExitStack() as stack:
            return play_evaluation(
                self.module.learner.policy(),
                self._environments(stack),
                config.eval,
                seed=config.seed,
                evaluation=self.count + 1,
                ranks=self.module.dataset.ranks,
                on_progress=self._report,
            )

    def _environments(self, stack: ExitStack) -> Sequence[Environment]:
        config, spec = self.module.config, self.module.learner.online.spec
        count = len(self.module.dataset.ranks.share(config.eval.env_count))
        if spec.game:  # A seed resets an emulator wholly, so these and their workers can stay.
            cores = torch.get_num_threads()
            if self._emulators is None:
                self._emulators = evaluation_envs(config, count, cores=cores, like=spec)
            return self._emulators
        try:  # New environments each time, so that no earlier evaluation needs saving.
            return stack.enter_context(opened_envs(config, count, like=spec))
        except InputError as error:
            if count > 1:
                raise
            if not self.count:
                warn(f"Evaluations borrow training's environment, for want of a second. {error}")
            return [stack.enter_context(self._borrowed_env())]

    def teardown(self, *_: Any, **__: Any) -> None:
        emulators, self._emulators = self._emulators, None
        if emulators is not None:
            emulators.close()

    on_exception = teardown

    @contextmanager
    def _borrowed_env(self) -> Iterator[Environment]:
        actor = self.module.dataset.actor
        with actor.envs[0].lent() as env:
            yield env
        if actor.envs[0].state_dict() is None:
            actor.restart_episodes(self.module.clock.steps)

    def _report(self, fraction: float) -> None:
        for listener in self.listeners():
            listener.on_evaluation_progress(fraction)

    def on_train_epoch_end(self, *_: Any) -> None:
        # Already the same on every rank; sync_dist only spares users Lightning's warning.
        for name, value in self.latest.items():
            self.module.log(name, float(value), logger=False, sync_dist=True, reduce_fx="max")

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "count": self.count, "latest": self.latest}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self.count, self.latest = state_dict["count"], state_dict["latest"]
