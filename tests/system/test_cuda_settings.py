"""What a run does about CUDA, tried on stand-ins for the calls that need a GPU."""

from types import SimpleNamespace

import pytest
import torch
from lightning import Callback
from tiny import tiny_config
from training import train
from wandb_runs import at_step

from vdqn_lightning import InputError, fit, resume
from vdqn_lightning.system import devices, global_rng


@pytest.mark.parametrize("name", ["gpu", "cuda"])
def test_a_gpu_that_torch_counts_but_cannot_use_is_not_chosen(name, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)  # as with an old driver
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    assert devices.choose_accelerator(tiny_config({"trainer.accelerator": "auto"}).trainer) == "cpu"
    with pytest.raises(InputError, match="has 0 cuda devices"):
        devices.choose_accelerator(tiny_config({"trainer.accelerator": name}).trainer)


def test_tf32_is_off_under_fit_and_only_there(tmp_path):
    cudnn, seen = torch.backends.cudnn, []

    def look():
        seen.append((cudnn.conv.fp32_precision, cudnn.deterministic))

    with at_step(20, look):
        fit(tiny_config({"train.total_steps": 60, "trainer.precision": "32"}, tmp_path / "run"))
        train(tiny_config({"train.total_steps": 60}))
    assert seen == [("ieee", True), ("tf32", False)]
    assert cudnn.allow_tf32


@pytest.mark.parametrize("users_choice", ["tf32", "ieee"])
def test_cudnns_flags_can_be_read_under_ours_and_the_users_come_back(users_choice, monkeypatch):
    cudnn = torch.backends.cudnn
    monkeypatch.setattr(cudnn, "allow_tf32", True)
    cudnn.conv.fp32_precision = users_choice
    with devices.exact_cudnn():
        with cudnn.flags(enabled=False):  # as torch.export does
            assert cudnn.allow_tf32
        assert not cudnn.allow_tf32
    assert (cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision) == (users_choice, "tf32")


@pytest.mark.slow
def test_a_users_callback_may_export_a_network(tmp_path):
    exported = []

    class Export(Callback):
        def on_train_end(self, *_):
            exported.append(torch.export.export(torch.nn.ReLU(), (torch.ones(2),)))

    fit(tiny_config({"train.total_steps": 40}, tmp_path / "run"), callbacks=[Export()])
    assert exported[0].module()(torch.tensor([-1.0, 2.0])).tolist() == [0, 2]


@pytest.fixture
def cuda_generator(monkeypatch):
    """A CPU generator in the place of CUDA's. CUDA is in use while `in_use` holds anything."""
    generator, in_use = torch.Generator(), [True]
    cuda = {"is_initialized": lambda: bool(in_use)}
    cuda |= {"get_rng_state": generator.get_state, "set_rng_state": generator.set_state}
    stand_in = SimpleNamespace(**vars(torch) | {"cuda": SimpleNamespace(**cuda)})
    monkeypatch.setattr(global_rng, "torch", stand_in)
    return generator, in_use


def test_a_resume_goes_on_with_cudas_generator(tmp_path, cuda_generator):
    generator, _ = cuda_generator
    seeds = []
    with at_step(20, lambda: generator.manual_seed(7)):
        folder = fit(tiny_config({"train.total_steps": 60}, tmp_path / "run")).dir
    generator.manual_seed(8)
    with at_step(80, lambda: seeds.append(generator.initial_seed())):
        resume(folder, {"train.total_steps": 80})
    assert (seeds, generator.initial_seed()) == ([7], 8)


def test_states_load_with_or_without_cudas_generator(cuda_generator):
    generator, in_use = cuda_generator
    with_cuda = global_rng.state_dict()
    generator.manual_seed(7)
    in_use.clear()
    without = global_rng.state_dict()
    global_rng.load_state_dict(with_cuda)
    in_use.append(True)
    global_rng.load_state_dict(without)
    assert "cuda" not in without
    assert generator.initial_seed() == 7
