"""The LightningModule, which makes one update for each batch."""

import dataclasses
import functools
from typing import Any

import torch
from lightning import Callback, LightningModule
from torch import Tensor
from torch.utils.data import DataLoader

from vdqn_lightning.accel.eager_engine import EagerEngine, packed
from vdqn_lightning.agents import make_learner, make_network
from vdqn_lightning.agents.optimizer import clip_gradients
from vdqn_lightning.config.schedules import Schedules
from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.batch import Batch
from vdqn_lightning.core.clock import Clock, Stopwatch
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.spec import EnvSpec, describe_change
from vdqn_lightning.envs.factory import env_spec, refuse_normalize_observation, warn_of_guesses
from vdqn_lightning.nets.slow_copy import SlowCopy
from vdqn_lightning.rollout.dataset import IDLE, ExperienceDataset
from vdqn_lightning.runs import migrations
from vdqn_lightning.system.files import absolute
from vdqn_lightning.system.messages import say
from vdqn_lightning.system.transfer import batch_on
from vdqn_lightning.training import engines, lightning_private
from vdqn_lightning.training.callbacks.epsilon_warmup import EpsilonWarmup
from vdqn_lightning.training.callbacks.evaluation import FrozenEvaluation
from vdqn_lightning.training.callbacks.metrics_logging import MetricsLogging
from vdqn_lightning.training.callbacks.schedulers import UsersSchedulers
from vdqn_lightning.training.callbacks.target_sync import TargetSync
from vdqn_lightning.training.callbacks.weight_averaging import WeightAveraging
from vdqn_lightning.training.callbacks.weight_writes import WeightWrites, users_code_may_write
from vdqn_lightning.training.metrics import TrainingMetrics
from vdqn_lightning.training.update_reports import UpdateReports
from vdqn_lightning.training.warm_start import warm_start


