"""Under `env.normalize_rewards`, what users see is still in the unit of the environment."""

import numpy as np
import pytest
import torch
from box_envs import SAC
from tiny import tiny_config

from vdqn_lightning import fit, load_policy

ARM = {"env.id": "known_answers:KnownChain-v0", "env.kwargs.prize": 0.1}
DIAL = SAC | {"env.id": "box_envs:Dial-v0", "env.wrappers": ["own_losses:pay_a_tenth"]}
SETTLING = {"env.normalize_rewards": True, "optim.lr": 0.01, "optim.lr_end": 0}
SETTLING |= {"train.update_every_steps": 1, "train.total_steps": 240, "eval.every_steps": 240}


@pytest.mark.parametrize("task", [ARM, DIAL], ids=["dqn", "sac"])
def test_an_arm_that_pays_a_tenth_is_worth_a_tenth(task, tmp_path):
    run, state = fit(tiny_config(task | SETTLING, tmp_path / "run")), np.ones(1, np.float32)
    for name in ("best.ckpt", "last.ckpt"):
        policy = load_policy(run.dir / "checkpoints" / name)
        q, sigma = policy.values(state)
        exported = policy.as_module()(torch.ones(1, 1))
        _, drawn, _ = policy.alternatives(state)
        assert [q.item(), exported["q"].item(), *drawn] == pytest.approx(
            [0.1] * (2 + len(drawn)), abs=0.01
        )
        assert exported["sigma"].item() == pytest.approx(sigma.item())
        assert sigma < 0.02
