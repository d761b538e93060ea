"""`env.workers`, and the process-wide generators."""

import os
import random
import signal
import subprocess
import sys
from contextlib import closing

import av
import gymnasium as gym
import numpy as np
import plain_envs
import psutil
import pytest
import torch
from playing import environment, random_play
from runs import record
from tiny import assert_same_weights, read_lines, tiny_config, weights

from vdqn_lightning import InputError, RunError, evaluate, fit, resume
from vdqn_lightning.envs import factory, workers
from vdqn_lightning.envs.factory import training_envs
from vdqn_lightning.system.signals import deferring_stops


def opened(env_id, count, settings=None):
    config = tiny_config({"env.id": env_id} | (settings or {}))
    envs = training_envs(config, count)
    envs.reset(range(count), range(count))
    return closing(envs)


def play(envs, steps):
    """Some sit a step out, as at the end of an evaluation."""
    rng, seen = np.random.default_rng(0), []
    for _ in range(steps):
        places = np.flatnonzero(rng.random(len(envs)) < 0.8).tolist() or [0]
        result = envs.start(rng.integers(envs[0].spec.actions, size=len(places)).tolist(), places)()
        ended = [episode.env_index for episode in result.episodes]
        seen += [result, envs.reset(ended, [None] * len(ended)), envs.observations()]
    return seen


def assert_gone(pids):
    for pid in pids:
        try:
            process = psutil.Process(pid)
            for _ in range(300):  # A killed orphan stays a zombie where nothing collects it.
                if process.status() == psutil.STATUS_ZOMBIE:
                    break
                psutil.wait_procs([process], timeout=0.1)
            else:
                pytest.fail(f"{process} is still there")
        except psutil.NoSuchProcess:
            pass


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env_id", "settings"),
    [("ALE/Qbert-v5", {"env.max_episode_steps": 20}), ("simulators:Gambler", {})],
)
def test_workers_play_and_save_as_this_process_does_through_a_jobs_signals(env_id, settings):
    others = set(psutil.Process().children())
    with opened(env_id, 3, settings | {"env.workers": 0}) as local:
        assert set(psutil.Process().children()) == others
        with opened(env_id, 3, settings | {"env.workers": 2}) as remote:
            started = set(psutil.Process().children()) - others
            assert len(started) == 2 * 2  # Each worker has a watchdog.
            for process in started:
                for number in (signal.SIGTERM, signal.SIGUSR2, signal.SIGHUP):
                    process.send_signal(number)
            np.testing.assert_equal(play(remote, 40), play(local, 40))

            states = [[env.state_dict() for env in envs] for envs in (local, remote)]
            for envs, theirs in zip((remote, local), states, strict=True):
                for env, state in zip(envs, reversed(theirs), strict=True):
                    env.load_state_dict(state)
            np.testing.assert_equal(play(remote, 30), play(local, 30))
    assert set(psutil.Process().children()) == others


@pytest.mark.slow
def test_a_run_ends_the_same_when_workers_make_its_first_half(tmp_path):
    settings = {"env.id": "simulators:Gambler", "env.count": 2, "replay.beta_steps": 160}
    whole = fit(tiny_config(settings | {"train.total_steps": 160}, tmp_path / "whole"))
    first_half = {"train.total_steps": 80, "env.workers": 1}
    half = fit(tiny_config(settings | first_half, tmp_path / "half"))
    resume(half.dir, {"train.total_steps": 160, "env.workers": 0}, trust=True)
    assert_same_weights(weights(half.dir), weights(whole.dir))
    assert read_lines(half.dir / "evaluations.jsonl") == read_lines(whole.dir / "evaluations.jsonl")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("raises", r"failed in step\(\): ValueError: the belt snapped"),
        ("hangs", r"gave no answer for \d+ seconds, and was ended, in step\(\)"),
        ("exits", r"ended with code 7 in step\(\)"),
        ("is killed", r"died \(Killed.*\) in step\(\)"),
    ],
)
def test_a_failing_worker_gives_its_cause_and_leaves_no_process(
    fault, cause, tmp_path, monkeypatch
):
    settings = {"env.workers": 1, "env.kwargs": {"fault": fault, "folder": str(tmp_path)}}
    others = set(psutil.Process().children())
    with opened("simulators:Fragile", 2, settings) as envs:
        envs.step(np.zeros(2, int)), envs.step(np.zeros(2, int))
        if fault == "hangs":
            monkeypatch.setattr(workers, "ANSWER_SECONDS", 1)
        with pytest.raises(RunError, match=cause):
            envs.step(np.zeros(2, int))
    assert set(psutil.Process().children()) == others
    helpers = [int(path.name) for path in tmp_path.iterdir()]
    assert len(helpers) == 2
    assert_gone(helpers)


