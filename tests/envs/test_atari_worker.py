import os
import signal
from contextlib import ExitStack, closing

import numpy as np
import psutil
import pytest
from tiny import tiny_config

from vdqn_lightning import RunError
from vdqn_lightning.envs import factory
from vdqn_lightning.envs.environment import step_together


@pytest.fixture
def qberts(monkeypatch):
    monkeypatch.setattr(factory, "usable_cores", lambda: 2)
    with ExitStack() as stack:

        def make(count, workers):
            atari = {"sticky_prob": 0.25, "workers": workers}
            config = tiny_config({"env.id": "Qbert", "env.atari": atari})
            envs = [stack.enter_context(closing(e)) for e in factory.training_envs(config, count)]
            remote = envs[count // 2 :] if workers else ()
            for env in remote:  # as a scheduler does, at the worst time
                for number in (signal.SIGTERM, signal.SIGUSR2, signal.SIGHUP):
                    os.kill(env.simulator.worker._process.pid, number)
            for seed, env in enumerate(envs):
                env.reset(seed)
            return envs

        yield make


def assert_play_alike(local, shared, steps):
    """Some sit a step out, as at the end of an evaluation, and some restart in mid-round."""
    rng = np.random.default_rng(0)
    for _ in range(steps):
        playing = np.flatnonzero(rng.random(len(local)) < 0.8).tolist()
        actions = rng.integers(6, size=len(playing)).tolist()
        theirs = step_together([shared[i] for i in playing], actions)
        for i, action, step in zip(playing, actions, theirs, strict=True):
            expected = local[i].step(action)
            assert (step.frame == expected.frame).all()
            assert step[1:] == expected[1:]
            if rng.random() < 0.02:
                assert (shared[i].reset() == local[i].reset()).all()


def test_a_workers_games_play_save_and_end_like_local_ones(qberts):
    others = set(psutil.Process().children())
    local = qberts(4, workers=False)
    assert set(psutil.Process().children()) == others
    shared = qberts(4, workers=True)
    (worker,) = set(psutil.Process().children()) - others  # two cores: it holds games 2 and 3
    assert_play_alike(local, shared, 100)

    saved = [env.state_dict() for env in shared]
    for envs in (local, shared):
        for env, state in zip(envs, reversed(saved), strict=True):
            env.load_state_dict(state)
    assert_play_alike(local, shared, 50)
    assert (shared[3].step(2).frame == local[3].step(2).frame).all()

    worker.kill()
    with pytest.raises(RunError, match="worker process ended"):
        list(step_together(shared, [0] * 4))


def test_closing_ends_the_worker(qberts):
    others = set(psutil.Process().children())
    for env in qberts(2, workers=True):
        assert len(set(psutil.Process().children()) - others) == 1
        env.close()
    assert set(psutil.Process().children()) == others
