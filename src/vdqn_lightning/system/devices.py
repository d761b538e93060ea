"""What this machine has: devices and threads."""

import platform
import re
from pathlib import Path

import torch

from vdqn_lightning.config.schema import TrainerConfig
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.system.versions import package_versions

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


def choose_threads(config: TrainerConfig, convolutional: bool) -> int:
    if config.threads:
        return config.threads
    if not convolutional:
        return 1
    return min(max(torch.get_num_threads() // config.devices, 1), _MAX_THREADS)


def describe_machine(device: torch.device, precision: torch.dtype) -> dict[str, str]:
    """All that a bit-for-bit resume depends on."""
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    cpu = f"{model[1] if model else platform.machine()} ({torch.backends.cpu.get_cpu_capability()})"
    return {
        "the CPU": cpu,
        "the device": device.type,
        **({"the GPU": torch.cuda.get_device_name(device)} if device.type == "cuda" else {}),
        "the thread count": str(torch.get_num_threads()),
        "the precision": str(precision).removeprefix("torch."),
        **package_versions(),
    }
