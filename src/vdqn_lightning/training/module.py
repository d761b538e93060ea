"""The LightningModule: the network, its target copy and the loss."""

import copy
import dataclasses
import warnings
from typing import Any

import torch
from lightning import Callback, LightningModule

from vdqn_lightning.accel.cuda import Cuda
from vdqn_lightning.agents.dqn.losses import Loss
from vdqn_lightning.agents.dqn.network import QNetwork
from vdqn_lightning.agents.optimizer import ClippedAdam
from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.batch import Batch
from vdqn_lightning.core.clock import Clock, Stopwatch
from vdqn_lightning.envs.factory import env_spec
from vdqn_lightning.rollout.dataset import ExperienceDataset
from vdqn_lightning.runs.folder import FORMAT_VERSION
from vdqn_lightning.system import memory
from vdqn_lightning.system.messages import warn
from vdqn_lightning.system.ranks import Ranks
from vdqn_lightning.training.callbacks.epsilon_warmup import EpsilonWarmup
from vdqn_lightning.training.callbacks.evaluation import FrozenEvaluation
from vdqn_lightning.training.callbacks.metrics_logging import MetricsLogging
from vdqn_lightning.training.callbacks.target_sync import TargetSync
from vdqn_lightning.training.cuda_graph import GraphedUpdates
from vdqn_lightning.training.metrics import TrainingMetrics


class VDQNModule(LightningModule):
    """V-DQN, TD-DQN or DDQN, as `config` says. `Trainer(...).fit(VDQNModule(config))` trains it.

    `trainer.global_step` counts updates, and an epoch runs from one evaluation to the next.
    """

    dataset: ExperienceDataset  # from `setup` on, since it depends on the rank
    metrics: TrainingMetrics
    _under_fit = False  # then the config names all the code that sees the updates

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.automatic_optimization = False  # the prefill's turns have no loss, which DDP refuses
        self.config = config
        self.online = QNetwork(config, env_spec(config))
        shared = {id(self.online.noise): self.online.noise}
        self.target = copy.deepcopy(self.online, shared).requires_grad_(False)
        self.loss = Loss(config)
        self.stopwatch = Stopwatch()
        self._graphed: GraphedUpdates | None = None

    @property
    def clock(self) -> Clock:
        return self.dataset.clock

    def training_step(self, batch: Batch | tuple[()], batch_idx: int) -> None:
        self.metrics.add_acting(self.dataset.actor.take_tally())
        if not isinstance(batch, Batch):
            return
        if self._graphed is not None:
            self._graphed.update(batch)
            # Lightning's loop takes half as long as an update, and our callbacks act between steps.
            while self._under_fit and not self.config.trainer.callbacks and self.clock.updates_owed:
                following = self.dataset.next_batch()
                self._graphed.update(self.transfer_batch_to_device(following, self.device, 0))
            self._count_updates()
            return
        loss = self.loss(self.online, self.target, batch)
        optimizer: Any = self.optimizers()
        optimizer.zero_grad()
        self.manual_backward(loss.total)
        optimizer.step()  # raises on a NaN, before it can reach the weights or the replay
        self.dataset.update_priorities(batch.slot, loss.priority)
        scalars = torch.stack(list(loss.metrics.values())).tolist()
        self.metrics.add_update(dict(zip(loss.metrics, scalars, strict=True)))

    def finish_updates(self) -> None:
        """Wait for the priorities, metrics and NaN checks that a CUDA graph still owes."""
        if self._graphed is not None:
            self._graphed.drain()

    def configure_optimizers(self) -> ClippedAdam:
        # The one-pass kernel leaves bf16 gradients, which DDP cannot average.
        alone = self.device.type == "cpu" and Ranks.current().size == 1
        one_pass = self.online.large_bf16_weights() if alone else []
        return ClippedAdam(self.online.parameters(), self.config.optim, one_pass)

    def configure_callbacks(self) -> list[Callback]:
        """What the algorithm needs, unless the Trainer already has one of that class."""
        needed = [TargetSync(), EpsilonWarmup(), FrozenEvaluation(), MetricsLogging()]
        present = self.trainer.callbacks  # type: ignore[attr-defined]
        return [ours for ours in needed if not any(isinstance(c, type(ours)) for c in present)]

    def setup(self, stage: str) -> None:
        # Lightning's own use of a deprecated part of torch, which no user can act on.
        warnings.filterwarnings("ignore", r".*isinstance\(treespec, LeafSpec\)")
        loader = self.trainer.fit_loop._data_source.instance
        given = getattr(loader, "dataset", loader) if loader is not self else None
        if isinstance(given, ExperienceDataset):
            self.dataset = given
        elif not hasattr(self, "dataset"):
            self.dataset = ExperienceDataset(self.config, self.online)
        if not hasattr(self, "metrics"):
            self.metrics = TrainingMetrics(self.dataset.ranks)
        for network in (self.online, self.target):
            network.set_precision(self.config.trainer.precision, self.trainer.strategy.root_device)
        if self.online.torso.convolutional:
            memory.keep_freed_memory()

    def train_dataloader(self) -> ExperienceDataset:
        return self.dataset  # it makes whole batches, so a DataLoader would add only overhead

    def transfer_batch_to_device(
        self, batch: Any, device: torch.device, dataloader_idx: int
    ) -> Any:
        if not isinstance(batch, Batch) or batch.observation.device == device:
            return batch
        cuda = device.type == "cuda"  # from pinned memory, a copy does not hold up the host
        moved = ((t.pin_memory() if cuda else t).to(device, non_blocking=cuda) for t in batch)
        return Batch(*moved)._replace(slot=batch.slot)

    def on_train_start(self) -> None:
        if (cuda := self._graph_device()) is None:
            self.dataset.release_priorities()  # those of a checkpoint that was made with graphs
            return
        optimizer: Any = self.trainer.optimizers[0]
        self.dataset.run_ahead_of(cuda)
        self._graphed = GraphedUpdates(self, optimizer, cuda)

    def _graph_device(self) -> Cuda | None:
        if not self.config.trainer.cuda_graphs:
            return None
        if self.device.type != "cuda" or self.dataset.ranks.size > 1:
            warn("trainer.cuda_graphs has no effect, since this run is not on one CUDA device.")
            return None
        return Cuda(self.device)

    def on_train_epoch_end(self) -> None:
        if self.dataset.finished:
            self.trainer.should_stop = True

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
        if self._trainer is None:  # load_from_checkpoint, which wants only the weights
            return
        saved = checkpoint["vdqn"]
        self.clock.load_state_dict(saved["clock"])
        self.metrics.load_state_dict(saved["metrics"][self.dataset.ranks.rank])
        self._count_updates()

    def _count_updates(self) -> None:
        """Set `trainer.global_step` from the clock."""
        optimization = self.trainer.fit_loop.epoch_loop.manual_optimization
        optimization.optim_step_progress.total.completed = self.clock.updates
