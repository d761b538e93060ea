"""The LightningModule, which makes one update for each batch."""

import dataclasses
import functools
from typing import Any

import torch
from lightning import Callback, LightningModule
from torch.utils.data import DataLoader

from vdqn_lightning.agents import make_learner, make_network
from vdqn_lightning.agents.optimizer import clip_gradients
from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.batch import Batch
from vdqn_lightning.core.clock import Clock, Stopwatch
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.spec import EnvSpec, describe_change
from vdqn_lightning.envs.factory import env_spec, object_to_running_statistics, warn_of_guesses
from vdqn_lightning.rollout.dataset import ExperienceDataset
from vdqn_lightning.runs import migrations
from vdqn_lightning.system.files import absolute
from vdqn_lightning.system.messages import say
from vdqn_lightning.system.transfer import moved
from vdqn_lightning.training import lightning_private
from vdqn_lightning.training.callbacks.base import FastUpdate
from vdqn_lightning.training.callbacks.epsilon_warmup import EpsilonWarmup
from vdqn_lightning.training.callbacks.evaluation import FrozenEvaluation
from vdqn_lightning.training.callbacks.fast_paths import FastPaths
from vdqn_lightning.training.callbacks.learning_rate import LearningRate
from vdqn_lightning.training.callbacks.metrics_logging import MetricsLogging
from vdqn_lightning.training.callbacks.target_sync import TargetSync
from vdqn_lightning.training.callbacks.weight_writes import WeightWrites, users_code_may_write
from vdqn_lightning.training.metrics import TrainingMetrics
from vdqn_lightning.training.warm_start import warm_start


