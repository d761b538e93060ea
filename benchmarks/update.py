"""Where the time of one update and its four agent steps goes on Pong, on the CPU.

Each part stands beside a floor: its arithmetic at this machine's rate for a large matrix product,
or, for the optimizer, its bytes at the rate of a plain copy.
"""

import argparse
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from vdqn_lightning import ExperienceDataset, VDQNModule, load_config
from vdqn_lightning.system import memory

UPDATES = 200
OPTIMIZER_BYTES = {torch.bfloat16: 30, torch.float32: 32}  # read and written, for each weight


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def parts(module: VDQNModule, envs: int) -> dict[str, Callable[[], Any]]:
    data, optimizer = ExperienceDataset(module.config, module.online), module.configure_optimizers()
    for _ in range(400):
        data.actor.step(1.0, at_random=True)
    held: dict[str, Any] = {}
    return {
        "4 steps: emulator, choice and storing": lambda: [
            data.actor.step(0.0) for _ in range(4 // envs)
        ],
        "sampling": lambda: held.update(zip(("slots", "batch"), next(data._draw(1)), strict=True)),
        "three forward passes and the loss": lambda: held.update(
            loss=module.learner.loss(held["batch"])
        ),
        "backward pass": lambda: (optimizer.zero_grad(), held["loss"].total.backward()),
        "clipping, Adam and the cast": optimizer.step,
        "priorities": lambda: data.replay.sampler.update(
            held["slots"], held["loss"].priority.numpy()
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--envs", type=int, choices=(1, 2, 4), default=4)
    parser.add_argument("--precision", default="auto")
    options = parser.parse_args()
    memory.keep_freed_memory()
    module = VDQNModule(load_config("vdqn_atari", overrides={"env.count": options.envs}))
    for network in (module.online, module.target):
        network.set_precision(options.precision)
    steps, times, floors = parts(module, options.envs), defaultdict(list), {}
    for _ in range(UPDATES):
        for name, work in steps.items():
            times[name].append(seconds(work))

    dtype, weights = module.online.compute_dtype, sum(w.numel() for w in module.online.parameters())
    matrix, source, sink = torch.randn(1024, 1024, dtype=dtype), *torch.ones(2, 4 * weights)
    flop_rate = 2 * 1024**3 / min(seconds(lambda: matrix @ matrix) for _ in range(20))
    byte_rate = 2 * source.nbytes / min(seconds(lambda: sink.copy_(source)) for _ in range(20))
    for name, work in steps.items():
        with FlopCounterMode(display=False) as counter:
            work()
        floors[name] = counter.get_total_flops() / flop_rate
    floors["clipping, Adam and the cast"] = weights * OPTIMIZER_BYTES[dtype] / byte_rate

    print(f"{dtype}: {flop_rate / 1e9:.0f} GFLOP/s, {byte_rate / 1e9:.0f} GB/s")
    print("| part | ms | floor, ms |")
    rows = {name: (statistics.median(times[name]), floors[name]) for name in steps}
    rows["all"] = tuple(map(sum, zip(*rows.values(), strict=True)))
    for name, (measured, floor) in rows.items():
        print(f"| {name} | {1000 * measured:.1f} | {1000 * floor:.1f} |")


if __name__ == "__main__":
    main()
