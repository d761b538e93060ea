import pytest
import torch
from torch.nn import functional

from vdqn_lightning.accel.convolution import conv2d


@pytest.mark.parametrize("threads", [2, 3])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.02)])
@pytest.mark.parametrize("batch", [1, 7])
def test_gradients_on_threads_equal_torchs_and_repeat(
    batch, dtype, tolerance, threads, set_threads
):
    rng = torch.Generator().manual_seed(0)
    x, weight, bias = (
        torch.randn(shape, generator=rng).to(dtype).requires_grad_()
        for shape in ((batch, 16, 9, 11), (8, 16, 3, 3), (8,))
    )

    def gradients(convolve):
        return torch.autograd.grad(
            convolve(x, weight, bias, (2, 1)).square().sum(), (x, weight, bias)
        )

    expected = gradients(functional.conv2d)
    set_threads(threads)
    first, second = gradients(conv2d), gradients(conv2d)
    assert torch.get_num_threads() == threads
    assert all(map(torch.equal, first, second))
    for found, answer in zip(first, expected, strict=True):
        assert (found - answer).float().norm() <= tolerance * answer.float().norm()
