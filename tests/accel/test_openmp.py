import threading

import pytest

from vdqn_lightning.accel import openmp


@pytest.fixture(autouse=True)
def two_threads(set_threads):
    set_threads(2)


@pytest.mark.skipif(openmp.openmp is None, reason="torch has no GNU OpenMP here")
def test_two_jobs_run_at_once():
    meeting = threading.Barrier(2, timeout=60)
    assert sorted(openmp.in_parallel(meeting.wait, [(), ()])) == [0, 1]


@pytest.mark.parametrize("runtime", [openmp.openmp, None])
def test_results_keep_their_order_and_errors_come_through(runtime, monkeypatch):
    monkeypatch.setattr(openmp, "openmp", runtime)
    assert openmp.in_parallel(pow, [(n, 2) for n in range(50)]) == [n * n for n in range(50)]
    with pytest.raises(IndexError):
        openmp.in_parallel([1, 2].__getitem__, [(0,), (5,), (1,)])