class VDQNModule(LightningModule):
    """The agent that `config` describes. `Trainer(...).fit(VDQNModule(config))` trains it.

    `trainer.global_step` counts updates, and an epoch runs from one evaluation to the next.
    """

    fast_update: FastUpdate | None = None  # a trace or a CUDA graph of the update below

    def __init__(self, config: Config, *, spec: EnvSpec | None = None) -> None:
        super().__init__()
        self.automatic_optimization = False  # the prefill's turns have no loss, which DDP refuses
        self.config = config
        source = config.network.init_from  # Building the environment may change the folder.
        self._source = str(absolute(source)) if source else None
        self._build_networks(spec or env_spec(config))
        self.stopwatch = Stopwatch()

    def _build_networks(self, spec: EnvSpec) -> None:
        self.learner = make_learner(self.config, make_network(self.config, spec))
        self.online, self.target = self.learner.online, self.learner.target

    @functools.cached_property
    def dataset(self) -> ExperienceDataset:
        """Built on first use, since it depends on the rank and on a checkpoint's network."""
        return ExperienceDataset(self.config, self.online)

    @functools.cached_property
    def metrics(self) -> TrainingMetrics:
        return TrainingMetrics(self.dataset.actor, self.dataset.ranks)

    @property
    def clock(self) -> Clock:
        return self.dataset.clock

    def training_step(self, batch: Batch | tuple[()], batch_idx: int) -> None:
        if not batch:  # No update is owed, and this turn is for the callbacks.
            return
        self.learner.follow(self.dataset.actor.explorer)
        if self.fast_update is not None:
            self.fast_update(batch)
            lightning_private.set_global_step(self.trainer, self.clock.updates)
            return
        optimizer: Any = self.optimizers()
        loss = self.learner.loss(batch)
        optimizer.zero_grad()
        self.manual_backward(loss.total)
        optimizer.step()  # raises on a NaN, before it can reach the weights or the replay
        self.dataset.update_priorities(loss.priority)
        scalars = torch.stack(list(loss.metrics.values())).tolist()
        self.metrics.add_update(dict(zip(loss.metrics, scalars, strict=True)))

    def finish_updates(self) -> None:
        """Wait for the priorities, metrics and NaN checks that a CUDA graph still owes."""
        if self.fast_update is not None:
            self.fast_update.finish()

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.learner.optimizer()

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        clip_gradients(optimizer, self.config.optim)

    def configure_callbacks(self) -> list[Callback]:
        """What the algorithm needs, unless the Trainer already has one of that class."""
        present = self.trainer.callbacks  # type: ignore[attr-defined]
        needed = [
            LearningRate,
            FastPaths,
            TargetSync,
            EpsilonWarmup,
            FrozenEvaluation,
            MetricsLogging,
        ]
        if users_code_may_write([self, *present]):
            needed.insert(0, WeightWrites)
        return [kind() for kind in needed if not any(isinstance(c, kind) for c in present)]

    def setup(self, stage: str) -> None:
        if self.trainer.precision not in ("32-true", "bf16-mixed"):
            raise InputError(
                f"Trainer(precision={self.trainer.precision!r}) cannot train this module. "
                "Leave that argument out, and set the config's trainer.precision to 32 or bf16."
            )
        loader = lightning_private.given_train_data(self.trainer)
        given = loader.dataset if isinstance(loader, DataLoader) else loader
        if isinstance(given, ExperienceDataset):
            self.dataset = given

    def on_fit_start(self) -> None:
        for network in (self.online, self.target):
            network.set_precision(self.config.trainer.precision)
        if self._source and not (self.trainer.ckpt_path or self.clock.steps):
            message = warm_start(self.online, self._source)
            self.target.load_state_dict(self.online.state_dict())
            if self.trainer.is_global_zero:
                say(message)

    def train_dataloader(self) -> ExperienceDataset:
        return self.dataset  # it makes whole batches, so a DataLoader would add only overhead

    def transfer_batch_to_device(
        self, batch: Any, device: torch.device, dataloader_idx: int
    ) -> Any:
        if not isinstance(batch, Batch) or batch.observation.device == device:
            return batch
        return Batch(*(moved(tensor, device) for tensor in batch))

    def on_train_start(self) -> None:
        env = self.dataset.actor.envs[0]
        object_to_running_statistics(env, resumes=self.clock.steps > 0)
        if self.trainer.is_global_zero:
            warn_of_guesses(env)

    def log(
        self,
        name: str,
        value: Any,
        prog_bar: bool = False,
        logger: Any = None,
        *args: Any,
        **kw: Any,
    ) -> None:
        """As Lightning's, but the value's mean reaches the loggers in the next line of metrics."""
        super().log(name, value, prog_bar, False, *args, **kw)
        if logger is not False:
            self.metrics.add_logged(name, value)

    def on_train_epoch_end(self) -> None:
        if self.dataset.finished:
            self.trainer.should_stop = True

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.finish_updates()
        checkpoint.pop("loops", None)  # Lightning puts the dataset's state there, replay and all
        checkpoint["vdqn"] = {
            "format_version": migrations.FORMAT_VERSION,
            "config": self.config.to_dict(),
            "spec": dataclasses.asdict(self.online.spec),
            "clock": self.clock.state_dict(),
            "metrics": self.dataset.ranks.gather(self.metrics.state_dict()),
        }

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        migrations.checkpoint(checkpoint)
        saved = checkpoint["vdqn"]
        # A run keeps the network that it began with, and the order of a Dict's entries in it.
        stored, built = EnvSpec.from_dict(saved["spec"]), self.online.spec
        if change := describe_change(stored, built):
            raise InputError(f"{self.config.env.id} has changed since the checkpoint: {change}.")
        if (stored, stored.raw) != (built, built.raw):
            if "dataset" in vars(self):
                raise InputError(
                    "The checkpoint's network reads observations otherwise than the one that your "
                    "dataset acts with. Build the module with VDQNModule.load_from_checkpoint."
                )
            self._build_networks(stored)
        if self._trainer is None:  # load_from_checkpoint, which wants only the weights
            return
        self.clock.load_state_dict(saved["clock"])
        self.metrics.load_state_dict(saved["metrics"][self.dataset.ranks.rank])
        lightning_private.set_global_step(self.trainer, self.clock.updates)
