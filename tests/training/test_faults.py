"""What goes wrong on real machines, tried on real processes."""

import shlex
import shutil
import signal
import subprocess
import sys
from functools import partial

import faults
import pytest
from faults import TRIPPED
from processes import DEADLINE_SECONDS, run, start
from runs import assert_same_run, checkpoint, command, contents, record
from tiny import tiny_config

from vdqn_lightning import RunError, fit, resume

pytestmark = pytest.mark.slow
WALK = {"env.id": "faults:Walk-v0"}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return fit(tiny_config(TRIPPED, tmp_path_factory.mktemp("unbroken") / "run")).dir


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "my run"


@pytest.mark.parametrize(
    ("number", "phase", "step"),
    [
        (signal.SIGTERM, "batch", 20),
        (signal.SIGUSR1, "evaluation", 160),
        (signal.SIGINT, "batch", 132),
    ],
)
def test_signal_saves_and_prints_a_command_that_resumes(folder, unbroken, number, phase, step):
    with start(*command(folder, TRIPPED), env={"FAULT": f"idle {phase} {step}"}) as process:
        process.wait_for("idle in process")
        process.signal(number)
        assert process.wait() == 128 + number
    assert record(folder).items() >= {"status": "stopped", "agent_steps": step}.items()
    program, *arguments = shlex.split(process.stderr.splitlines()[-1])
    assert program == "vdqn"
    assert run(*arguments).stdout == f"{folder}\n"
    assert_same_run(folder, unbroken)


def test_a_closed_terminal_saves_the_run(folder, unbroken):
    close = partial(faults.close_terminal_at, "open", "best.ckpt.partial")
    code = start(*command(folder, TRIPPED), prepare=close).wait()
    assert record(folder).items() >= {"status": "stopped", "agent_steps": 80}.items()
    assert code == 129
    assert_same_run(resume(folder, trust=True).dir, unbroken)


def test_signal_before_training_begins_is_not_lost(folder):
    signal_while_checking = partial(faults.signal_at, signal.SIGTERM, "os.mkdir", folder.name)
    assert "--resume" in run(*command(folder), prepare=signal_while_checking, code=143).stderr
    assert record(folder).items() >= {"status": "stopped", "checkpoint_steps": 0}.items()


def test_signal_in_the_last_save_lets_the_run_finish_and_is_still_reported(folder, unbroken):
    process = run(*command(folder, TRIPPED), env={"FAULT": "SIGTERM end 0"}, code=143)
    assert "has finished" in process.stderr
    assert_same_run(folder, unbroken)


def test_second_ctrl_c_exits_at_once(folder, unbroken):
    with start(*command(folder, TRIPPED), env={"FAULT": "hang batch 132"}) as process:
        process.wait_for("hanging in process")
        process.signal(signal.SIGINT)
        process.wait_for("still hanging")
        process.signal(signal.SIGINT)
        assert process.wait() == 130
    assert record(folder)["agent_steps"] == 100
    assert_same_run(resume(folder, trust=True).dir, unbroken)


@pytest.mark.parametrize(
    ("event", "path", "goes_on_from"),
    [
        ("os.rename", "run.json.partial", None),
        ("os.rename", "last.ckpt.partial", None),
        ("os.rename", "resume-200/rank0/frames.bin.partial", 100),
        ("open", "resume-200/rank0/state.pt", 100),
        ("shutil.rmtree", "resume-100", 200),
    ],
)
def test_run_resumes_after_a_kill_in_mid_save(folder, unbroken, event, path, goes_on_from):
    same = command(folder, TRIPPED | {"run.if_exists": "resume"})
    run(*same, prepare=partial(faults.signal_at, signal.SIGKILL, event, path), code=-9)
    resumed = [line for line in run(*same).stderr.splitlines() if "Resuming" in line]
    assert resumed == ([f"Resuming at step {goes_on_from}."] if goes_on_from else [])
    assert_same_run(folder, unbroken)


def test_two_processes_never_train_in_one_folder(folder, unbroken):
    same = command(folder, TRIPPED | {"run.if_exists": "resume"})
    with start(*same, env={"FAULT": "hang batch 132"}) as first:
        first.wait_for("hanging in process")
        before = contents(folder)
        for second in (same, ("fit", "--resume", folder, "--trust")):
            assert "Another process is training" in run(*second, code=2).stderr
        assert contents(folder) == before
    run(*same)  # the kill has freed the folder
    assert_same_run(folder, unbroken)


def test_two_runs_in_one_second_get_two_folders(tmp_path, monkeypatch):
    monkeypatch.setattr("time.strftime", lambda *_: "20260101-000000")
    config = tiny_config({"run.root": str(tmp_path), "train.total_steps": 40})
    first = fit(config).dir
    before = contents(first)
    assert fit(config).dir != first
    assert contents(first) == before


def test_folder_that_holds_a_run_is_never_overwritten(folder, unbroken):
    before = contents(shutil.copytree(unbroken, folder))
    assert "already holds a run" in run(*command(folder, TRIPPED), code=2).stderr
    assert contents(folder) == before


@pytest.fixture(scope="module")
def stopped_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stopped") / "run"
    run(*command(folder, TRIPPED), env={"FAULT": "SIGTERM batch 100"}, code=143)
    return folder


