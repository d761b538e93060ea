"""The LightningModule, which hands each batch to an updater."""

import dataclasses
from typing import Any

import torch
from lightning import Callback, LightningModule

from vdqn_lightning.accel.adam import ClippedAdam
from vdqn_lightning.accel.cuda import Cuda
from vdqn_lightning.agents import make_learner, make_network
from vdqn_lightning.agents.optimizer import LearningRateDecay, clip_gradients
from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.batch import Batch
from vdqn_lightning.core.clock import Clock, Stopwatch
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.envs.factory import env_spec, object_to_running_statistics, warn_of_guesses
from vdqn_lightning.nets.network import Network
from vdqn_lightning.rollout.dataset import ExperienceDataset
from vdqn_lightning.runs.checkpoint import spec_to_continue
from vdqn_lightning.runs.folder import FORMAT_VERSION
from vdqn_lightning.system.messages import say, warn
from vdqn_lightning.training import lightning_private
from vdqn_lightning.training.callbacks.epsilon_warmup import EpsilonWarmup
from vdqn_lightning.training.callbacks.evaluation import FrozenEvaluation
from vdqn_lightning.training.callbacks.metrics_logging import MetricsLogging
from vdqn_lightning.training.callbacks.schedulers import SchedulerSteps
from vdqn_lightning.training.callbacks.target_sync import TargetSync
from vdqn_lightning.training.callbacks.weight_writes import WeightWrites
from vdqn_lightning.training.metrics import TrainingMetrics
from vdqn_lightning.training.updaters import EagerUpdater, GraphedUpdater, TracedUpdater, Updater
from vdqn_lightning.training.warm_start import warm_start

TRACE_FROM_UPDATES = 1000  # recording a trace takes about as long as it saves in so many updates


