"""`last.ckpt` and the ranks' states: saved on schedule, at a signal and at the end."""

import shlex
import shutil
import signal
from pathlib import Path
from typing import Any

from lightning.pytorch.callbacks import Checkpoint

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.errors import RunError, Stopped
from vdqn_lightning.runs import rank_state
from vdqn_lightning.runs.checkpoint import reading
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.runs.stored import untrusted_code
from vdqn_lightning.system import global_rng
from vdqn_lightning.system.devices import describe_machine
from vdqn_lightning.system.files import PARTIAL_SUFFIX, sync
from vdqn_lightning.system.messages import say, warn
from vdqn_lightning.system.signals import stop_signal
from vdqn_lightning.training.callbacks.base import PeriodicCallback

_STEPS_BETWEEN_ASKING = 16  # of each environment


def resume_command(config: Config, path: Path) -> str:
    trust = ["--trust"] if untrusted_code(config) else []
    return shlex.join(["vdqn", "fit", "--resume", str(path), *trust])


class LastCheckpoint(PeriodicCallback, Checkpoint):
    """Replacing `last.ckpt` commits a save: the ranks' states go to a new folder before it, and
    the old folder is removed after it. As a `Checkpoint`, it runs after all other callbacks.
    """

    def __init__(self, folder: RunFolder) -> None:
        super().__init__()
        self._folder = folder
        self._saved_steps: int | None = None
        self._manifests: list[rank_state.Manifest] = []  # by rank
        self._machine: dict[str, str] = {}  # as in training: an evaluation may have fewer threads
        self._training_rng: dict[str, Any] = {}  # as the evaluation under way found it
        self._ends_early = False
        self._next_asking = 0.0  # the step at which the ranks next agree on whether to stop

    def configured_steps(self) -> int:
        return self.module.config.checkpoint.every_steps

    def on_train_start(self, *_: Any) -> None:
        network, saved = self.module.learner.online, self._machine
        self._machine = describe_machine(network.device, network.compute_dtype)
        self._note_engine()
        if self._saved_steps is not None:
            self._restore(self._saved_steps, saved)
        if self.trainer.is_global_zero:
            self._folder.checkpoints.mkdir(exist_ok=True)
            self._remove_leftovers()
        self.module.dataset.ranks.gather(None)  # no rank saves until the leftovers are gone

    def on_train_batch_end(self, *_: Any) -> None:
        # Saves are made between agent steps, so a callback that ends the run waits for one too.
        self._ends_early |= self.trainer.should_stop
        self.trainer.should_stop = self._may_ask() and self._agree_on_stopping()
        super().on_train_batch_end()

    def _may_ask(self) -> bool:
        """Several ranks ask each other only now and then, since each time holds them all up."""
        clock, dataset = self.module.clock, self.module.dataset
        if clock.updates_owed or clock.steps < self._next_asking:
            return False
        if dataset.ranks.size > 1:
            steps = _STEPS_BETWEEN_ASKING * dataset.ranks.size * len(dataset.actor.envs)
            self._next_asking = min(clock.steps + steps, clock.next_event())
        return True

    def on_evaluation_start(self) -> None:
        self._training_rng = global_rng.state_dict()

    def on_evaluation_progress(self, fraction: float) -> None:
        self._agree_on_stopping()

    def on_evaluation_end(self, *_: Any) -> None:
        self._training_rng = {}

    def on_train_end(self, *_: Any) -> None:
        self.fire()

    def fire(self) -> None:
        module, ranks, steps = self.module, self.module.dataset.ranks, self.module.clock.steps
        module.finish_updates()
        self._note_engine()
        if not all(weight.isfinite().all() for weight in module.learner.online.parameters()):
            raise RunError("Training diverged: a weight is NaN or infinite. Try a lower optim.lr.")
        with module.stopwatch.paused():
            self._folder.require_held()
            ranks.gather(None)  # Ranks that do not hold the lock wait for those that do.
            # A rank's state changes only as the clock moves, so one folder a step is enough.
            if steps != self._saved_steps:
                state = {
                    "dataset": module.dataset.state_dict(module.config.checkpoint.save_replay),
                    "global_rng": self._training_rng or global_rng.state_dict(),
                }
                self._manifests = ranks.gather(rank_state.save(self._rank_folder(steps), state))
                sync(self._folder.checkpoints)
            self._saved_steps = self.last_step = steps
            self.trainer.save_checkpoint(self._folder.last, weights_only=False)
            if self.trainer.is_global_zero:
                self._folder.update_record(
                    agent_steps=steps, checkpoint_steps=steps, engine=module.engine.name
                )
                self._remove_leftovers()
            ranks.gather(None)

    def _note_engine(self) -> None:
        name = self.module.engine.name  # A trace gives the same bits as the eager engine.
        self._machine["the engine"] = "eager or trace" if name in ("eager", "trace") else name

    def _agree_on_stopping(self) -> bool:
        """Whether a callback has ended the run on any rank. At a signal to any, save and raise."""
        number, ends_early = self.module.dataset.ranks.maximum(stop_signal(), self._ends_early)
        if not number:
            return bool(ends_early)
        if self.trainer.is_global_zero:
            say("Saving." + (" Ctrl-C again exits at once." if number == signal.SIGINT else ""))
        self.fire()
        if self.trainer.is_global_zero:
            say(f"Stopped and saved at step {self.module.clock.steps:,}. To go on:")
            say(f"  {resume_command(self.module.config, self._folder.path)}")
        raise Stopped(int(number))

    def _restore(self, steps: int, before: dict[str, str]) -> None:
        dataset, folder = self.module.dataset, self._rank_folder(steps)
        state = None
        if folder.exists():
            with reading(folder):
                state = rank_state.load(folder, self.module.config)
                dataset.load_state_dict(state["dataset"])
                global_rng.load_state_dict(state["global_rng"])
        else:  # deleted to save space; the checks before the start allow this
            self._saved_steps = None
            dataset.actor.restart_episodes(steps)
        if not self.trainer.is_global_zero:
            return
        say(f"Resuming at step {steps:,}.")
        if state is None or state["dataset"]["replay"] is None:
            warn("The replay was not saved. New episodes refill it before learning goes on.")
        elif state["dataset"]["envs"] is None:
            warn(
                f"{self.module.config.env.id} has no state_dict() and load_state_dict(), so it "
                "starts a new episode: this resume is not exact."
            )
        now = self._machine
        changes = [f"{k} was {v} and is {now.get(k)}" for k, v in before.items() if now.get(k) != v]
        if changes:
            warn(f"This resume may not be exact: {'; '.join(changes)}.")

    def _rank_folder(self, steps: int) -> Path:
        return rank_state.folder(self._folder, steps, self.module.dataset.ranks.rank)

    def _remove_leftovers(self) -> None:
        keep = None if self._saved_steps is None else self._rank_folder(self._saved_steps).parent
        for path in self._folder.checkpoints.glob("resume-*"):
            if path != keep and path.name.removeprefix("resume-").isdigit():
                shutil.rmtree(path)
        for path in self._folder.checkpoints.glob(f"*{PARTIAL_SUFFIX}"):
            path.unlink()

    def state_dict(self) -> dict[str, Any]:
        return {
            **super().state_dict(),
            "saved_steps": self._saved_steps,
            "manifests": self._manifests,
            "machine": self._machine,
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self._saved_steps = state_dict["saved_steps"]
        self._manifests = state_dict["manifests"]
        self._machine = state_dict["machine"]
