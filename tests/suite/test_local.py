import itertools
import json
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from types import SimpleNamespace

import processes
import psutil
import pytest
from tiny import assert_same_weights, weights

from vdqn_lightning import InputError, fit, load_config
from vdqn_lightning.suite import local
from vdqn_lightning.suite.local import LocalLauncher, runs_at_once, visible_gpus
from vdqn_lightning.suite.plan import load_suite
from vdqn_lightning.suite.run import SuiteRun
from vdqn_lightning.system import cgroups
from vdqn_lightning.training.preflight.footprint import Footprint

GB = 10**9
ODD = {"optim.lr_end": 0, "optim.lr_decay_steps": 90}  # Each run warns of it.


class FakeWorker:
    """Stands in for submitit's job and the worker in it."""

    def __init__(self, worker):
        self.inbox, self.ended = worker.inbox, False

    def done(self):
        return self.ended

    @property
    def job(self):
        return pickle.loads(self.inbox.read_bytes())

    @property
    def run_name(self):
        return self.job.settings["run"]["name"]


@pytest.fixture
def workers(monkeypatch):
    started = []

    def submit(worker):
        started.append(FakeWorker(worker))
        return started[-1]

    executor = SimpleNamespace(submit=submit, update_parameters=lambda **_: None)
    monkeypatch.setattr(local.submitit, "LocalExecutor", lambda _: executor)
    monkeypatch.setattr(local._Process, "terminate", lambda self: setattr(self.job, "ended", True))
    return started


@pytest.fixture
def machine(monkeypatch):
    """Has 8 cores, and 10 GB."""
    monkeypatch.setattr(local, "usable_cores", lambda: 8)
    monkeypatch.setattr(local, "memory_bytes", lambda: 10 * GB)


def gpus(workers):
    return [worker.job.environment["CUDA_VISIBLE_DEVICES"] for worker in workers]


def test_a_new_run_gets_the_gpu_that_came_free(workers, tmp_path):
    runs = load_suite(["smoke"]).runs
    launcher = LocalLauncher(tmp_path, ["4", "GPU-7f", "6"], limit=3)
    launcher.start(runs[:3])
    assert gpus(workers) == ["4", "GPU-7f", "6"]
    assert (len(launcher.active()), launcher.room()) == (3, 0)
    workers[1].ended = True
    assert (len(launcher.active()), launcher.room()) == (2, 1)
    launcher.start(runs[3:4])
    assert gpus(workers[3:]) == ["GPU-7f"]


def test_more_runs_than_gpus_share_them_evenly_and_a_cpu_run_takes_none(workers, tmp_path):
    on_cpu = load_suite(["smoke"], {"trainer.accelerator": "cpu"}).runs[0]
    launcher = LocalLauncher(tmp_path, ["0", "1"], limit=5)
    launcher.start([on_cpu, *load_suite(["smoke"]).runs[1:5]])
    assert gpus(workers) == ["", "0", "1", "0", "1"]


def test_the_worker_that_is_free_takes_the_next_run_and_ends_when_none_is_left(workers, tmp_path):
    runs = load_suite(["smoke"]).runs
    launcher = LocalLauncher(tmp_path, [], limit=2)
    launcher.start(runs[:2])
    slow, quick = workers
    for run in runs[2:]:
        quick.inbox.unlink()
        assert list(launcher.active()) == [runs[0].name]
        launcher.start([run])
        assert quick.run_name == run.name
    quick.inbox.unlink()
    launcher.active()
    launcher.start([])
    assert [worker.ended for worker in workers] == [False, True]
    assert slow.run_name == runs[0].name


OWN_CODE = {"loss.sigma": "mine:residual"}


