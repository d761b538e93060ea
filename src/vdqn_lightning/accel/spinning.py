"""Keeping torch's idle threads from spinning on cores that other processes need.

Spinning between two kernels makes a run faster on cores of its own, and many times slower on shared
ones. GNU's OpenMP fixes how long it spins when it loads, with one exception: it hardly spins while
it has more threads than cores (see GOMP_SPINCOUNT in its manual). So we give it spare threads,
which only sleep, for as long as the cores are shared. No result changes.
"""

import os
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import torch

from vdqn_lightning.system.torch_private import openmp

_CHECK_EVERY_SECONDS = 0.2
_TOLERATED_CORES = 0.3  # of other processes' load, and of the error in measuring it


@contextmanager
def spinning_only_on_free_cores() -> Iterator[None]:
    threads, over = torch.get_num_threads(), threading.Event()
    if threads == 1 or openmp is None or sys.platform != "linux":
        yield
        return
    cores = os.sched_getaffinity(0)

    def cores_are_shared() -> bool:
        start, before = time.monotonic(), _seconds_left_to_us(cores)
        if over.wait(_CHECK_EVERY_SECONDS):
            return False
        free = (_seconds_left_to_us(cores) - before) / (time.monotonic() - start)
        return free < threads - _TOLERATED_CORES

    def watch() -> None:
        while not over.is_set():
            if cores_are_shared():
                with _spare_threads(max(len(cores) + 1 - threads, 1)):
                    while cores_are_shared():
                        pass

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()


def _seconds_left_to_us(cores: set[int]) -> float:
    """How long the cores have been idle or at work for this process."""
    times = enumerate(psutil.cpu_times(percpu=True))
    return time.process_time() + sum(t.idle + t.iowait for core, t in times if core in cores)


@contextmanager
def _spare_threads(count: int) -> Iterator[None]:
    """OpenMP keeps the threads of a parallel region until the thread that opened it ends."""
    assert openmp is not None
    with ThreadPoolExecutor(1) as opener:
        do_nothing = openmp.omp_get_thread_num
        opener.submit(openmp.GOMP_parallel, do_nothing, None, count + 1, 0).result()
        yield
