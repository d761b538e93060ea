import pickle
import signal
from concurrent.futures import ThreadPoolExecutor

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


def test_work_on_another_thread_leaves_the_handlers_alone():
    def work():
        with deferring_stops():
            return signal.getsignal(signal.SIGTERM)

    with ThreadPoolExecutor() as pool:
        assert pool.submit(work).result() == signal.getsignal(signal.SIGTERM)


def test_stop_keeps_its_exit_code_between_processes():
    stop = pickle.loads(pickle.dumps(Stopped(signal.SIGTERM)))
    assert (stop.code, stop.signal) == (143, signal.SIGTERM)
