import errno
import signal

import pytest

from vdqn_lightning.core.errors import InputError, Stopped
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.system.files import replacing


def test_failed_write_keeps_the_old_file_and_names_it(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(OSError, match=f"full: '{path}'"), replacing(path) as file:  # noqa: PT012
        file.write(b"half of the ne")
        raise OSError(errno.ENOSPC, "full")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("file", "old")]


def test_bytes_reach_the_disk_before_the_name_does(tmp_path, monkeypatch):
    path, seen = tmp_path / "file", []
    monkeypatch.setattr(
        "os.fsync", lambda _: seen.append({p.name: p.read_text() for p in tmp_path.iterdir()})
    )
    with replacing(path) as file:
        file.write(b"new")
    assert seen == [{"file.partial": "new"}, {"file": "new"}]


def test_folder_is_held_by_one_at_a_time(tmp_path):
    first, second = RunFolder(tmp_path / "run"), RunFolder(tmp_path / "run")
    with first.locked(), pytest.raises(InputError, match="Another process"), second.locked():
        pass
    with second.locked():
        assert not second.holds_run()


def test_file_in_the_way_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot write"), RunFolder(tmp_path / "file/run").locked():
        pass


@pytest.mark.parametrize("name", ["config.yaml", "run.json", "metrics.jsonl", "checkpoints"])
def test_remains_of_a_run_are_protected_and_other_files_are_no_obstacle(tmp_path, name):
    (tmp_path / "slurm.out").touch()
    RunFolder(tmp_path).require_unused()
    (tmp_path / name).touch()
    with pytest.raises(InputError, match="run"):
        RunFolder(tmp_path).require_unused()


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        (Stopped(signal.SIGTERM), "stopped"),
        (KeyboardInterrupt(), "stopped"),
        (SystemExit(0), "failed"),
    ],
)
def test_status_tells_how_the_work_ended(tmp_path, ending, status):
    folder = RunFolder(tmp_path)
    with pytest.raises(type(ending)), folder.running("fit"):  # noqa: PT012
        assert folder.read_record()["status"] == "running"
        raise ending
    assert folder.read_record()["status"] == status


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_record_is_read_as_an_editor_saves_it(tmp_path, encoding):
    (tmp_path / "run.json").write_text(
        '{\r\n"format_version": 3, "status": "stopped"\r\n}', encoding
    )
    assert RunFolder(tmp_path).read_record()["status"] == "stopped"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"status": "runn', "Cannot read"),
        ("[" * 100_000, "Cannot read"),
        ("[]", "not written by vdqn"),
        ('{"format_version": true}', "not written by vdqn"),
        ('{"format_version": 5}', "Upgrade"),
    ],
    ids=["cut", "nested", "list", "boolean", "newer"],
)
def test_bad_record_is_refused(tmp_path, text, message):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(InputError, match=message):
        RunFolder(tmp_path).read_record()
