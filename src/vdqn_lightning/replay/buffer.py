"""One rank's share of the replay: a ring of transitions that point into the frame store."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.batch import Batch
from vdqn_lightning.core.seeding import Purpose, generator
from vdqn_lightning.core.spec import Array, EnvSpec
from vdqn_lightning.replay.frames import FrameStore
from vdqn_lightning.replay.sampling import PrioritizedSampler, UniformSampler
from vdqn_lightning.replay.windows import Transition, Window
from vdqn_lightning.system.ranks import Ranks


def row_dtype(spec: EnvSpec) -> np.dtype[Any]:
    return np.dtype(
        [
            ("stream", "<i4"),
            ("first_frame", "<i8"),
            ("frame", "<i8"),
            ("next_frame", "<i8"),
            ("action", spec.action_dtype if spec.box else "<i4"),
            ("reward", "<f4"),
            ("discount", "<f4"),
        ]
    )


class Replay:
    def __init__(self, config: Config, spec: EnvSpec, ranks: Ranks) -> None:
        capacity = len(ranks.share(config.replay.capacity))
        streams = len(ranks.share(config.env.count))
        heads, alpha = config.network.heads, config.replay.alpha
        rng = generator(config.seed, Purpose.REPLAY, ranks.rank)
        self.sampler = (
            PrioritizedSampler(rng, capacity, alpha, ranks) if alpha else UniformSampler(rng)
        )
        self._spec, self._action_type = spec, spec.action_dtype.base
        self.frames = FrameStore(spec, streams)
        self._windows = [Window(config.loss.n_step, config.loss.gamma) for _ in range(streams)]
        self._rows = np.zeros(capacity, row_dtype(spec))
        self._masks = np.ones((capacity, heads), bool)
        self._mask_prob = config.network.mask_prob if heads > 1 else 1.0
        self._mask_rng = generator(config.seed, Purpose.MASKS, ranks.rank)
        masked_actions = spec.actions if config.env.action_mask else 0
        self._next_allowed = np.ones((capacity, masked_actions), bool)
        self._latest_allowed = np.ones((streams, masked_actions), bool)
        self._added = 0

    def __len__(self) -> int:
        return min(self._added, len(self._rows))

    def begin_episode(self, stream: int, frame: Array) -> None:
        self._store(stream, self._windows[stream].begin(self.frames.append(stream, frame)))

    def add(
        self,
        stream: int,
        action: Any,
        reward: float,
        frame: Array,
        terminal: bool,
        allowed: Array | None = None,
    ) -> None:
        """Record a step that led to `frame`, where the action mask is `allowed`.

        `terminal` ends the return; a time limit does not.
        """
        if allowed is not None:
            self._latest_allowed[stream] = allowed
        number = self.frames.append(stream, frame)
        self._store(stream, self._windows[stream].step(action, reward, number, terminal))

    def _store(self, stream: int, transitions: Iterable[Transition]) -> None:
        capacity = len(self._rows)
        for transition in transitions:
            slot = self._added % capacity
            if self._added >= capacity:
                # A stream's transitions leave in order, so none that stays needs an older frame.
                old_stream, _, old_frame, *_ = self._rows.item(slot)
                self.frames.release_before(old_stream, old_frame - self._spec.stack + 1)
            self._rows[slot] = (stream, *transition)
            if self._mask_prob < 1:
                self._masks[slot] = self._mask_rng.random(self._masks.shape[1]) < self._mask_prob
            if self._next_allowed.size:  # every transition ends at its stream's latest frame
                self._next_allowed[slot] = self._latest_allowed[stream]
            self.sampler.add(slot)
            self._added += 1

    def sample(self, count: int, beta: float) -> Batch:
        return self.batch(*self.sampler.sample(count, len(self), beta))

    def transitions(self, slots: Array) -> tuple[dict[str, Array], Array, Array]:
        """Their small fields as `Batch` has them, their streams, and the numbers of the frames
        of both observations, [2, *slots, stack].
        """
        rows = self._rows.take(slots)
        numbers = np.array([rows["frame"], rows["next_frame"]])[..., None]
        if (stack := self._spec.stack) > 1:
            numbers = np.maximum(numbers + np.arange(1 - stack, 1), rows["first_frame"][..., None])
        fields = {
            "action": rows["action"].astype(self._action_type),
            "reward": rows["reward"].copy(),
            "discount": rows["discount"].copy(),
            "mask": self._masks.take(slots, 0).astype(np.float32),
            "next_allowed": self._next_allowed.take(slots, 0),
        }
        return fields, rows["stream"], numbers

    def batch(self, slots: Array, weights: Array) -> Batch:
        """The transitions in these slots, with no bonus."""
        fields, streams, numbers = self.transitions(slots)
        numbers = numbers.reshape(-1, self._spec.stack)
        both = self.frames.observations(np.concatenate([streams, streams]), numbers)
        no_bonus = np.zeros((len(slots), self._spec.actions), np.float32)
        fields |= {"observation": both[: len(slots)], "next_observation": both[len(slots) :]}
        fields |= {"weight": weights, "slot": slots, "bonus": no_bonus, "next_bonus": no_bonus}
        return Batch(*[torch.from_numpy(fields[name]) for name in Batch._fields])

    def state_dict(self) -> dict[str, Any]:
        """Views of the live data, so that saving needs no second copy: write it out at once."""
        size = len(self)
        return {
            "added": self._added,
            "rows": self._rows[:size].view(np.uint8),
            "masks": self._masks[:size],
            "allowed": [self._next_allowed[:size], self._latest_allowed],
            "mask_rng": self._mask_rng.bit_generator.state,
            "frames": self.frames.state_dict(),
            "windows": [window.state_dict() for window in self._windows],
            "sampler": self.sampler.state_dict(size),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._added = state["added"]
        self._rows[: len(self)] = state["rows"].view(self._rows.dtype)
        self._masks[: len(self)] = state["masks"]
        if self._next_allowed.size:
            self._next_allowed[: len(self)], self._latest_allowed[:] = state["allowed"]
        self._mask_rng.bit_generator.state = state["mask_rng"]
        self.frames.load_state_dict(state["frames"])
        for window, saved in zip(self._windows, state["windows"], strict=True):
            window.load_state_dict(saved)
        self.sampler.load_state_dict(state["sampler"])
