import os
import sys
import time
from types import SimpleNamespace

import psutil
import pytest

from vdqn_lightning.accel import spinning

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or spinning.openmp is None, reason="GNU's OpenMP"
)


def thread_ids():
    return {thread.id for thread in psutil.Process().threads()}


def wait_for_new_threads(count, old):
    deadline = time.monotonic() + 60
    while len(thread_ids() - old) != count:
        assert time.monotonic() < deadline, f"{len(thread_ids() - old)} new threads, not {count}"
        time.sleep(0.01)


def test_openmp_has_more_threads_than_cores_only_while_our_cores_are_busy(set_threads, monkeypatch):
    busy = set()

    def cpu_times(percpu):
        idle = [0 if core in busy else time.monotonic() for core in range(8)]
        return [SimpleNamespace(idle=seconds, iowait=0) for seconds in idle]

    set_threads(2)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {1, 2, 3, 4})
    monkeypatch.setattr(psutil, "cpu_times", cpu_times)
    monkeypatch.setattr(time, "process_time", lambda: 0)
    old = thread_ids()
    watcher, opener, spare = 1, 1, 3  # 3 and torch's 2 are more than the 4 cores
    with spinning.spinning_only_on_free_cores():
        for now_busy, count in [
            ({1, 2, 3}, watcher + opener + spare),
            ({0, 1, 2, 5, 6, 7}, watcher),
            ({2, 3, 4}, watcher + opener + spare),
        ]:
            busy = now_busy
            wait_for_new_threads(count, old)
    wait_for_new_threads(0, old)


def test_one_thread_is_not_watched(set_threads):
    set_threads(1)
    old = thread_ids()
    with spinning.spinning_only_on_free_cores():
        assert thread_ids() <= old
