"""How much memory and disk a run will need."""

import statistics
from contextlib import closing
from typing import NamedTuple

import numpy as np

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.envs.factory import training_env
from vdqn_lightning.nets.network import Network
from vdqn_lightning.replay.buffer import ROW
from vdqn_lightning.replay.frames import FrameCodec

_PROBE_STEPS = 300
_FRAME_OVERHEAD_BYTES = 56  # a bytes object's header, its alignment and its place in a list
_PRIORITY_BYTES = 8
_PROCESS_BYTES = 600_000_000  # Python with torch and Lightning loaded


class Footprint(NamedTuple):
    """In bytes, for all ranks together."""

    replay: int
    memory: int
    disk: int  # at its peak, while a new checkpoint stands beside the old one


def estimate(config: Config, network: Network, *, probe: bool = True) -> Footprint:
    """`probe` plays a few random steps to see how well the frames compress; else they do not."""
    spec, ranks = network.spec, config.trainer.world_size
    frame = _stored_frame_bytes(config, spec) if probe else spec.frame_bytes
    stored = frame + ROW.itemsize + _PRIORITY_BYTES + config.network.heads
    replay = int(config.replay.capacity * (stored + _FRAME_OVERHEAD_BYTES))
    weights = 4 * sum(weight.numel() for weight in network.parameters())
    counts = (
        config.explore.count_states * (4 * spec.actions + 100) * bool(config.explore.count_bonus)
    )
    saved_replay = min(config.replay.capacity, config.train.total_steps) * stored
    return Footprint(
        replay=replay,
        # The weights, the target, the gradient, Adam's two moments and the bf16 copies.
        memory=replay + ranks * (_PROCESS_BYTES + 6 * weights + counts),
        # best.ckpt holds two networks. last.ckpt holds those, two more, and the two moments.
        disk=int(2 * weights + 2 * (6 * weights + saved_replay * config.checkpoint.save_replay)),
    )


def _stored_frame_bytes(config: Config, spec: EnvSpec) -> float:
    """A transition's frame, and its share of each episode's first."""
    encode = FrameCodec(spec).encode
    with closing(training_env(config)) as env:
        sizes = [len(encode(env.reset(0)))]
        for action in np.random.default_rng(0).integers(spec.actions, size=_PROBE_STEPS).tolist():
            step = env.step(action)
            sizes.append(len(encode(step.frame)))
            if step.terminated or step.truncated:
                sizes.append(len(encode(env.reset())))
    return statistics.fmean(sizes) * len(sizes) / _PROBE_STEPS
