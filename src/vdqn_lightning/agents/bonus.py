"""The bonus b: how new an action is in a state."""

import hashlib
from typing import Any, Protocol

import numpy as np

from vdqn_lightning.config.schema import ExploreConfig
from vdqn_lightning.core.errors import RunError
from vdqn_lightning.core.spec import Array, EnvSpec
from vdqn_lightning.system.plugins import import_callable


class Novelty(Protocol):
    """What `explore.bonus` names. It is built from the observation's shape and the action count."""

    def observe(self, observations: Array, actions: Array) -> None:
        """The actor takes `actions` [n] in `observations` [n, ...]."""

    def __call__(self, observations: Array) -> Array:
        """[n, actions], at least 0."""

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any]) -> None: ...


class NoNovelty:
    def __init__(self, actions: int) -> None:
        self._actions = actions

    def observe(self, observations: Array, actions: Array) -> None:
        pass

    def __call__(self, observations: Array) -> Array:
        return np.zeros((len(observations), self._actions), np.float32)

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        pass


class Counts:
    """1 / √(1 + N(s, a)). Once `max_states` are known, a new state shares an old one's row."""

    def __init__(self, actions: int, max_states: int) -> None:
        self._max_states = max_states
        self._rows: dict[int, int] = {}
        self._counts = np.zeros((max_states + 1, actions), np.uint32)  # the last row stays 0

    def _codes(self, observations: Array) -> Array:
        return observations

    def _keys(self, observations: Array) -> list[int]:
        digests = (hashlib.sha1(code.tobytes()).digest() for code in self._codes(observations))
        return [int.from_bytes(digest[:7]) for digest in digests]

    def _row(self, key: int) -> int:
        full = len(self._rows) == self._max_states
        return self._rows.get(key, key % self._max_states if full else -1)

    def observe(self, observations: Array, actions: Array) -> None:
        for key, action in zip(self._keys(observations), actions, strict=True):
            if len(self._rows) < self._max_states:
                self._rows.setdefault(key, len(self._rows))
            self._counts[self._row(key), action] += 1

    def __call__(self, observations: Array) -> Array:
        counts = self._counts[[self._row(key) for key in self._keys(observations)]]
        return np.asarray((1.0 + counts) ** -0.5, np.float32)

    def state_dict(self) -> dict[str, Any]:
        return {
            "keys": np.fromiter(self._rows, np.int64),
            "counts": self._counts[: len(self._rows)],
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rows = {key: row for row, key in enumerate(state["keys"].tolist())}
        self._counts[: len(self._rows)] = state["counts"]


class HashedCounts(Counts):
    """Counts the side of random hyperplanes that the newest frame lies on (Tang et al., 2017).

    The first frames seen set each feature's centre and scale, and the planes pass near that centre.
    """

    CALIBRATION_FRAMES = 1000

    def __init__(self, spec: EnvSpec, max_states: int, bits: int, rng: np.random.Generator) -> None:
        super().__init__(spec.actions, max_states)
        self._channels = spec.frame_shape[0]
        features = int(np.prod(spec.frame_shape))
        self._planes = rng.standard_normal((features, bits), np.float32)
        self._offsets = rng.standard_normal(bits, np.float32) * np.float32(features**0.5)
        self._seen = 0
        self._moments = np.zeros((2, features))  # sums of x and x²

    def _flat(self, observations: Array) -> Array:
        return observations[:, -self._channels :].reshape(len(observations), -1)

    def _codes(self, observations: Array) -> Array:
        mean, square = self._moments / self._seen
        spread = np.sqrt(np.maximum(square - mean**2, 0))
        varies = spread > 1e-6 * np.abs(mean)
        spread = np.where(varies, spread, spread.max() or 1.0)
        standard = (self._flat(observations) - mean.astype(np.float32)) / spread.astype(np.float32)
        offsets = self._offsets * np.float32(varies.mean() ** 0.5)
        # einsum, since BLAS would start threads of its own and round differently by batch size.
        return np.packbits(np.einsum("nf,fb->nb", standard, self._planes) > offsets, axis=1)

    def observe(self, observations: Array, actions: Array) -> None:
        if self._seen >= self.CALIBRATION_FRAMES:
            super().observe(observations, actions)
            return
        flat = self._flat(observations).astype(np.float64)
        self._moments += [flat.sum(0), (flat**2).sum(0)]
        self._seen += len(flat)

    def __call__(self, observations: Array) -> Array:
        if self._seen >= self.CALIBRATION_FRAMES:
            return super().__call__(observations)
        return np.ones((len(observations), self._counts.shape[1]), np.float32)

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "seen": self._seen, "moments": self._moments}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._seen, self._moments = state["seen"], state["moments"].copy()


class UserNovelty:
    """`module:name`, with each of its answers checked."""

    def __init__(self, reference: str, spec: EnvSpec) -> None:
        self._name, self._actions = f"explore.bonus {reference}", spec.actions
        build = import_callable("explore.bonus", reference)
        self._body: Novelty = build(spec.observation_shape, spec.actions)

    def observe(self, observations: Array, actions: Array) -> None:
        self._body.observe(observations, actions)

    def __call__(self, observations: Array) -> Array:
        bonus = np.asarray(self._body(observations), np.float32)
        if bonus.shape != (shape := (len(observations), self._actions)):
            raise RunError(
                f"{self._name} must return [observations, actions], here {list(shape)}, "
                f"not {list(bonus.shape)}."
            )
        if not (np.isfinite(bonus) & (bonus >= 0)).all():
            raise RunError(f"{self._name} returned a value that is negative or not finite.")
        return bonus

    def state_dict(self) -> dict[str, Any]:
        return self._body.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._body.load_state_dict(state)


def make_novelty(config: ExploreConfig, spec: EnvSpec, rng: np.random.Generator) -> Novelty:
    if not config.count_bonus:
        return NoNovelty(spec.actions)
    if config.bonus == "exact":
        return Counts(spec.actions, config.count_states)
    if config.bonus == "hashed":
        return HashedCounts(spec, config.count_states, config.hash_bits, rng)
    return UserNovelty(config.bonus, spec)
