"""How many cores this process may use."""

import math
import os

from vdqn_lightning.system import cgroups


def usable_cores() -> int:
    """Those that it may run on, or fewer under a quota such as `docker --cpus`."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = cgroups.limits("cpu", "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    return min([cores or 1, *(math.ceil(quota / period) for quota, period in quotas)])