@pytest.mark.slow
def test_a_workers_failure_fails_the_run(tmp_path):
    config = tiny_config({"env.id": "cue_envs:Exits-v0", "env.workers": 1}, tmp_path / "run")
    others = set(psutil.Process().children())
    with pytest.raises(RunError, match=r"failed in step\(\): SystemExit"):
        fit(config)
    assert record(tmp_path / "run")["status"] == "failed"
    assert set(psutil.Process().children()) == others


SCRIPT = """
import ctypes, os, gymnasium as gym
from cue_envs import Cue
from vdqn_lightning import load_config
from vdqn_lightning.envs.factory import training_envs

class Mine(Cue):
    def step(self, action):
        library = ctypes.PyDLL(None)  # whose calls keep Python's lock
        library.kill(os.getppid(), 9)
        library.sleep(60)

gym.register("Mine-v0", Mine)
envs = training_envs(load_config(overrides={"env.id": "Mine-v0", "env.workers": 1}), 1)
envs.reset([0], [0])
print(envs.workers[0]._process.pid, flush=True)
envs.start([0])()
"""


@pytest.mark.slow
def test_a_scripts_class_reaches_a_worker_which_ends_with_the_script_even_in_a_call_of_c():
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    script = subprocess.run([sys.executable, "-c", SCRIPT], env=variables, stdout=subprocess.PIPE)
    assert script.returncode == -signal.SIGKILL
    assert_gone([int(script.stdout)])


@pytest.mark.slow
def test_workers_hold_a_simulator_of_which_a_process_may_have_one():
    with opened("cue_envs:Licensed-v0", 2, {"env.workers": 2}) as envs:
        assert len(envs.step(np.zeros(2, int)).frames) == 2
    with pytest.raises(InputError, match=r"(?s)raise env\.workers.*licence is in use"):
        opened("cue_envs:Licensed-v0", 2, {"env.workers": 1})


def test_by_default_a_slow_environment_keeps_what_a_script_has_set(monkeypatch):
    monkeypatch.setattr(plain_envs, "TARIFF", 5)
    with opened("plain_envs:Tariff", 4) as envs:
        assert envs.step(np.zeros(4, int)).rewards.tolist() == [5] * 4


@pytest.mark.slow
@pytest.mark.parametrize(("device", "expected"), [("cpu", 0), ("cuda", 1)])
def test_atari_trains_with_workers_on_cuda_and_says_so(device, expected, monkeypatch, capsys):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setattr(factory, "usable_cores", lambda: 2)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with opened("Pong", 2, {"trainer.accelerator": device}) as envs:
        assert len(envs.workers) == expected
    assert capsys.readouterr().err.count("Worker processes for training: 1.") == expected


