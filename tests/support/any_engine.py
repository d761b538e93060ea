"""Tiny runs on each engine, in a process of their own."""

import os
import signal

from cpu_graphs import CpuGraphs

from vdqn_lightning.training import engines
from vdqn_lightning.training.callbacks.base import RunCallback

# Wide enough for the matrix products that go to oneDNN.
WIDE = {"network.mlp_units": [256], "network.hidden_units": 256, "train.batch_size": 32}


def allow(engine):
    """Let a short run on a CPU have this engine, which must then be asked for if it compiles."""
    engines.MIN_TRACED_UPDATES = 0 if engine == "trace" else 10**6
    if engine == "graph":
        engines.graph_device = lambda _: CpuGraphs()


class SignalAtLog(RunCallback):
    """As SIGNAL_AT says, such as `SIGKILL 140`. It has no hook for batches, so it slows nothing."""

    def on_metrics(self, line):
        name, _, step = os.environ.get("SIGNAL_AT", "").partition(" ")
        if step == str(line["agent_steps"]):
            signal.raise_signal(signal.Signals[name])
