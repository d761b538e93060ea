import pytest
import torch
from torch import nn

from vdqn_lightning import RunError
from vdqn_lightning.agents.adam import ClippedAdam
from vdqn_lightning.config.schema import OptimConfig
from vdqn_lightning.nets.precision import cast


def parameters():
    rng = torch.Generator().manual_seed(0)
    return [nn.Parameter(torch.randn(shape, generator=rng)) for shape in ((37, 53), (11,))]


@pytest.mark.parametrize("max_norm", [None, 10.0])
def test_steps_equal_torchs_clipping_and_adam(max_norm):
    ours, theirs = parameters(), parameters()
    config = OptimConfig(lr=0.01, max_grad_norm=max_norm)
    optimizer = ClippedAdam(ours, config)
    twin = torch.optim.Adam(theirs, lr=0.01, eps=config.eps, foreach=False)
    rng = torch.Generator().manual_seed(1)
    for scale in (1e-4, 5.0, 0.1, 0.0, 1.0) * 3:  # with norms on both sides of 10
        optimizer.zero_grad()
        for weight, other in zip(ours, theirs, strict=True):
            gradient = (scale * torch.randn(weight.shape, generator=rng)).bfloat16()
            cast(weight, torch.bfloat16).backward(gradient)
            other.grad = gradient.float()
        optimizer.step()
        if max_norm:
            nn.utils.clip_grad_norm_(theirs, max_norm)
        twin.step()
        for weight, other in zip(ours, theirs, strict=True):
            torch.testing.assert_close(weight, other, rtol=0, atol=2e-6)
            assert cast(weight, torch.bfloat16).equal(weight.bfloat16())


@pytest.mark.parametrize("poison", [float("nan"), float("inf")])
@pytest.mark.parametrize("where", [0, 1])
def test_a_gradient_that_is_not_finite_never_reaches_the_weights(where, poison):
    weights = parameters()
    optimizer = ClippedAdam(weights, OptimConfig())
    sum(cast(weight, torch.bfloat16).sum() for weight in weights).backward()
    weights[where].grad[3] = poison
    with pytest.raises(RunError, match="diverged"):
        optimizer.step()
    assert all(map(torch.equal, weights, parameters()))


def test_a_new_weight_never_inherits_the_copy_of_a_freed_one():
    for value in range(20):  # each takes the id and the memory of the one before
        assert cast(torch.full((3,), float(value)), torch.bfloat16).tolist() == [value] * 3
