"""Slurm's commands are small scripts here. The batch script that they are handed is really run."""

import json
import os
import pickle
import shlex
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from processes import DEADLINE_SECONDS, wait_until

from vdqn_lightning.suite import driver, slurm


def while_watching(monkeypatch, action):
    monkeypatch.setattr(driver, "time", SimpleNamespace(sleep=lambda _: action()))


def options(script):
    lines = [line for line in script.read_text().splitlines() if line.startswith("#SBATCH")]
    words = [word for line in lines for word in shlex.split(line)[1:]]
    return dict(word.removeprefix("--").partition("=")[::2] for word in words)


def scripts(cluster):
    return sorted(cluster.glob("*.sh"))


@contextmanager
def array_task(cluster, index):
    """Runs the first batch script as Slurm would; gives the shell."""
    place = {"JOB_ID": "9", "ARRAY_JOB_ID": "1", "ARRAY_TASK_ID": str(index)}
    env = os.environ | {f"SLURM_{name}": value for name, value in place.items()}
    with subprocess.Popen(["bash", cluster / "1.sh"], env=env, cwd=cluster) as shell:
        try:
            yield shell
            shell.wait(DEADLINE_SECONDS)
        finally:
            shell.kill()


def test_the_script_asks_for_an_array_that_requeues(suite, suite_file, cluster):
    asked = {"partition": "long", "time_minutes": 600, "cpus": 3, "options": {"qos": "a b; c"}}
    file = suite_file(launcher="slurm", seeds=[0, 1, 2], parallel=4, slurm=asked)
    printed = suite(file, "--trainer.accelerator", "cuda", code=130)
    found = options(cluster / "1.sh")
    wanted = {"array": "0-5%4", "partition": "long", "time": "600", "cpus-per-task": "3"}
    wanted |= {"gpus-per-node": "1", "qos": "a b; c", "requeue": "", "signal": "USR2@120"}
    assert found.items() >= wanted.items()
    assert "6 queued" in printed.out
    assert f"scancel --name {found['job-name']}" in printed.err


@pytest.mark.slow
def test_the_memory_asked_for_counts_cuda_and_the_emulators_workers(suite, suite_file, cluster):
    def gigabytes(*flags):
        """Without the margin of 1.5."""
        file = suite_file(launcher="slurm", games=["Pong"], methods={"a": {}})
        (cluster / "queue").write_text("")
        suite(file, "--env.count", 16, "--slurm.cpus", 9, *flags, code=130)
        return int(options(scripts(cluster)[-1])["mem"].removesuffix("M")) / 1024 / 1.5

    plain = gigabytes("--env.workers", 0)
    assert 0.6 < plain < 0.7
    on_gpu = gigabytes("--env.workers", 0, "--trainer.accelerator", "auto")
    assert on_gpu - plain == pytest.approx(3, abs=0.02)
    # Training has all eight workers, and evaluation one for each game.
    with_workers = gigabytes("--env.workers", 8, "--eval.env_count", 4)
    assert with_workers - plain == pytest.approx((8 + 4) * 0.08, abs=0.02)


@pytest.mark.slow
def test_a_job_has_a_cpu_for_each_worker_of_its_environments(suite, suite_file, cluster):
    file = suite_file(launcher="slurm", games=["CartPole-v1"])
    suite(file, "--env.count", 8, "--env.workers", 8, code=130)
    assert options(cluster / "1.sh")["cpus-per-task"] == "8"


def test_options_replace_and_remove_ours(suite, suite_file, cluster):
    own = "{gpus-per-node: false, gres: gpu:a100:1, exclusive: true, tmp: 100M}"
    file = suite_file(launcher="slurm", slurm={"memory_gb": 2})
    suite(file, "--trainer.accelerator", "auto", "--slurm.options", own, code=130)
    found = options(cluster / "1.sh")
    wanted = {"gres": "gpu:a100:1", "exclusive": "", "tmp": "100M", "mem": "2048M"}
    assert found.items() >= wanted.items()
    assert "gpus-per-node" not in found


def test_a_large_suite_is_cut_into_arrays(suite, suite_file, cluster, monkeypatch):
    monkeypatch.setattr(slurm, "MAX_ARRAY", 4)
    suite(suite_file(launcher="slurm", seeds=[0, 1, 2]), code=130)
    assert [options(script)["array"] for script in scripts(cluster)] == ["0-3%4", "0-1%2"]


