"""What this machine has: devices and threads."""

import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from vdqn_lightning.config.schema import TrainerConfig
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.system.cores import usable_cores
from vdqn_lightning.system.versions import package_versions

_MAX_THREADS = 8  # a batch of 32 gains nothing from more


def choose_accelerator(config: TrainerConfig) -> str:
    """`cpu`, `cuda` or `mps`. PyTorch itself warns of a driver that is too old for it."""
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


@contextmanager
def exact_cudnn() -> Iterator[None]:
    """By default, cuDNN adds in any order, and rounds float32 inputs to TF32's 10-bit mantissa."""
    cudnn: Any = torch.backends.cudnn

    def assign(deterministic: bool, conv: str, rnn: str) -> None:
        # Torch has an old flag and new ones. Where they disagree, cudnn.flags() raises.
        cudnn.deterministic, cudnn.allow_tf32 = deterministic, conv == "tf32"
        cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision = conv, rnn

    before = cudnn.deterministic, cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision
    assign(True, "ieee", "ieee")
    try:
        yield
    finally:
        assign(*before)


def choose_threads(config: TrainerConfig, convolutional: bool) -> int:
    share = max(min(torch.get_num_threads(), usable_cores()) // config.devices, 1)
    return config.threads or (min(share, _MAX_THREADS) if convolutional else 1)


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
