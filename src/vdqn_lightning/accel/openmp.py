"""Our own kernels on torch's threads.

Those spin for milliseconds after each of torch's operations, so other threads would find no core.
"""

import ctypes
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import torch

from vdqn_lightning.accel.torch_private import gomp_parallel

T = TypeVar("T")

_Task = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


def in_parallel(kernel: Callable[..., T], jobs: Sequence[Sequence[Any]]) -> list[T]:
    """`kernel(*job)` for each job. The kernel must release Python's lock to gain anything."""
    waiting, results = deque(enumerate(jobs)), dict[int, T]()
    errors: list[BaseException] = []

    def work(_: object = None) -> None:
        with suppress(IndexError):  # none is left
            while True:
                place, job = waiting.popleft()
                try:
                    results[place] = kernel(*job)
                except BaseException as error:  # ctypes would print it and go on
                    errors.append(error)

    if gomp_parallel and torch.get_num_threads() > 1:
        gomp_parallel(_Task(work), None, torch.get_num_threads(), 0)
    work()
    if errors:
        raise errors[0]
    return [results[place] for place in range(len(jobs))]
