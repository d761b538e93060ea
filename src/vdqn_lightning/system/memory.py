"""How much memory this process may use, and how it allocates it."""

import ctypes
import platform
from pathlib import Path

import psutil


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
