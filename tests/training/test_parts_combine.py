import itertools

import pytest
import torch
from tiny import tiny_config
from training import train

PARTS = {
    "n_step": {"loss.n_step": 3},
    "noisy": {"network.noisy": True},
    "quantiles": {"network.quantiles": 4},
    "heads": {"network.heads": 3, "network.prior_scale": 1.0},
    "counts": {"explore.count_bonus": 0.5},
    "look_ahead": {"loss.sigma_discount": 0.9},
}
SHORT = {"train.total_steps": 64, "eval.every_steps": 64, "eval.steps": 1}


def trained(sigma, *parts):
    settings = {key: value for part in parts for key, value in PARTS[part].items()}
    module = train(tiny_config(SHORT | {"loss.sigma": sigma} | settings))
    return torch.cat([weight.detach().flatten() for weight in module.online.torso.parameters()])


@pytest.fixture(scope="module", params=["variance", "td"])
def alone(request):
    return request.param, {part: trained(request.param, part) for part in PARTS}


@pytest.mark.parametrize("pair", list(itertools.combinations(PARTS, 2)), ids="+".join)
def test_each_of_a_pair_changes_what_is_learned(alone, pair):
    sigma, singles = alone
    together = trained(sigma, *pair)
    assert together.isfinite().all()
    assert not any(together.equal(singles[part]) for part in pair)
