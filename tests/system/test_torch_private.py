"""Each private part of torch against its public counterpart."""

import copy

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
    ours.grad = weight.grad
    optimizer.step()
    with torch.no_grad():
        torch_private.adam_step([ours], [state], optimizer.param_groups[0])
    assert ours.equal(weight)
    assert state["step"] == 2


def test_operations_on_lists_and_the_version_counter():
    tensors = [torch.tensor([3.0, 4.0]), torch.tensor([[-2.0]])]
    assert torch_private.norms(tensors).tolist() == [5, 2]
    before = torch_private.version(tensors[0])
    torch_private.multiply_all(tensors, 2.0)
    assert torch_private.version(tensors[0]) > before
    copies = [torch.zeros_like(tensor, dtype=torch.bfloat16) for tensor in tensors]
    torch_private.copy_all(copies, tensors)
    assert [tensor.tolist() for tensor in copies] == [[6, 8], [[-4]]]


def test_openmps_entry_is_found_where_torch_uses_gnu_openmp():
    with open("/proc/self/maps") as maps:  # noqa: PTH123
        assert (torch_private.openmp is not None) == ("libgomp" in maps.read())
