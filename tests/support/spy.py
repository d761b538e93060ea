"""A callback that writes down what its rank saw."""

import copy
import os
from pathlib import Path

import torch
from updates import coming_inputs

from vdqn_lightning.core.batch import Batch
from vdqn_lightning.envs.batch import EnvBatch
from vdqn_lightning.training.callbacks.base import RunCallback

UPDATE = 25


class Spy(RunCallback):
    """Saves `rank<k>.pt` in the folder SPY. Its processes are throwaways: it patches a class."""

    def __init__(self):
        self._seen = {"evaluation_seeds": [], "losses": {}}

    def on_train_batch_start(self, trainer, module, batch, _):
        if not isinstance(batch, Batch):
            return
        with torch.no_grad():
            loss = module.learner.loss(batch, coming_inputs(module))
        self._seen["losses"][module.clock.steps] = float(loss.total)
        if module.clock.updates == UPDATE:
            replay = module.dataset.replay
            self._seen |= {
                "batch": tuple(batch),
                "slots": torch.from_numpy(module.dataset.slots),
                "steps": module.clock.steps,
                "weights_before": copy.deepcopy(module.state_dict()),
                "priorities": torch.tensor(replay.sampler.state_dict(len(replay))["priorities"]),
            }

    def on_before_optimizer_step(self, trainer, module, _):
        if module.clock.updates == UPDATE:
            weights = module.online.named_parameters()
            self._seen["gradient"] = {n: w.grad.clone() for n, w in weights if w.requires_grad}

    def on_evaluation_start(self):
        self._reset = reset = EnvBatch.reset
        seeds = self._seen["evaluation_seeds"]
        EnvBatch.reset = lambda envs, at, given: seeds.extend(given) or reset(envs, at, given)

    def on_evaluation_end(self, *_):
        EnvBatch.reset = self._reset

    def on_train_end(self, trainer, module):
        self._seen |= {
            "weights": module.state_dict(),
            "returns": list(module.metrics.recent_returns),
            "threads": torch.get_num_threads(),
        }
        torch.save(self._seen, Path(os.environ["SPY"], f"rank{trainer.global_rank}.pt"))


def reports(folder):
    return [torch.load(path, map_location="cpu") for path in sorted(folder.glob("rank*.pt"))]