class VDQNModule(LightningModule):
    """The agent that `config` describes. `Trainer(...).fit(VDQNModule(config))` trains it.

    `trainer.global_step` counts updates, and an epoch runs from one evaluation to the next.
    """

    dataset: ExperienceDataset  # from `setup` on, since it depends on the rank
    metrics: TrainingMetrics
    _updater: Updater | None = None  # while it trains
    _decay: LearningRateDecay | None = None
    # Set by `fit` where only vdqn's own callbacks run. They act at the clock's events alone,
    # so one turn of Lightning's loop, which takes as long as a small update, can hold many.
    unobserved = False

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.automatic_optimization = False  # the prefill's turns have no loss, which DDP refuses
        self.config = config
        self._build_networks(env_spec(config))
        self.stopwatch = Stopwatch()

    def _build_networks(self, spec: EnvSpec) -> None:
        self.learner = make_learner(self.config, make_network(self.config, spec))
        self.online, self.target = self.learner.online, self.learner.target

    def keep_network_of(self, stored: EnvSpec) -> None:
        """Build the networks again if a run that began in format 1 had other ones."""
        spec = spec_to_continue(stored, self.online.spec)
        if spec is None or spec == self.online.spec:
            return
        self._build_networks(spec)
        if hasattr(self, "dataset"):  # In place, since a user's DataLoader may hold it.
            self.dataset.close()
            ExperienceDataset.__init__(self.dataset, self.config, self.online)
            self._set_precision()

    @property
    def clock(self) -> Clock:
        return self.dataset.clock

    def training_step(self, batch: Batch | tuple[()], batch_idx: int) -> None:
        if isinstance(batch, Batch):
            self._update(batch)
            for following in self.dataset.rest_of_turn() if self.unobserved else ():
                self._update(self.transfer_batch_to_device(following, self.device, 0))
            lightning_private.set_global_step(self.trainer, self.clock.updates)
        self.metrics.add_acting(self.dataset.actor.take_tally())

    def _update(self, batch: Batch) -> None:
        assert self._updater is not None
        if self._decay is not None:
            self._decay.move_to(self.clock.steps)
        self.learner.follow(self.dataset.actor.explorer)
        self._updater.update(batch)

    def finish_updates(self) -> None:
        """Wait for the priorities, metrics and NaN checks that a CUDA graph still owes."""
        if self._updater is not None:
            self._updater.finish()

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.learner.optimizer()

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        clip_gradients(optimizer, self.config.optim)

    def configure_callbacks(self) -> list[Callback]:
        """What the algorithm needs, unless the Trainer already has one of that class."""
        needed = [WeightWrites, SchedulerSteps, TargetSync, EpsilonWarmup, FrozenEvaluation]
        present = self.trainer.callbacks  # type: ignore[attr-defined]
        return [
            kind()
            for kind in (*needed, MetricsLogging)
            if not any(isinstance(callback, kind) for callback in present)
        ]

    def setup(self, stage: str) -> None:
        if self.trainer.precision not in ("32-true", "bf16-mixed"):
            raise InputError(
                f"Trainer(precision={self.trainer.precision!r}) cannot train this module. "
                "Leave that argument out, and set the config's trainer.precision to 32 or bf16."
            )
        loader = lightning_private.given_train_data(self.trainer)
        given = getattr(loader, "dataset", loader)
        if isinstance(given, ExperienceDataset):
            self.dataset = given
        elif not hasattr(self, "dataset"):
            self.dataset = ExperienceDataset(self.config, self.online)
        if not hasattr(self, "metrics"):
            self.metrics = TrainingMetrics(self.dataset.ranks)
        self._set_precision()

    def _set_precision(self) -> None:
        device = self.trainer.strategy.root_device
        for network in (part for part in self.modules() if isinstance(part, Network)):
            network.set_precision(self.config.trainer.precision, device)

    def on_fit_start(self) -> None:
        source = self.config.network.init_from
        if source is not None and not (self.trainer.ckpt_path or self.clock.steps):
            message = warm_start(self.online, source)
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
        cuda = device.type == "cuda"  # from pinned memory, a copy does not hold up the host
        staged = (tensor.pin_memory() if cuda else tensor.contiguous() for tensor in batch)
        return Batch(*(t.to(device, non_blocking=cuda) for t in staged))._replace(slot=batch.slot)

    def on_train_start(self) -> None:
        env = self.dataset.actor.envs[0]
        object_to_running_statistics(env, resumes=self.clock.steps > 0)
        if self.trainer.is_global_zero:
            warn_of_guesses(env)
        outlets = self.dataset, self.metrics
        optimizer: Any = self.trainer.optimizers[0]
        train = self.config.train
        steps_left = train.total_steps - max(self.clock.steps, self.clock.learning_starts)
        is_long = steps_left / train.update_every_steps >= TRACE_FROM_UPDATES
        if cuda := self._graph_device():
            self._updater = GraphedUpdater(self.learner, optimizer, cuda, *outlets)
        elif self.unobserved and is_long and self.learner.suits_a_trace():
            self._updater = TracedUpdater(self.learner, optimizer, *outlets)
        else:
            self._updater = EagerUpdater(
                self.learner, self.optimizers(), self.manual_backward, *outlets
            )
        if self.config.optim.lr_end is not None:
            if self.trainer.lr_scheduler_configs:
                raise InputError("optim.lr_end would overrule your scheduler. Set it to null.")
            self._decay = LearningRateDecay(optimizer, self.config, cuda.device if cuda else None)

    def _graph_device(self) -> Cuda | None:
        if not self.config.trainer.cuda_graphs:
            return None
        if self.device.type != "cuda" or self.dataset.ranks.size > 1:
            warn("trainer.cuda_graphs has no effect, since this run is not on one CUDA device.")
        elif (
            self.trainer.lr_scheduler_configs or type(self.trainer.optimizers[0]) is not ClippedAdam
        ):
            warn("trainer.cuda_graphs has no effect, since a graph would ignore your optimizer.")
        else:
            return Cuda(self.device)
        return None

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

    def teardown(self, stage: str) -> None:
        self._updater = None
        self.dataset.leave_device()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.finish_updates()
        checkpoint.pop("loops", None)  # Lightning puts the dataset's state there, replay and all
        checkpoint["vdqn"] = {
            "format_version": FORMAT_VERSION,
            "config": self.config.to_dict(),
            "spec": dataclasses.asdict(self.online.spec),
            "clock": self.clock.state_dict(),
            "metrics": self.dataset.ranks.gather(self.metrics.state_dict()),
        }

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.keep_network_of(EnvSpec.from_dict(checkpoint["vdqn"]["spec"]))
        if not hasattr(self, "dataset"):  # load_from_checkpoint, which wants only the weights
            return
        saved = checkpoint["vdqn"]
        self.clock.load_state_dict(saved["clock"])
        self.metrics.load_state_dict(saved["metrics"][self.dataset.ranks.rank])
        lightning_private.set_global_step(self.trainer, self.clock.updates)