@pytest.mark.parametrize("count", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_an_environment_can_end_its_forked_child_at_once(count):
    with deferring_stops(), opened("plain_envs:Parent", 1, {"env.workers": count}) as envs:
        assert envs.step(np.zeros(1, int)).rewards.tolist() == [-signal.SIGTERM]


@pytest.mark.slow
def test_closing_workers_does_not_wait_for_a_child_that_the_run_has_forked():
    with opened("CartPole-v1", 1, {"env.workers": 1}):
        child = plain_envs.forked_child()
    assert child.is_alive()
    child.kill(), child.join()


@pytest.mark.slow
def test_a_workers_death_is_seen_though_its_forked_child_lives(monkeypatch):
    monkeypatch.setattr(workers, "ANSWER_SECONDS", 20)
    with opened("plain_envs:Orphans", 1, {"env.workers": 1}) as envs:
        (child,) = envs.step(np.zeros(1, int)).rewards
        with pytest.raises(RunError, match=r"died \(Killed"):
            envs.step(np.zeros(1, int))
    assert_gone([int(child)])


@pytest.mark.parametrize("count", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_an_episode_that_ends_reports_its_success_and_the_chosen_info(count):
    settings = {"env.workers": count, "env.max_episode_steps": 2, "log.info_keys": ["pid", "no"]}
    with opened("simulators:Slow", 1, settings) as envs:
        assert envs.step(np.zeros(1, int)).episodes == []
        steps = envs.step(np.zeros(1, int))
    (episode,) = steps.episodes
    assert (episode.steps, episode.success) == (2, steps.frames[0].argmax() == 1)
    assert list(episode.info) == ["pid"]
    assert (episode.info["pid"] == os.getpid()) == (count == 0)


def test_an_environments_draws_follow_its_seed_and_leave_the_processs_generators_alone():
    def draws():
        return random.random(), np.random.random(), torch.rand(()).item()

    def seed_all():
        random.seed(1), np.random.seed(1), torch.manual_seed(1)

    seed_all()
    expected = draws()
    seed_all()
    first, second = (
        environment("simulators:Gambler", {"env.kwargs.with_torch": True}) for _ in "ab"
    )
    first.reset(5), second.reset(5)
    rewards = [[env.step(action).reward for env in (first, second)] for action in (0, 1, 1, 1)]
    assert draws() == expected
    assert [a for a, _ in rewards] == [b for _, b in rewards]
    assert len({a for a, _ in rewards}) == 4


def test_an_environment_gets_pythons_own_sequence_from_step_to_step():
    env, twin = environment("simulators:Gambler"), random.Random(5)
    env.reset(5)
    for _ in range(700):  # through the generator's refills, and Gauss's spare values
        matches = env.observation[1]
        assert env.step(1).reward == float(matches) + twin.gauss(0, 1)


@pytest.mark.slow
def test_an_environment_that_reseeds_the_generators_changes_nothing_that_is_learned(tmp_path):
    settings = {"network.torso": "simulators:dropout_torso", "eval.every_steps": 0}
    plain, reseeded = (
        fit(tiny_config(settings | {"env.wrappers": [name]}, tmp_path / name[-4:])).dir
        for name in ("simulators:Idle", "simulators:Reseeder")
    )
    assert_same_weights(weights(reseeded), weights(plain))


@pytest.mark.slow
def test_a_function_and_its_video_go_through_a_worker(tmp_path):
    def make(render_mode=None):
        return gym.make("CartPole-v1", render_mode=render_mode)

    settings = {"train.total_steps": 48, "eval.episodes": 2}
    run = fit(tiny_config(settings | {"env.workers": 1}, tmp_path / "run"), env=make)
    plain = fit(tiny_config(settings, tmp_path / "plain"))
    assert evaluate(run.dir, 2, env=make, video=tmp_path / "film.mp4") == evaluate(plain.dir, 2)
    with av.open(tmp_path / "film.mp4") as video:
        assert next(video.decode()).to_ndarray(format="gray").std() > 10


@pytest.mark.slow
def test_workers_end_when_the_first_reset_fails():
    config = tiny_config({"env.id": "simulators:NeverStarts", "env.workers": 1})
    others = set(psutil.Process().children())
    with pytest.raises(RunError, match=r"failed in reset\(\)"):
        random_play(config, 1)
    assert set(psutil.Process().children()) == others