@pytest.mark.parametrize(
    ("group_runs", "first", "second", "count"),
    [
        (None, {}, {}, 1),
        (None, OWN_CODE, {}, 2),
        (None, {}, OWN_CODE, 2),
        (True, OWN_CODE, OWN_CODE, 1),
        (False, {}, {}, 2),
        (None, {}, {"trainer.accelerator": "cpu"}, 2),
    ],
)
def test_which_runs_share_a_process(workers, tmp_path, group_runs, first, second, count):
    launcher = LocalLauncher(tmp_path, ["0"], 1, group_runs)
    launcher.start(load_suite(["smoke"], first).runs[:1])
    workers[0].inbox.unlink()
    launcher.active()
    launcher.start(load_suite(["smoke"], second).runs[1:2])
    assert [worker.ended for worker in workers] == [True] * (count - 1) + [False]


def test_only_the_gpus_that_the_user_made_visible_are_used(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    runs = load_suite(["smoke"], {"trainer.accelerator": "cpu"}).runs
    monkeypatch.setattr(local.torch.cuda, "device_count", lambda: 2)
    assert visible_gpus(runs) == []
    monkeypatch.setattr(local, "choose_accelerator", lambda _: "cuda")
    assert visible_gpus(runs) == ["0", "1"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5, GPU-7f,-1")
    assert visible_gpus(runs) == ["5", "GPU-7f"]


@pytest.mark.parametrize(
    ("limit", "users", "threads"), [(1, None, "8"), (3, None, "2"), (16, None, "1"), (1, "3", "3")]
)
def test_the_runs_share_the_cores(workers, machine, tmp_path, monkeypatch, limit, users, threads):
    monkeypatch.delenv("OMP_NUM_THREADS")
    if users:
        monkeypatch.setenv("OMP_NUM_THREADS", users)
    LocalLauncher(tmp_path, [], limit).start(load_suite(["smoke"]).runs[:1])
    assert workers[0].job.environment["OMP_NUM_THREADS"] == threads


def needs(sizes, workers=None):
    config = load_config(overrides={"env.workers": workers, "env.count": 16})
    return {SuiteRun("", config): Footprint({("seed",): n}, 0) for n in sizes}


def test_the_default_limit_follows_gpus_cores_and_memory(machine):
    assert runs_at_once(None, needs([GB] * 20), gpus=2) == 2
    assert runs_at_once(None, needs([GB] * 20), gpus=0) == 8
    assert runs_at_once(None, needs([GB] * 3), gpus=0) == 3
    assert runs_at_once(12, needs([1] * 20), gpus=0) == 12
    assert runs_at_once(None, needs([GB] * 20 + [4 * GB] * 2), gpus=0) == 4
    with pytest.raises(InputError, match=r"3 runs at once would take about 12\.0 GB"):
        runs_at_once(3, needs([4 * GB] * 20), gpus=0)


@pytest.mark.parametrize(("workers", "at_once"), [(0, 8), (1, 8), (3, 2), (16, 1)])
def test_each_worker_of_the_environments_takes_a_core(machine, workers, at_once):
    assert runs_at_once(None, needs([GB] * 20, workers), gpus=0) == at_once


def test_a_containers_quota_limits_the_runs_at_once(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(cgroups, "limits", lambda kind, *_: [(200_000, 100_000)] * (kind == "cpu"))
    assert runs_at_once(None, needs([1] * 20), gpus=0) == 2


def record(folder):
    return json.loads((folder / "run.json").read_text())


def held_family(process, gate, count):
    """Once `count` runs are in mid-training: every process that the suite has started."""
    processes.wait_until(lambda: len(list(gate.glob("*.held"))) == count or process.stdout)
    assert not process.stdout, process.stderr
    return psutil.Process(process.pid).children(recursive=True)


def alive(family):
    living = []
    for member in family:
        with suppress(psutil.NoSuchProcess):
            living += [member] if member.status() != psutil.STATUS_ZOMBIE else []
    return living


@pytest.mark.slow
def test_runs_are_saved_however_the_suite_ends_and_resume_exactly(suite_file, root, gate, tmp_path):
    file = suite_file(seeds=[0, 1], group_runs=True)
    a, b = root / "held-a-seed0", root / "held-b-seed0"
    (gate / "hold").touch()

    with processes.start("suite", "--config", file, "--parallel", 2) as process:
        family = held_family(process, gate, 2)
        process.signal(signal.SIGINT)
        assert process.wait() == 130
        assert alive(family) == []
        assert "2 stopped, 2 waiting" in process.stdout
    assert sorted(root.glob("held-*")) == [a, b]
    assert [record(run)["status"] for run in (a, b)] == ["stopped"] * 2
    first_stop = record(a)["agent_steps"]
    assert first_stop >= 30

    with processes.start("suite", "--config", file, "--parallel", 1) as process:
        family = held_family(process, gate, 3)
        psutil.Process(process.pid).kill()
        processes.wait_until(lambda: not alive(family))
    assert record(a)["status"] == "stopped"
    assert record(a)["agent_steps"] >= first_stop + 30

    (gate / "hold").unlink()
    log = (a / "output.log").read_text()
    assert log.index(f"saved at step {first_stop}") < log.index(f"Resuming at step {first_stop}")
    fit(load_suite([file]).runs[0].config)
    unbroken = load_suite([file], {"run.root": str(tmp_path / "unbroken")}).runs[0]
    assert_same_weights(weights(a), weights(fit(unbroken.config).dir))


@pytest.mark.slow
def test_sigterm_ends_a_run_that_is_only_starting(suite_file, gate):
    (gate / "hold").touch()
    with processes.start("suite", "--config", suite_file(), "--parallel", 1) as process:
        process.wait_for("held-a-seed0: running")
        family = psutil.Process(process.pid).children(recursive=True)
        psutil.Process(process.pid).terminate()
        assert process.wait() == 143
        assert family
        assert alive(family) == []
        assert "failed" not in process.stdout


@pytest.mark.slow
def test_grouped_runs_fail_alone_and_learn_what_they_would_alone(suite, suite_file, root, gate):
    methods = {
        "a": {},
        "b": {"network.noisy": True},
        "c": {"loss.sigma": "td"},
        "killed": {"env.kwargs.fault": "kill"},
        "raises": {"env.kwargs.fault": "raise"},
        "d": {"loss.n_step": 2},
    }
    file = suite_file(methods=methods, group_runs=True, parallel=1, **ODD)
    printed = suite(file, "--methods", "a,b,c,killed,d,raises", code=1)
    assert "4 finished, 2 failed" in printed.out
    assert printed.err.count("The learning rate is 0 from step 90 on") == 1
    assert "held-killed-seed0 failed: Its process ended without saving" in printed.err
    assert "the paddle broke" in printed.err.partition("held-raises-seed0 failed: ")[2]

    # Each run notes its process, and how many environments of earlier runs are still in memory.
    notes = [line.split() for line in (gate / "notes").read_text().splitlines()]
    pids, left_over = zip(*notes, strict=True)
    assert [len(list(same)) for _, same in itertools.groupby(pids)] == [4, 2]
    assert set(left_over) == {"0"}
    assert not any(psutil.pid_exists(int(pid)) for pid in pids)

    for run in load_suite([file], {"run.root": str(root / "alone"), "methods": ["c", "d"]}).runs:
        assert_same_weights(weights(root / run.name), weights(fit(run.config).dir))
        assert re.findall(r"Run folder: (.*)", (root / run.name / "output.log").read_text()) == [
            str(root / run.name)
        ]


@pytest.mark.slow
def test_a_full_disk_is_named_as_the_cause(suite_file, gate):
    namespace = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount, disk = 'mount -t tmpfs -o size=1m tmpfs "$0"', gate / "disk"
    disk.mkdir()
    if not shutil.which("unshare") or subprocess.run([*namespace, mount, disk]).returncode:
        pytest.skip("needs a private mount")
    method = {"env.kwargs.fault": "fill", "network.hidden_units": 4000}
    file = suite_file(methods={"a": method}, **{"run.root": str(disk / "runs")})
    script = f'{mount} && "$1" -m vdqn_lightning suite --config "$2"'
    done = subprocess.run(
        [*namespace, script, disk, sys.executable, file], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert re.search(r"held-a-seed0 failed: .*No space left on device", done.stderr)
    assert re.search(r"may take [\d.]+ MB of disk, and 1\.0 MB are free", done.stderr)
