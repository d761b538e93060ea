"""Loaded by the server of `processes`, to do once what each forked process would begin with."""

import gc
from contextlib import closing

import torch._dynamo  # noqa: F401 - the first optimizer imports it
from tiny import tiny_config

import vdqn_lightning.cli.fit
import vdqn_lightning.training.fit  # noqa: F401
from vdqn_lightning import VDQNModule

# Numba loads the replay's loops on first use. A whole run would leave threads and locks behind.
with closing(VDQNModule(tiny_config()).dataset) as dataset:
    next(batch for batch in dataset if batch)
gc.freeze()  # A collection in a child would copy every page of the server's.
