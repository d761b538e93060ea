import os

import pytest

# For this process and all that it starts: no test reaches W&B's servers or the user's login.
for name in [name for name in os.environ if name.startswith(("WANDB_", "SLURM_"))]:
    del os.environ[name]
os.environ |= {"WANDB_MODE": "disabled", "WANDB_ERROR_REPORTING": "false", "OMP_NUM_THREADS": "1"}


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")


@pytest.fixture
def set_threads():
    import torch

    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)
