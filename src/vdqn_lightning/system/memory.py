"""How much memory this process may use, and how it allocates it."""

import ctypes
import platform

import psutil

from vdqn_lightning.system import cgroups


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks. It would hand each back to the system when it is freed, and
    every update would spend a third of its time faulting the same pages in again.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # from malloc.h
        ctypes.CDLL(None).mallopt(trim_threshold, 256 << 20)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)  # the most that it takes


def memory_bytes() -> int:
    """What is free for this process: the machine's, or less under a container's or job's limit."""
    limits = cgroups.limits("memory", "memory.max", "memory.limit_in_bytes")
    return min([psutil.virtual_memory().available, *map(min, limits)])


def in_units(size: float) -> str:
    """Bytes for a message, in a unit that never rounds them to nothing."""
    units = {"GB": 1e9, "MB": 1e6, "kB": 1e3}
    return next((f"{size / n:,.1f} {u}" for u, n in units.items() if size >= n), f"{size:.0f} B")
