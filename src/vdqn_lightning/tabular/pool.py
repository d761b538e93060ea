"""Jobs on threads, under one progress bar, that all end soon after an error or a signal."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager

import numba
from tqdm import tqdm

# A job calls this often, with the episodes it has played since. It raises once the pool is closing.
Advance = Callable[[int], None]


@contextmanager
def job_pool(threads: int | None, episodes: int) -> Iterator[tuple[ThreadPoolExecutor, Advance]]:
    """With `threads` None, there is one for each core that the process may use."""
    closing, counting = threading.Event(), threading.Lock()
    with tqdm(total=episodes, unit=" episodes", unit_scale=True, disable=None) as bar:

        def advance(played: int) -> None:
            if closing.is_set():
                raise CancelledError
            with counting:
                bar.update(played)

        cores = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
        pool = ThreadPoolExecutor(threads or cores)
        try:
            yield pool, advance
        finally:
            closing.set()
            pool.shutdown(cancel_futures=True)
