"""What this machine has: devices, threads and memory."""

import ctypes
import platform
import re
from pathlib import Path

import psutil
import torch

from vdqn_lightning.agent.network import QNetwork
from vdqn_lightning.config.schema import TrainerConfig
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.run_folder import package_versions

_MAX_THREADS = 8  # a batch of 32 gains nothing from more


def choose_accelerator(config: TrainerConfig) -> str:
    """`cpu`, `cuda` or `mps`."""
    present = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available()),
    }
    fallback = {"auto": "cpu", "gpu": "mps" if present["mps"] else "cuda"}.get(config.accelerator)
    name = config.accelerator if fallback is None else "cuda" if present["cuda"] else fallback
    if name != "cpu" and present[name] < config.devices:
        raise InputError(
            f"trainer.accelerator {config.accelerator} with trainer.devices {config.devices}: "
            f"this machine has {present[name]} {name} devices. Ask for fewer, or for cpu."
        )
    return name


def choose_threads(config: TrainerConfig, network: QNetwork) -> int:
    if config.threads:
        return config.threads
    if not network.torso.convolutional:
        return 1
    return min(max(torch.get_num_threads() // config.devices, 1), _MAX_THREADS)


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks. It would hand each back to the system when it is freed, and
    every update would spend a third of its time faulting the same pages in again.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # from malloc.h
        ctypes.CDLL(None).mallopt(trim_threshold, 256 << 20)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)  # the most that it takes


def describe_machine(network: QNetwork) -> dict[str, str]:
    """All that a bit-for-bit resume depends on."""
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    cpu = f"{model[1] if model else platform.machine()} ({torch.backends.cpu.get_cpu_capability()})"
    device = network.device
    return {
        "the CPU": cpu,
        "the device": device.type,
        **({"the GPU": torch.cuda.get_device_name(device)} if device.type == "cuda" else {}),
        "the thread count": str(torch.get_num_threads()),
        "the precision": str(network.compute_dtype).removeprefix("torch."),
        **package_versions(),
    }


def memory_bytes() -> int:
    """What is free for this process: the machine's, or less under a container's or job's limit."""
    limits = [psutil.virtual_memory().available]
    membership = Path("/proc/self/cgroup")
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers in ("", "memory"):  # version 2, version 1
            root = Path("/sys/fs/cgroup", controllers)
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            for level in (Path(group), *Path(group).parents):
                file = root / level.relative_to("/") / name
                if file.exists() and (limit := file.read_text().strip()).isdigit():
                    limits.append(int(limit))
    return int(min(limits))
