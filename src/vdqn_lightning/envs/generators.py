"""A state of Python's, NumPy's and torch's process-wide generators for each user's environment.

What it draws from them then does not depend on what shares its process, and what it seeds
reaches nothing else.
"""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.random.mtrand import get_bit_generator, set_bit_generator


@contextmanager
def kept() -> Iterator[None]:
    """Gives the process its own back, after any number of `OwnGenerators` were in use."""
    torch = sys.modules.get("torch")  # A worker has it only if the environment imports it.
    python, bits = random.getstate(), get_bit_generator()
    torchs = torch and torch.default_generator.get_state()
    try:
        yield
    finally:
        random.setstate(python)
        set_bit_generator(bits)
        if torch:
            torch.default_generator.set_state(torchs)


class OwnGenerators:
    """Enter it around an environment's code, inside `kept`."""

    def __init__(self, seed: int) -> None:
        self._seed, self._bits = seed, np.random.MT19937(seed)
        self._python = random.Random(seed).getstate()
        self._next_word: int | None = None  # that Python's would give
        self._torch: Any = None

    def __enter__(self) -> None:
        random.setstate(self._python)
        set_bit_generator(self._bits)
        if torch := sys.modules.get("torch"):
            if self._torch is None:
                torch.default_generator.manual_seed(self._seed)
            else:
                torch.default_generator.set_state(torch.from_numpy(self._torch))

    def __exit__(self, *_: object) -> None:
        if torch := sys.modules.get("torch"):
            self._torch = torch.default_generator.get_state().numpy()
        # Reading Python's state is slow, so one draw tells whether it has moved, and is taken
        # back. The spare value of `random.gauss` is used up without a move.
        if (word := random.getrandbits(32)) != self._next_word or self._python[2] is not None:
            version, (*words, place), spare = random.getstate()
            self._python, self._next_word = (version, (*words, place - 1), spare), word

    def state_dict(self) -> dict[str, Any]:
        python = np.array(self._python[1]), self._python[2]  # as an array, it saves far faster
        return {"python": python, "numpy": self._bits.state, "torch": self._torch}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._python = self._python[0], tuple(state["python"][0].tolist()), state["python"][1]
        self._bits.state, self._torch = state["numpy"], state["torch"]
        self._next_word = None
