"""The process-wide generators. We never draw from them, but users' environments and layers may."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch


def seed(value: int) -> None:
    random.seed(value)
    np.random.seed(value)
    torch.manual_seed(value)


def state_dict() -> dict[str, Any]:
    return {
        "python": random.getstate(),
        "numpy": np.random.get_state(),
        "torch": torch.get_rng_state(),
        # Only the current device's, and only if it is in use: asking would start CUDA.
        **({"cuda": torch.cuda.get_rng_state()} if torch.cuda.is_initialized() else {}),
    }


def load_state_dict(state: dict[str, Any]) -> None:
    random.setstate(state["python"])
    np.random.set_state(state["numpy"])
    torch.set_rng_state(state["torch"])
    if "cuda" in state and torch.cuda.is_initialized():
        torch.cuda.set_rng_state(state["cuda"])


@contextmanager
def isolated() -> Iterator[None]:
    """Leave the generators as they were, after an exception too."""
    state = state_dict()
    try:
        yield
    finally:
        load_state_dict(state)
