"""How much memory and disk a run will need for its replay, its weights and its processes."""

import statistics
from contextlib import closing
from typing import NamedTuple

import numpy as np

from vdqn_lightning.config.schema import Config
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.spec import EnvSpec
from vdqn_lightning.envs.factory import training_env, worker_count
from vdqn_lightning.nets.network import Network
from vdqn_lightning.replay.buffer import row_bytes
from vdqn_lightning.replay.frames import FrameCodec
from vdqn_lightning.runs.stored import resolved
from vdqn_lightning.system.memory import in_units

_PROBE_STEPS = 300
_FRAME_OVERHEAD_BYTES = 56  # a bytes object's header, its alignment and its place in a list
_PRIORITY_BYTES = 16  # with its share of the sums
_PROCESS_BYTES = 600_000_000  # Python with torch and Lightning loaded
_CUDA_HOST_BYTES = 3_000_000_000  # an allowance for CUDA's context, cuDNN, cuBLAS and pinned memory
_WORKER_BYTES = 80_000_000  # Python with NumPy, OpenCV and the emulator loaded
_NETWORK_KEYS = ("network.heads", "network.quantiles", "network.hidden_units", "network.mlp_units")


class Footprint(NamedTuple):
    """In bytes, for all ranks together."""

    parts: dict[tuple[str, ...], int]  # of the memory, each under the keys that decide its size
    disk: int  # at its peak, while a new checkpoint stands beside the old one

    @property
    def memory(self) -> int:
        return sum(self.parts.values())

    def require_room(self, config: Config, available: int) -> None:
        """Refuse more memory than `available`, naming the changed keys of the largest part."""
        if self.memory <= available:
            return
        keys, size = max(self.parts.items(), key=lambda part: part[1])
        flat, defaults = config.to_flat(), Config().to_flat()
        keys = tuple(key for key in keys if flat[key] != defaults[key]) or keys[:1]
        values = (f"{k} {flat[k]:,}" if type(flat[k]) is int else f"{k} {flat[k]}" for k in keys)
        raise InputError(
            f"{', '.join(values)} would take about {in_units(size)} of memory and the whole run "
            f"{in_units(self.memory)}, but {in_units(available)} are available. "
            f"Lower {'one of these' if len(keys) > 1 else keys[0]}."
        )


def estimate(config: Config, network: Network, on_gpu: bool, cores: int, probe: bool) -> Footprint:
    """Only the shapes of `network` are read, so it may be on the meta device.

    `cores` are one rank's. `probe` plays a few random steps to see how well the frames compress;
    without it, they count in full.
    """
    config = resolved(config, on_cuda=on_gpu)
    spec, ranks = network.spec, config.trainer.world_size
    frame = _stored_frame_bytes(config, spec) if probe else spec.frame_bytes
    transition = frame + row_bytes(spec) + _PRIORITY_BYTES + config.network.heads
    transition += spec.actions * config.env.action_mask
    weights = 4 * sum(weight.numel() for weight in network.parameters())
    averaged = weights if config.eval.average_steps else 0
    workers = worker_count(config, (config.env.count or ranks) // ranks, cores if on_gpu else 1)
    workers += worker_count(config, (config.eval.env_count or ranks) // ranks, cores)
    parts = {
        ("replay.capacity",): int(config.replay.capacity * (transition + _FRAME_OVERHEAD_BYTES)),
        # The weights, the target, the gradient, Adam's two moments and the bf16 copies.
        _NETWORK_KEYS: ranks * (6 * weights + averaged),
        ("trainer.devices",): ranks * (_PROCESS_BYTES + on_gpu * _CUDA_HOST_BYTES),
        ("env.workers",): ranks * workers * _WORKER_BYTES,
    }
    saved = min(config.replay.capacity, config.train.total_steps) * config.checkpoint.save_replay
    # best.ckpt holds two networks. last.ckpt holds those, two more, and the two moments.
    last = 6 * weights + averaged + saved * transition
    return Footprint(parts, disk=int(2 * weights + 2 * last))


def _stored_frame_bytes(config: Config, spec: EnvSpec) -> float:
    """A transition's frame, and its share of each episode's first."""
    encode, rng = FrameCodec(spec).encode, np.random.default_rng(0)
    with closing(training_env(config)) as env:
        sizes = [len(encode(env.reset(0)))]
        for _ in range(_PROBE_STEPS):
            step = env.step(env.random_action(rng))
            sizes.append(len(encode(step.frame)))
            if step.terminated or step.truncated:
                sizes.append(len(encode(env.reset())))
    return statistics.fmean(sizes) * len(sizes) / _PROBE_STEPS
