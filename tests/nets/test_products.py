"""Our choices of kernel against torch's own."""

import pytest
import torch
from torch.nn import functional

from vdqn_lightning.nets import products
from vdqn_lightning.system import torch_private


def assert_same_with_gradients(ours, theirs, shapes, dtype, tolerance):
    rng = torch.Generator().manual_seed(0)
    tensors = [torch.randn(shape, generator=rng).to(dtype).requires_grad_() for shape in shapes]
    found, expected = ours(*tensors), theirs(*tensors)
    assert type(found.grad_fn) is not type(expected.grad_fn)
    weights = torch.randn(found.shape, generator=rng).to(dtype)
    for one, other in zip(
        *((result, *torch.autograd.grad(result, tensors, weights)) for result in (found, expected)),
        strict=True,
    ):
        assert (one - other).norm() <= tolerance * other.norm()


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
def test_a_large_product_by_onednn_and_its_gradients_are_torchs(monkeypatch):
    monkeypatch.setattr(products, "ONEDNN_IS_FASTER", True)
    shapes = (33, 500), (129, 500), (129,)
    assert_same_with_gradients(products.linear, functional.linear, shapes, torch.float32, 1e-5)


@pytest.mark.skipif(torch_private.openmp is None, reason="needs GNU's OpenMP")
def test_in_bf16_one_thread_finds_the_gradient_of_a_convolutions_weights(set_threads, monkeypatch):
    threads, backward = {}, torch.ops.aten.convolution_backward

    def note_threads(*tensors, output_mask, **layout):
        threads[tuple(output_mask)] = torch.get_num_threads()  # for the input, weights and bias
        return backward(*tensors, output_mask=output_mask, **layout)

    def strided(convolve):
        return lambda *tensors: convolve(*tensors, (2, 1))

    set_threads(2)
    monkeypatch.setattr(torch.ops.aten, "convolution_backward", note_threads)
    shapes = (3, 4, 9, 8), (5, 4, 3, 2), (5,)
    both = strided(products.conv2d), strided(functional.conv2d)
    assert_same_with_gradients(*both, shapes, torch.bfloat16, 0.01)
    assert threads == {(True, False, False): 2, (False, True, True): 1}
    assert torch.get_num_threads() == 2
