import gc
import os
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

# For this process and all that it starts: no test reaches W&B's servers or the user's login.
for name in [name for name in os.environ if name.startswith(("WANDB_", "SLURM_"))]:
    del os.environ[name]
os.environ |= {"WANDB_MODE": "disabled", "WANDB_ERROR_REPORTING": "false", "OMP_NUM_THREADS": "1"}
SUPPORT = str(Path(__file__).parent / "support")
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [SUPPORT, os.getenv("PYTHONPATH")]))

HAS_GPU = pytest.StashKey[bool]()


gc.set_threshold(50_000, 20, 20)  # as in support/sitecustomize.py


def pytest_collection_finish(session):
    gc.freeze()
    session.stash[HAS_GPU] = False
    if any(item.get_closest_marker("gpu") for item in session.items):
        import torch

        # The driver reads CUDA_VISIBLE_DEVICES once, so it must do so before a test hides the GPUs.
        session.stash[HAS_GPU] = torch.cuda.is_available()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """A test that is not marked `gpu` sees none, and nor do its fixtures and its processes."""
    with pytest.MonkeyPatch.context() as patch:
        if not item.get_closest_marker("gpu"):
            patch.setenv("CUDA_VISIBLE_DEVICES", "")
            if item.session.stash[HAS_GPU]:
                patch.setattr("torch.cuda.is_available", lambda: False)
                patch.setattr("torch.cuda.device_count", lambda: 0)
        return (yield)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not item.session.stash[HAS_GPU]:
        pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """No test reads or fills the user's cache of compiled updates. They share one of their own."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    os.environ["XDG_CACHE_HOME"] = str(shared / "cache")


@pytest.fixture
def set_threads():
    import torch

    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.fixture
def started(monkeypatch):
    """Has a suite's runs train in this process. Gives the names of those that were launched."""
    from vdqn_lightning import RunError, fit
    from vdqn_lightning.suite import driver

    names = []

    def start(runs):
        for run in runs:
            names.append(run.name)
            with suppress(RunError):
                fit(run.config)

    launcher = SimpleNamespace(
        active=dict, room=lambda: 1, start=start, close=lambda: None, poll_seconds=0
    )
    monkeypatch.setattr(driver, "LocalLauncher", lambda *_: launcher)
    return names
