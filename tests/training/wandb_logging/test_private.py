"""What we assume of W&B's client beyond its public interface. A new version may break these."""

import os
import subprocess
import sys

import pytest
import wandb
from processes import wait_until
from wandb_runs import offline_history

from vdqn_lightning.training.wandb import private


def test_the_client_flushes_its_file_where_we_look_for_it(tmp_path):
    assert private.FLUSH_EVERY_SECOND.keys() <= wandb.Settings.model_fields.keys()
    settings = wandb.Settings(mode="offline", root_dir=tmp_path, **private.FLUSH_EVERY_SECOND)
    with wandb.init(settings=settings) as run:
        run.log({"a": 1})
        assert list(map(str, private.stretches(run.settings))) == [run.settings.sync_file]
        wait_until(lambda: offline_history(tmp_path) == [{"a": 1}])


def test_sync_passes_over_an_excluded_file_only(online, tmp_path):
    for name in ("kept", "excluded"):
        with wandb.init(id=name, project="p", mode="offline", dir=tmp_path) as run:
            (stretch,) = private.stretches(run.settings)
    assert [private.exclude_from_sync(stretch) for _ in range(2)] == [True, False]

    command = [sys.executable, "-m", "wandb", "sync", tmp_path / "wandb"]
    subprocess.run(command, check=True, timeout=240)
    assert online.runs.keys() == {"kept"}


def test_killing_the_uploader_fails_a_call_that_would_wait(online):
    os.environ["WANDB_FINISH_TIMEOUT"] = "60"
    run = wandb.init(project="p")
    online.state = "silent"
    private.kill_uploader()
    with pytest.raises(Exception):  # noqa: B017, PT011 - which one depends on when it notices
        run.finish()
    with pytest.raises((Exception, SystemExit)):
        wandb.teardown()
    wandb.run = None
