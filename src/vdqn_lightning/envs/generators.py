"""Each user's environment has its own state of the generators that `reset(seed)` does not reach.

Those are Python's, NumPy's and torch's process-wide ones, and those of its spaces. What it draws
from them then does not depend on what shares its process, and what it seeds reaches nothing else.
"""

import random
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from gymnasium.spaces import Dict, OneOf, Space, Tuple
from numpy.random.mtrand import get_bit_generator, set_bit_generator

_SYSTEM_SEEDS = 2**64  # Larger seeds are the 128 bits that NumPy takes from the system.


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

    def __init__(self, seed: int, spaces: Iterable[Space[Any]] = ()) -> None:
        self._seed, self._bits = seed, np.random.MT19937(seed)
        self._python = random.Random(seed).getstate()
        self._next_word: int | None = None  # that Python's would give
        self._torch: Any = None
        # Instances may share a space, as an attribute of their class, but not its generator.
        self._spaces = list(spaces)
        self._samplers: list[Any] = [
            space.np_random if _is_seeded(space) else np.random.default_rng([seed, index])
            for index, space in enumerate(self._spaces)
        ]

    def __enter__(self) -> None:
        random.setstate(self._python)
        set_bit_generator(self._bits)
        for space, sampler in zip(self._spaces, self._samplers, strict=True):
            space._np_random = sampler
        if torch := sys.modules.get("torch"):
            if self._torch is None:
                torch.default_generator.manual_seed(self._seed)
            else:
                torch.default_generator.set_state(torch.from_numpy(self._torch))

    def __exit__(self, *_: object) -> None:
        self._samplers = [space._np_random for space in self._spaces]  # It may have seeded one.
        if torch := sys.modules.get("torch"):
            self._torch = torch.default_generator.get_state().numpy()
        # Reading Python's state is slow, so one draw tells whether it has moved, and is taken
        # back. The spare value of `random.gauss` is used up without a move.
        if (word := random.getrandbits(32)) != self._next_word or self._python[2] is not None:
            version, (*words, place), spare = random.getstate()
            self._python, self._next_word = (version, (*words, place - 1), spare), word

    def state_dict(self) -> dict[str, Any]:
        python = np.array(self._python[1]), self._python[2]  # as an array, it saves far faster
        spaces = [sampler.bit_generator.state for sampler in self._samplers]
        return {"python": python, "numpy": self._bits.state, "torch": self._torch, "spaces": spaces}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._python = self._python[0], tuple(state["python"][0].tolist()), state["python"][1]
        self._bits.state, self._torch = state["numpy"], state["torch"]
        self._next_word = None
        for sampler, saved in zip(self._samplers, state["spaces"], strict=False):
            sampler.bit_generator.state = saved


def spaces_of(layers: Iterable[object]) -> list[Space[Any]]:
    """The spaces that these objects or their classes hold as attributes, and those within them."""
    owners = [owner for layer in layers for owner in (layer, *type(layer).__mro__)]
    found = _spaces_among(value for owner in owners for value in vars(owner).values())
    return list({id(space): space for space in found}.values())


def _spaces_among(values: Iterable[object]) -> Iterator[Space[Any]]:
    for value in values:
        if isinstance(value, Space):
            yield value
        if isinstance(value, Dict | Tuple | OneOf):
            yield from _spaces_among(value.values() if isinstance(value, Dict) else value.spaces)


def _is_seeded(space: Space[Any]) -> bool:
    """Whether the environment has given it a seed. Ours are lists."""
    if (sampler := getattr(space, "_np_random", None)) is None:
        return False
    seed = getattr(sampler.bit_generator.seed_seq, "entropy", None)
    return isinstance(seed, int) and seed < _SYSTEM_SEEDS
