"""Our own kernels on torch's threads.

Those spin for milliseconds after each of torch's operations, so other threads would find no core.
"""

import ctypes
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import torch

T = TypeVar("T")

_Task = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
# OpenMP's entry for a parallel region, in the runtime that torch is linked with.
_parallel = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)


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

    if _parallel and torch.get_num_threads() > 1:
        _parallel(_Task(work), None, torch.get_num_threads(), 0)
    work()
    if errors:
        raise errors[0]
    return [results[place] for place in range(len(jobs))]