@pytest.mark.slow
def test_a_job_that_slurm_still_has_is_not_submitted_again(suite, suite_file, cluster, root):
    file = suite_file(launcher="slurm")
    suite(file, code=130)
    assert "2 queued" in suite(file, code=130).out
    assert "Slurm still has jobs" in suite(file, "--launcher", "local", code=2).err
    assert len(scripts(cluster)) == 1

    (cluster / "queue").write_text("1_0 RUNNING\n")
    assert "1 running, 1 queued" in suite(file, code=130).out
    assert json.loads((root / ".suite" / "slurm.json").read_text())["2"] == "held-b-seed0"
    suite(file, code=130)
    assert len(scripts(cluster)) == 2


def test_nothing_is_submitted_while_the_queue_is_in_doubt(suite, suite_file, cluster):
    (cluster / "queue").write_text("77_0 PENDING\n")
    assert "scancel 77" in suite(suite_file(launcher="slurm"), code=1).err
    (cluster / "queue").unlink()
    assert "Cannot ask Slurm" in suite(suite_file(launcher="slurm"), code=1).err
    assert scripts(cluster) == []


def test_an_outage_is_sat_out_and_jobs_that_vanish_are_no_success(
    suite, suite_file, cluster, monkeypatch
):
    events = iter([(cluster / "queue").unlink, (cluster / "queue").touch])
    while_watching(monkeypatch, lambda: next(events)())
    printed = suite(suite_file(launcher="slurm"), code=1)
    assert "warning: Cannot ask Slurm" in printed.err
    assert "ended before their run began" in printed.err


def test_a_refusal_by_slurm_is_passed_on(suite, suite_file, cluster):
    (cluster / "refusal").write_text("invalid partition specified")
    assert "refused the jobs: invalid partition" in suite(suite_file(launcher="slurm"), code=1).err


def test_a_machine_without_slurm_is_named(suite, suite_file, root, monkeypatch):
    monkeypatch.setenv("PATH", str(root))
    assert "has no sbatch" in suite(suite_file(launcher="slurm"), code=2).err
    assert not root.exists()


@pytest.mark.slow
def test_the_script_saves_before_it_requeues_and_reports_a_failure(
    suite, suite_file, cluster, gate, tmp_path, monkeypatch
):
    label, root = "$(touch hit) 'x'", tmp_path / "it's my $(touch hit) root"
    file = suite_file(launcher="slurm", methods={label: {}, "b": {"explore.c": 1}})
    folder = root / "held-touch-hit-x-seed0"

    def play_the_cluster():
        (gate / "hold").touch()
        with array_task(cluster, 0):
            wait_until(lambda: list(gate.glob("*.held")))
            os.kill(int(next(gate.glob("*.held")).stem), signal.SIGUSR2)
        assert (cluster / "scontrol.log").read_text() == "requeue 1_0\n"
        assert json.loads((folder / "run.json").read_text())["status"] == "stopped"
        (gate / "hold").unlink()
        with array_task(cluster, 0) as shell:
            assert shell.wait(DEADLINE_SECONDS) == 0
        (root / "held-b-seed0" / "output.log").mkdir(parents=True)  # so that it cannot start
        with array_task(cluster, 1) as shell:
            assert shell.wait(DEADLINE_SECONDS) == 1
        (cluster / "queue").write_text("")

    while_watching(monkeypatch, play_the_cluster)
    printed = suite(file, "--run.root", root, code=1)
    assert "1 finished, 1 failed" in printed.out
    assert "Is a directory" in printed.err.partition("held-b-seed0 failed: ")[2]
    assert "Resuming at step" in (folder / "output.log").read_text()
    assert label in printed.out
    assert not list(tmp_path.rglob("hit"))


@pytest.mark.slow
def test_a_job_that_the_first_release_queued_still_trains(tmp_path, monkeypatch, capfd):
    job = pickle.loads((Path(__file__).parents[1] / "data" / "job_v1.pickle").read_bytes())
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    handler = signal.getsignal(signal.SIGUSR2)
    with capfd.disabled():  # The job redirects the descriptors for good; capfd puts them back.
        job.checkpoint().result()
    signal.signal(signal.SIGUSR2, handler)
    folder = tmp_path / "runs" / "cartpole-a-seed0"
    assert json.loads((folder / "run.json").read_text())["status"] == "finished"
    assert "a on CartPole-v1" in (folder / "output.log").read_text()
