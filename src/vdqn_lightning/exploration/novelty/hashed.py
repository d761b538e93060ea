"""Novelty from counts of similar observations."""

import functools
from typing import Any

import numpy as np

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.seeding import Purpose, generator
from vdqn_lightning.core.spec import Array, EnvSpec
from vdqn_lightning.exploration.novelty.base import Novelty
from vdqn_lightning.exploration.novelty.counts import Counts
from vdqn_lightning.replay.compiled import compiled


@compiled
def _add_products(sums: Array, rows: Array, planes: Array) -> None:
    """BLAS would start threads of its own, and round differently by the number of rows."""
    for feature in range(len(planes)):
        for row in range(len(rows)):
            value = rows[row, feature]
            for bit in range(planes.shape[1]):
                sums[row, bit] += value * planes[feature, bit]


class HashedCounts(Counts):
    """Counts the side of random hyperplanes that the newest frame lies on (Tang et al., 2017).

    The first frames seen set each feature's centre and scale, and the planes pass near that centre.
    """

    CALIBRATION_FRAMES = 1000
    SPREAD = 0.0  # The planes lie about this many deviations from the centre, if that is farther.

    def __init__(self, config: Config, spec: EnvSpec) -> None:
        super().__init__(config, spec)
        bits, rng = config.explore.hash_bits, generator(config.seed, Purpose.BONUS, 0)
        self._channels = spec.frame_shape[0]
        features = int(np.prod(spec.frame_shape))
        self._planes = rng.standard_normal((features, bits), np.float32)
        self._offsets = rng.standard_normal(bits, np.float32) * np.float32(features**0.5)
        self._seen = 0
        self._moments = np.zeros((2, features))  # sums of x and x²

    def _flat(self, observations: Array) -> Array:
        return observations[:, -self._channels :].reshape(len(observations), -1)

    @functools.cached_property
    def _calibration(self) -> list[Array]:
        """Each feature's centre and scale, and each plane's offset."""
        mean, square = self._moments / self._seen
        spread = np.sqrt(np.maximum(square - mean**2, 0))
        varies = spread > 1e-6 * np.abs(mean)
        spread = np.where(varies, spread, spread.max() or 1.0)
        share = max(varies.mean(), self.SPREAD**2 / len(varies))
        offsets = self._offsets * np.float32(share**0.5)
        return [mean.astype(np.float32), spread.astype(np.float32), offsets]

    def keys(self, observations: Array) -> Array:
        if self._seen < self.CALIBRATION_FRAMES:
            return Novelty.keys(self, observations)  # none yet, and no count belongs to that
        mean, spread, offsets = self._calibration
        sums = np.zeros((len(observations), len(offsets)), np.float32)
        _add_products(sums, (self._flat(observations) - mean) / spread, self._planes)
        return super().keys(np.packbits(sums > offsets, axis=1))

    def observe(self, observations: Array, keys: Array, actions: Array) -> None:
        if self._seen >= self.CALIBRATION_FRAMES:
            super().observe(observations, keys, actions)
            return
        flat = self._flat(observations).astype(np.float64)
        self._moments += [flat.sum(0), (flat**2).sum(0)]
        self._seen += len(flat)

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "seen": self._seen, "moments": self._moments}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._seen, self._moments = state["seen"], state["moments"].copy()
        vars(self).pop("_calibration", None)


class AutoCounts(HashedCounts):
    """Exact if half of the first frames are repeats, as on a grid, whose cells a hash may join."""

    SPREAD = 6.0  # Planes that all pass near the first frames make nothing far from them look new.

    def __init__(self, config: Config, spec: EnvSpec) -> None:
        super().__init__(config, spec)
        self._first_keys: set[int] = set()

    def keys(self, observations: Array) -> Array:
        repeats = self._seen >= max(self.CALIBRATION_FRAMES, 2 * len(self._first_keys))
        return Counts.keys(self, observations) if repeats else super().keys(observations)

    def observe(self, observations: Array, keys: Array, actions: Array) -> None:
        if self._seen < self.CALIBRATION_FRAMES:
            self._first_keys.update(Counts.keys(self, observations).tolist())
        super().observe(observations, keys, actions)

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "first_keys": sorted(self._first_keys)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._first_keys = set(state["first_keys"])