class VDQNModule(LightningModule):
    """The agent that `config` describes. `Trainer(...).fit(VDQNModule(config))` trains it.

    `trainer.global_step` counts updates, and an epoch runs from one evaluation to the next.
    """

    under_fit = False  # whether the Trainer is the one that `fit` builds
    engine: EagerEngine

    def __init__(self, config: Config, *, spec: EnvSpec | None = None) -> None:
        super().__init__()
        self.automatic_optimization = False  # the prefill's turns have no loss, which DDP refuses
        self.config = config
        source = config.network.init_from  # Building the environment may change the folder.
        self._source = str(absolute(source)) if source else None
        self._build_networks(spec or env_spec(config))
        self.stopwatch = Stopwatch()
        self._rate_factor = Schedules.of(config).learning_rate_factor
        self._stored_engine: str | None = None
        self._assumptions: engines.Assumptions | None = None
        self._reports: UpdateReports | None = None

    def _build_networks(self, spec: EnvSpec) -> None:
        self.learner = make_learner(self.config, make_network(self.config, spec))
        self.online, self.target = self.learner.online, self.learner.target
        self._copies = [self.target]
        if self.config.eval.average_steps:
            self.learner.average = SlowCopy(self.online, self.config)
            self.average = self.learner.average.network
            self._copies.append(self.average)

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
        """An empty batch owes no update, and only gives the callbacks their turn."""
        if self._assumptions and not self._assumptions.hold():
            say("This run goes on eagerly, since your code has changed what its engine relies on.")
            self._use(None)
        assert self._reports is not None
        dataset, explorer = self.dataset, self.dataset.actor.explorer
        while batch:
            inputs = packed(self._learning_rate(), explorer.c or 0.0, explorer.update_noise())
            self._reports.add(self.engine.update(batch, inputs))  # See agents/update.py.
            # Lightning's loop takes longer than a small update, so stay out of it where we may.
            batch = dataset.next_batch() if self._steps_cover_turns else IDLE
        lightning_private.set_global_step(self.trainer, self.clock.updates)

    def _learning_rate(self) -> float:
        """Apply `optim.lr_end` to each group of weights, and return the first group's rate."""
        groups = self._optimizer.param_groups
        if self._rate_factor is not None:
            for group in groups:
                first = group.setdefault("initial_lr", group["lr"])
                group["lr"] = first * self._rate_factor(self.dataset.clock.steps)
        return float(groups[0]["lr"])

    def _descend(self, loss: Tensor, _learning_rate: Tensor) -> Tensor:
        """The eager engine's backward pass and step, with all of Lightning's hooks and DDP."""
        optimizer: Any = self.optimizers()
        optimizer.zero_grad()
        self.manual_backward(loss)
        optimizer.step()
        # `clip_gradients` has checked the norm for an optimizer that does not keep it.
        return getattr(self._optimizer, "gradient_norm", torch.zeros_like(loss))

    def finish_updates(self) -> None:
        """Wait for the priorities, metrics and NaN checks that the engine still owes."""
        if self._reports is not None:
            self._reports.read()

    def _use(self, fast: EagerEngine | None) -> None:
        self.finish_updates()
        self.engine = fast or EagerEngine(self.learner, self.dataset.replay, self._descend)
        self.dataset.use(self.engine)
        self._reports = UpdateReports(self.engine, self.dataset, self.metrics)
        users_may_write = users_code_may_write([self, *self._callbacks])
        watches = fast is not None and (users_may_write or self.learner.users_functions())
        self._assumptions = engines.Assumptions(self.learner, self._optimizer) if watches else None

    @property
    def _callbacks(self) -> list[Callback]:
        return self.trainer.callbacks  # type: ignore[attr-defined]

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.learner.optimizer()

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        clip_gradients(optimizer, self.config.optim)

    def configure_callbacks(self) -> list[Callback]:
        """What the algorithm needs, unless the Trainer already has one of that class."""
        present = self._callbacks
        needed = [UsersSchedulers, TargetSync, EpsilonWarmup, FrozenEvaluation, MetricsLogging]
        if self.learner.average:
            needed.insert(0, WeightAveraging)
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
        for network in (self.online, *self._copies):
            network.set_precision(self.config.trainer.precision)
        if self._source and not (self.trainer.ckpt_path or self.clock.steps):
            message = warm_start(self.online, self._source)
            for copy in self._copies:
                copy.load_state_dict(self.online.state_dict())
            if self.trainer.is_global_zero:
                say(message)
        self._choose_engine()

    def _choose_engine(self) -> None:
        self._optimizer, parts = self.trainer.optimizers[0], [self, *self._callbacks]
        has_gradient_hooks = engines.has_users_hook(parts, engines.GRADIENT_HOOKS)
        situation = engines.Situation(self.under_fit, has_gradient_hooks, self._stored_engine)
        self._use(engines.fast_engine(self.learner, self._optimizer, self.dataset, situation))
        # Whether one step of Lightning's makes all updates until the callbacks next have work.
        self._steps_cover_turns = (
            self.under_fit
            and self.dataset.ranks.size == 1  # DDP expects one backward pass in a step.
            and not engines.has_users_hook(parts, engines.BATCH_HOOKS)
            # Target syncs with a shorter period fall between the updates of one agent step.
            and self.clock.shortest_period >= len(self.dataset.actor.envs)
        )

    def teardown(self, stage: str) -> None:
        """Free any graphs, and the device's copy of the frames."""
        if self._reports is not None:
            self._use(None)

    def train_dataloader(self) -> ExperienceDataset:
        return self.dataset  # it makes whole batches, so a DataLoader would add only overhead

    def transfer_batch_to_device(
        self, batch: Any, device: torch.device, dataloader_idx: int
    ) -> Any:
        return batch_on(batch, device) if isinstance(batch, Batch) else batch

    def on_train_start(self) -> None:
        for group in self._optimizer.param_groups:
            group["lr"] = float(group["lr"])  # A checkpoint of format 3 may hold a tensor.
        env = self.dataset.actor.envs[0]
        refuse_normalize_observation(env, resumes=self.clock.steps > 0)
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
        if "optimizer_states" not in checkpoint:
            self._keep_only_playing_weights(checkpoint["state_dict"])
        checkpoint["vdqn"] = {
            "format_version": migrations.FORMAT_VERSION,
            "config": self.config.to_dict(),
            "spec": dataclasses.asdict(self.online.spec),
            "clock": self.clock.state_dict(),
            "engine": self.engine.name,
            "reward_unit": self.dataset.actor.reward_unit,
            "metrics": self.dataset.ranks.gather(self.metrics.state_dict()),
        }

    def _keep_only_playing_weights(self, weights: dict[str, Tensor]) -> None:
        """For a file that nothing resumes from. Torch writes a shared tensor only once."""
        for name, weight in self.learner.playing.state_dict().items():
            for key in weights.keys() & {f"online.{name}", f"target.{name}"}:
                weights[key] = weight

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
        self._stored_engine = saved["engine"]
        self.clock.load_state_dict(saved["clock"])
        self.metrics.load_state_dict(saved["metrics"][self.dataset.ranks.rank])
        lightning_private.set_global_step(self.trainer, self.clock.updates)
