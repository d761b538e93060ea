"""Choosing the fast path, if any, that stands in for the module's plain update."""

from typing import Any

from vdqn_lightning.accel.cuda import Cuda
from vdqn_lightning.accel.graphed_update import GraphedUpdate
from vdqn_lightning.accel.traced_update import TracedUpdate, suits_a_trace
from vdqn_lightning.agents.adam import ClippedAdam
from vdqn_lightning.system.messages import warn
from vdqn_lightning.training.callbacks.base import RunCallback
from vdqn_lightning.training.callbacks.learning_rate import LearningRate


class FastPaths(RunCallback):
    """`may_trace` says that no code of a user's watches or changes the update."""

    def __init__(self, may_trace: bool = False) -> None:
        self._may_trace = may_trace

    def on_train_start(self, *_: Any) -> None:
        module, dataset = self.module, self.module.dataset
        optimizer: Any = self.trainer.optimizers[0]
        parts = module.learner, optimizer, dataset, module.metrics.add_update
        if module.config.trainer.cuda_graphs and (cuda := self.graph_device()):
            module.fast_update = GraphedUpdate(*parts, cuda)
        elif self._may_trace and suits_a_trace(module.learner, dataset):
            module.fast_update = TracedUpdate(*parts)

    def on_train_epoch_start(self, *_: Any) -> None:
        if not isinstance(self.module.fast_update, GraphedUpdate):
            self.module.dataset.release_priorities()  # of a checkpoint that was made with graphs

    def on_train_batch_end(self, trainer: Any, module: Any, _: Any, batch: Any, index: int) -> None:
        """Lightning's loop would add a quarter to a traced update, so skip it until work is due."""
        if not (batch and isinstance(module.fast_update, TracedUpdate)):
            return
        if module.config.train.target_sync_every_steps < len(module.dataset.actor.envs):
            return  # These syncs fall between the updates of one step.
        (rate,) = (other for other in trainer.callbacks if isinstance(other, LearningRate))
        while batch := module.dataset.act_until_an_update():
            rate.on_train_batch_start(trainer, module, batch, index)
            module.training_step(batch, index)

    def graph_device(self) -> Cuda | None:
        trainer, device = self.trainer, self.module.learner.online.device
        if device.type != "cuda" or trainer.world_size > 1:
            warn("trainer.cuda_graphs has no effect, since this run is not on one CUDA device.")
        elif trainer.lr_scheduler_configs or type(trainer.optimizers[0]) is not ClippedAdam:
            warn("trainer.cuda_graphs has no effect, since a graph would ignore your optimizer.")
        else:
            return Cuda(device)
        return None

    def teardown(self, *_: Any, **__: Any) -> None:
        """Free the graphs, and the device's copy of the frames."""
        dataset = self.module.dataset
        self.module.fast_update = dataset.actor.prefetch = dataset.build_batches = None
        dataset.drawn_together = 1
