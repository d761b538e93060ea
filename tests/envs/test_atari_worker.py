import os
import signal
from contextlib import closing

import numpy as np
import psutil
import pytest
from tiny import tiny_config

from vdqn_lightning import RunError
from vdqn_lightning.envs.environment import step_together
from vdqn_lightning.envs.factory import training_env


def qbert(workers):
    atari = {"sticky_prob": 0.25, "workers": workers}
    return closing(training_env(tiny_config({"env.id": "Qbert", "env.atari": atari})))


def assert_play_alike(envs, steps):
    for action in np.random.default_rng(0).integers(6, size=steps).tolist():
        first, second = step_together(envs, [action] * 2)
        assert (first.frame == second.frame).all()
        assert first[1:] == second[1:]


def test_a_worker_plays_saves_and_ends_like_the_local_emulator():
    others = set(psutil.Process().children())
    with qbert(False) as local, qbert(True) as remote:
        for env in (local, remote):
            env.reset(3)
        assert set(psutil.Process().children()) == others
        assert_play_alike([local, remote], 100)
        (worker,) = set(psutil.Process().children()) - others

        os.kill(worker.pid, signal.SIGTERM)  # as a scheduler does to a whole job
        saved = remote.state_dict()
        assert (local.reset(4) == remote.reset(4)).all()
        for env in (local, remote):
            env.load_state_dict(saved)
        assert_play_alike([local, remote], 100)

        worker.kill()
        with pytest.raises(RunError, match="worker process ended"):
            step_together([remote], [0])
    assert not worker.is_running()
