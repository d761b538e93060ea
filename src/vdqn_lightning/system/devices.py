"""What this machine has: devices and threads."""

import functools
import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from vdqn_lightning.config.schema import TrainerConfig
from vdqn_lightning.core.errors import InputError, describe
from vdqn_lightning.system.cores import usable_cores
from vdqn_lightning.system.messages import warn
from vdqn_lightning.system.versions import package_versions

_MAX_THREADS = 8  # a batch of 32 gains nothing from more

_warn_once = functools.cache(warn)


def choose_accelerator(config: TrainerConfig) -> str:
    """`cpu`, `cuda` or `mps`."""
    present = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available()),
    }
    fallback = {"auto": "cpu", "gpu": "mps" if present["mps"] else "cuda"}.get(config.accelerator)
    name = config.accelerator if fallback is None else "cuda" if present["cuda"] else fallback
    if config.accelerator != "cpu" and name != "mps" and (cause := _why_cuda_is_unusable()):
        if name == "cuda":
            raise InputError(f"trainer.accelerator {config.accelerator}: {cause}")
        _warn_once(f"The CPU is used, because {cause}")
    if name != "cpu" and present[name] < config.devices:
        raise InputError(
            f"trainer.accelerator {config.accelerator} with trainer.devices {config.devices}: "
            f"this machine has {present[name]} {name} devices. Ask for fewer, or for cpu."
        )
    return name


def _why_cuda_is_unusable() -> str:
    """Empty unless there is a GPU that PyTorch cannot use. An old driver still counts its GPUs."""
    if not torch.cuda.is_available() and torch.cuda.device_count():
        try:
            torch.cuda.init()
        except RuntimeError as error:
            return (
                f"PyTorch, built for CUDA {torch.version.cuda}, cannot use this machine's GPU "
                f"({describe(error)}). Update the NVIDIA driver, or install a build for an older "
                "CUDA, as docs/how-to/devices.md shows."
            )
    return ""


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
