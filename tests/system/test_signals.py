import pickle
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from vdqn_lightning.core.errors import Stopped
from vdqn_lightning.system.signals import STOP_SIGNALS, deferring_stops, stop_signal


def test_first_signal_is_kept_until_the_outermost_block_ends():
    before = list(map(signal.getsignal, STOP_SIGNALS))
    with deferring_stops():
        with deferring_stops():
            assert stop_signal() == 0
            signal.raise_signal(signal.SIGUSR1)
        signal.raise_signal(signal.SIGTERM)
        assert stop_signal() == signal.SIGUSR1
    assert stop_signal() == 0
    assert list(map(signal.getsignal, STOP_SIGNALS)) == before


@pytest.mark.parametrize(
    ("handler", "noted"), [(signal.SIG_DFL, signal.SIGHUP), (signal.SIG_IGN, 0)]
)
def test_a_hangup_stops_the_work_unless_it_was_ignored(handler, noted):
    before = signal.signal(signal.SIGHUP, handler)
    try:
        with deferring_stops():
            assert signal.getsignal(signal.SIGHUP) is not signal.SIG_DFL
            signal.raise_signal(signal.SIGHUP)
            assert stop_signal() == noted
        assert signal.getsignal(signal.SIGHUP) is handler
    finally:
        signal.signal(signal.SIGHUP, before)


def test_work_on_another_thread_leaves_the_handlers_alone():
    def work():
        with deferring_stops():
            return signal.getsignal(signal.SIGTERM)

    with ThreadPoolExecutor() as pool:
        assert pool.submit(work).result() == signal.getsignal(signal.SIGTERM)


def test_stop_keeps_its_exit_code_between_processes():
    stop = pickle.loads(pickle.dumps(Stopped(signal.SIGTERM)))
    assert (stop.code, stop.signal) == (143, signal.SIGTERM)
