"""Our own kernels on torch's threads.

Those spin for a while after each of torch's operations, so other threads would find no core.
"""

import ctypes
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import torch

from vdqn_lightning.system.torch_private import openmp

T = TypeVar("T")

_Task = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


def in_parallel(kernel: Callable[..., T], jobs: Sequence[Sequence[Any]]) -> list[T]:
    """`kernel(*job)` for each job. Each has one thread, and must release Python's lock."""
    waiting, results = deque(enumerate(jobs)), dict[int, T]()
    errors: list[BaseException] = []

    def work() -> None:
        with suppress(IndexError):  # none is left
            while True:
                place, job = waiting.popleft()
                try:
                    results[place] = kernel(*job)
                except BaseException as error:  # ctypes would print it and go on
                    errors.append(error)

    def work_alone(_: object) -> None:
        assert openmp is not None
        torch.get_num_threads()  # torch sets a new thread up here, and would undo the next line
        openmp.omp_set_num_threads(1)  # until the region ends
        work()

    if openmp and torch.get_num_threads() > 1:
        openmp.GOMP_parallel(_Task(work_alone), None, torch.get_num_threads(), 0)
    work()
    if errors:
        raise errors[0]
    return [results[place] for place in range(len(jobs))]