@pytest.fixture
def stopped(stopped_run, folder):
    """The checkpoints of `folder`, which has stopped at step 100."""
    return contents(shutil.copytree(stopped_run, folder) / "checkpoints")


def assert_failed_with_the_checkpoint_whole(folder, stopped, unbroken):
    assert record(folder).items() >= {"status": "failed", "agent_steps": 100}.items()
    now = contents(folder / "checkpoints")
    assert all(now[name] == stopped[name] for name in stopped if name != "best.ckpt")
    assert_same_run(resume(folder, trust=True).dir, unbroken)


def test_write_that_fails_halfway_leaves_the_checkpoint_whole(folder, stopped, unbroken):
    limit = partial(faults.limit_file_size, len(stopped["last.ckpt"]) - 1000)
    process = run("fit", "--resume", folder, "--trust", prepare=limit, code=1)
    assert f"Cannot write {folder}/checkpoints/last.ckpt: File too large" in process.stderr
    assert_failed_with_the_checkpoint_whole(folder, stopped, unbroken)


def test_full_disk_leaves_the_checkpoint_whole(tmp_path, folder, stopped, unbroken):
    namespace = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = 'mount -t tmpfs -o size=1m tmpfs "$0"'
    if not shutil.which("unshare") or subprocess.run([*namespace, mount, disk]).returncode:
        pytest.skip("needs a private mount")
    script = f"""{mount} && mv "$1" "$0/run" || exit 99
        FAULT="fill batch 132" "$2" -m vdqn_lightning fit --resume "$0/run" --trust
        code=$?; rm "$0/run/filler"; mv "$0/run" "$1"; exit $code"""
    process = subprocess.run(
        [*namespace, script, disk, folder, sys.executable],
        cwd=faults.HOME,
        capture_output=True,
        text=True,
        timeout=DEADLINE_SECONDS,
    )
    assert process.returncode == 1, process.stderr
    assert "No space left on device. The last checkpoint" in process.stderr.splitlines()[-1]
    assert "No space left" in record(folder)["error"]
    assert_failed_with_the_checkpoint_whole(folder, stopped, unbroken)


def test_unwritable_folder_is_refused(folder, stopped):
    before = contents(folder)
    folder.chmod(0o555)
    new = ("fit", "--config", "smoke", "--run.root", folder)
    for arguments in (new, ("fit", "--resume", folder, "--trust")):
        process = run(*arguments, prepare=faults.obey_permissions, code=2)
        assert f"Cannot write to {folder}" in process.stderr
    folder.chmod(0o755)
    assert contents(folder) == before


def test_folder_that_becomes_unwritable_ends_the_run(folder, stopped, unbroken):
    options = {"env": {"FAULT": "idle batch 132"}, "prepare": faults.obey_permissions}
    with start("fit", "--resume", folder, "--trust", **options) as process:
        process.wait_for("idle in process")
        for path in (folder, folder / "checkpoints"):
            path.chmod(0o555)
        process.signal(signal.SIGTERM)
        assert process.wait() == 1
    assert "Permission denied. The last checkpoint" in process.stderr.splitlines()[-1]
    for path in (folder, folder / "checkpoints"):
        path.chmod(0o755)
    assert_failed_with_the_checkpoint_whole(folder, stopped, unbroken)


def test_crash_in_a_users_callback_shows_its_traceback_and_fails_the_run(folder):
    with start(*command(folder, TRIPPED), env={"FAULT": "crash batch 132"}) as process:
        assert process.wait() == 1
    assert "faults.py" in process.stderr
    assert (
        record(folder).items() >= {"status": "failed", "error": "ZeroDivisionError: on cue"}.items()
    )


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("raise", "Walk-v0 failed in step(): KeyError: 'the simulator broke'"),
        ("observation", "it is NaN or infinite"),
        ("reward", "a reward that is NaN"),
        ("huge", "Training diverged"),
    ],
)
def test_broken_environment_or_loss_ends_the_run_with_the_cause(folder, fault, message):
    process = run(*command(folder, WALK), env={"ENV_FAULT": f"{fault} 130"}, code=1)
    assert message in process.stderr.splitlines()[-1]
    assert record(folder)["status"] == "failed"
    assert message in record(folder)["error"]
    assert checkpoint(folder)["vdqn"]["clock"]["steps"] == 100
    assert record(resume(folder, trust=True).dir)["error"] is None


def test_weights_that_overflow_never_reach_a_checkpoint(folder):
    wild = {"optim.lr": 1e39, "checkpoint.every_steps": 4}
    with pytest.raises(RunError, match="Training diverged"):
        fit(tiny_config(wild, folder))
    assert all(weight.isfinite().all() for weight in checkpoint(folder)["state_dict"].values())
    assert record(folder)["agent_steps"] == 40


def test_replay_that_cannot_fit_is_refused_with_an_estimate(folder):
    process = run(*command(folder, {"replay.capacity": 10**12}), code=2)
    assert "replay.capacity 1,000,000,000,000 would take about 15" in process.stderr
    assert "GB are available. Lower replay.capacity." in process.stderr
    assert not folder.exists()


def test_closed_terminal_does_not_cost_the_run(folder, unbroken):
    run(*command(folder, TRIPPED), prepare=faults.break_stderr)
    assert_same_run(folder, unbroken)
