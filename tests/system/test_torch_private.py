"""Each private part of torch against its public counterpart."""

import copy
import sys

import psutil
import pytest
import torch

from vdqn_lightning.system import torch_private


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"weight_decay": 0.1, "maximize": True},
        {"weight_decay": 0.1, "decoupled_weight_decay": True},
    ],
)
def test_the_adam_kernel_is_that_of_torchs_fused_adam(options):
    weight = torch.nn.Parameter(torch.linspace(-1, 1, 40))
    optimizer = torch.optim.Adam([weight], lr=0.1, fused=True, **options)
    weight.grad = weight.detach().cos()
    optimizer.step()
    ours, state = copy.deepcopy((weight, optimizer.state[weight]))
    optimizer.step()
    with torch.no_grad():
        one, zero, (group,) = torch.ones(()), torch.zeros(()), optimizer.param_groups
        torch_private.adam_step([ours], [weight.grad], [state], group, one, zero)
    assert ours.equal(weight)
    assert state["step"] == 2


def test_operations_on_lists_and_the_version_counter():
    tensors = [torch.tensor([3.0, 4.0]), torch.tensor([[-2.0]])]
    assert torch_private.norms(tensors).tolist() == [5, 2]
    before = torch_private.version(tensors[0])
    torch_private.lerp_all(tensors, [3 * tensor for tensor in tensors], 0.5)
    assert torch_private.version(tensors[0]) > before
    copies = [torch.zeros_like(tensor, dtype=torch.bfloat16) for tensor in tensors]
    torch_private.copy_all(copies, tensors)
    assert [tensor.tolist() for tensor in copies] == [[6, 8], [[-4]]]


@pytest.mark.skipif(sys.platform != "linux", reason="Only there does psutil list the libraries.")
def test_openmps_entry_is_found_where_torch_uses_gnu_openmp():
    has_gnus = any("libgomp" in mapped.path for mapped in psutil.Process().memory_maps())
    assert (torch_private.openmp is not None) == has_gnus


@pytest.mark.parametrize("register", ["register_forward_hook", "register_full_backward_hook"])
def test_hooks_on_layers_and_on_weights_are_seen(register):
    network = torch.nn.Sequential(layer := torch.nn.Linear(1, 1))
    for add_hook in getattr(layer, register), layer.weight.register_hook:
        assert not torch_private.has_hooks(network)
        with add_hook(print):
            assert torch_private.has_hooks(network)
