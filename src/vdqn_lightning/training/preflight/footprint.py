"""How much memory and disk a run will need."""

import math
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
_SIZE_KEYS = ("network.heads", "network.quantiles", "network.hidden_units", "network.mlp_units")


class Need(NamedTuple):
    """The bytes that one part of a run takes, and the keys that decide them."""

    size: int
    keys: tuple[str, ...]


class Footprint(NamedTuple):
    """In bytes, for all ranks together."""

    replay: int
    host: list[Need]
    gpu: list[Need]  # of one GPU, and empty for a run on the CPU
    disk: int  # at its peak, while a new checkpoint stands beside the old one

    @property
    def memory(self) -> int:
        return sum(need.size for need in self.host)


def estimate(
    config: Config, network: Network, *, on_gpu: bool, cores: int, probe: bool = True
) -> Footprint:
    """Only the shapes of `network` are read, so it may be on the meta device.

    `cores` are one rank's. `probe` plays a few random steps to see how well the frames compress;
    without it, they count in full.
    """
    config = resolved(config, on_cuda=on_gpu)
    spec, ranks = network.spec, config.trainer.world_size
    frame = _stored_frame_bytes(config, spec) if probe else spec.frame_bytes
    stored = frame + row_bytes(spec) + _PRIORITY_BYTES + config.network.heads
    stored += spec.actions * config.env.action_mask
    replay = int(config.replay.capacity * (stored + _FRAME_OVERHEAD_BYTES))
    weights = 4 * sum(weight.numel() for weight in network.parameters())
    # These are the weights, the target, the gradient, Adam's two moments and the bf16 copies.
    learning = [Need(6 * weights, _SIZE_KEYS), *_largest_tensors(config, spec)]
    workers = worker_count(config, (config.env.count or ranks) // ranks, cores if on_gpu else 1)
    workers += worker_count(config, (config.eval.env_count or ranks) // ranks, cores)
    counts = config.explore.count_states * (4 * spec.actions + 100) * config.explore.uses_novelty
    each_rank = [
        Need(_PROCESS_BYTES + on_gpu * _CUDA_HOST_BYTES, ("trainer.devices",)),
        Need(workers * _WORKER_BYTES, ("env.workers",)),
        Need(counts, ("explore.count_states",)),
        # For a GPU, the host still holds a checkpoint while it is written.
        *(learning[:1] if on_gpu else learning),
    ]
    saved_replay = min(config.replay.capacity, config.train.total_steps) * stored
    return Footprint(
        replay=replay,
        host=[Need(replay, ("replay.capacity",)), *(Need(ranks * n, k) for n, k in each_rank)],
        gpu=learning if on_gpu else [],
        # best.ckpt holds two networks. last.ckpt holds those, two more, and the two moments.
        disk=int(2 * weights + 2 * (6 * weights + saved_replay * config.checkpoint.save_replay)),
    )


def require_room(config: Config, needs: list[Need], available: int, where: str = "memory") -> None:
    """Refuse `needs` that exceed `available` bytes, naming the changed keys of the largest."""
    if (total := sum(need.size for need in needs)) <= available:
        return
    size, keys = max(needs)
    flat, defaults = config.to_flat(), Config().to_flat()
    keys = tuple(key for key in keys if flat[key] != defaults[key]) or keys[:1]
    values = (f"{k} {flat[k]:,}" if type(flat[k]) is int else f"{k} {flat[k]}" for k in keys)
    raise InputError(
        f"{', '.join(values)} would take about {in_units(size)} of {where} and the whole run "
        f"{in_units(total)}, but {in_units(available)} are available. "
        f"Lower {'one of these' if len(keys) > 1 else keys[0]}."
    )


def _largest_tensors(config: Config, spec: EnvSpec) -> list[Need]:
    """Those whose size is a product of settings. About six of each exist at once, in float32."""
    ranks, network = config.trainer.world_size, config.network
    batch, envs = config.train.batch_size // ranks, (config.env.count or ranks) // ranks
    observations = batch * math.prod(spec.observation_shape)
    quantile_pairs = batch * network.heads * network.quantiles**2
    candidates = envs * config.explore.candidates * (spec.box.size if spec.box else 0)
    return [
        Need(6 * 4 * observations, ("train.batch_size", "env.atari.frame_stack")),
        Need(6 * 4 * quantile_pairs, ("train.batch_size", "network.heads", "network.quantiles")),
        Need(6 * 4 * candidates, ("explore.candidates", "env.count")),
    ]


def _stored_frame_bytes(config: Config, spec: EnvSpec) -> float:
    """A transition's frame, and its share of each episode's first."""
    encode = FrameCodec(spec).encode
    with closing(training_env(config)) as env:
        sizes = [len(encode(env.reset(0)))]
        for action in spec.random_actions(_PROBE_STEPS, np.random.default_rng(0)).tolist():
            step = env.step(action)
            sizes.append(len(encode(step.frame)))
            if step.terminated or step.truncated:
                sizes.append(len(encode(env.reset())))
    return statistics.fmean(sizes) * len(sizes) / _PROBE_STEPS
