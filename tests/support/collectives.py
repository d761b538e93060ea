"""A callback that counts what the ranks tell each other."""

import json
import os
from collections import Counter
from pathlib import Path

from lightning import Callback
from torch.utils._python_dispatch import TorchDispatchMode


class _Counting(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        if kernel.namespace == "c10d":
            self.counts[kernel.__name__] += 1
        return kernel(*args, **(kwargs or {}))


class CountCollectives(Callback):
    """Writes those of updates 11 to 74 into the folder SPY."""

    def on_train_batch_end(self, trainer, module, outputs, batch, index):
        if batch and module.clock.updates == 10:
            self._counting = _Counting().__enter__()
        if batch and module.clock.updates == 74:
            self._counting.__exit__(None, None, None)
            path = Path(os.environ["SPY"], f"collectives{trainer.global_rank}.json")
            path.write_text(json.dumps(self._counting.counts))
