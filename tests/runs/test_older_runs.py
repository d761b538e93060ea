"""Runs that releases 0.1.0 (v1) to 0.4.0 (v4) stopped halfway to step 100.

The figures come from the release that stored each. Never make these folders anew.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from runs import checkpoint, record

from vdqn_lightning import load_config, load_policy, resume
from vdqn_lightning.rollout.reward_scale import RewardScale
from vdqn_lightning.runs import serialization
from vdqn_lightning.runs.checkpoint import Checkpoint

DATA = Path(__file__).parents[1] / "data"
# Q where the observation is all 0.5: as stored, and at the end.
Q = {
    "run_v1_counts": ([0.352938, 0.237923], [0.185363, 0.299581]),
    "run_v1_noisy": ([0.398, 0.013026], [0.75279, 0.267333]),
    "run_v2_counts": ([0.33628, 0.246446], [0.185363, 0.299581]),
    "run_v2_hashed": ([0.495176, 0.146677], [1.18763, 0.415399]),
    "run_v2_noisy": ([0.368549, -0.035719], [0.449195, -0.007494]),  # two streams, 3-step returns
    "run_v2_sac": ([-0.307919], [-0.32867]),
    "run_v3_sparse": ([1.442214, 0.005767], [1.712498, -0.030959]),
    "run_v3_rnd": ([1.436138, -0.007883], [1.752986, -0.02259]),
    "run_v4_sparse": ([1.066762, 0.070382], [1.51335, 0.023552]),  # averaged weights, cut returns
    "run_v4_episodic": ([-0.058224, 0.210322], [0.06641, 0.410031]),  # with `env.memory_steps`
}


def q(run):
    shape = Checkpoint.find(run).spec.observation_shape
    return np.atleast_1d(load_policy(run).values(np.full(shape, 0.5, np.float32))[0])


@pytest.mark.parametrize("name", Q)
def test_it_has_its_values_and_ends_as_under_its_own_release(name, tmp_path):
    run = shutil.copytree(DATA / name, tmp_path / "run")
    assert q(run) == pytest.approx(Q[name][0], abs=1e-5)
    resume(run)
    assert q(run) == pytest.approx(Q[name][1], abs=1e-4)
    assert record(run).items() >= {"format_version": 4, "status": "finished"}.items()
    assert all("may not be exact" in warning for warning in record(run)["warnings"])


def test_a_run_with_scaled_rewards_goes_on_from_its_unit_and_then_as_under_its_release(
    tmp_path, monkeypatch
):
    """Its release gave Q in the unit that it had learned in, Σ|r|³ / Σr², which this follows."""
    run = shutil.copytree(DATA / "run_v3_scaled", tmp_path / "run")
    assert q(run) == pytest.approx([-0.303858 * 8.54498], abs=1e-5)
    (state,) = run.glob("checkpoints/resume-*/rank0/state.pt")
    sums, units = serialization.read(state)["dataset"]["actor"]["reward_scale"][:2].copy(), []

    def observe(scale, rewards, _ended):
        units.append(scale.unit)
        sums[:] += (abs(rewards) ** 3).sum(), (rewards**2).sum()
        scale.unit = float(sums[0] / sums[1])

    with monkeypatch.context() as patch:
        patch.setattr(RewardScale, "observe", observe)
        resume(run)
    assert units[0] == pytest.approx(8.54498)
    assert q(run) == pytest.approx([-0.329116 * 8.64223], abs=1e-4)
    unpatched = resume(shutil.copytree(DATA / "run_v3_scaled", tmp_path / "unpatched"))
    assert record(unpatched.dir).items() >= {"format_version": 4, "status": "finished"}.items()


def test_a_decay_to_0_that_was_written_out_stretches_with_an_extension(tmp_path):
    run = shutil.copytree(DATA / "run_v2_noisy", tmp_path / "run")
    assert "lr_decay_steps: 100" in (run / "config.yaml").read_text()
    finished = q(resume(run).dir)
    resume(run, {"train.total_steps": 122})  # Its last update is at step 120.
    (group,) = checkpoint(run)["optimizer_states"][0]["param_groups"]
    assert group["lr"] == pytest.approx(0.01 * (1 - 120 / 122))
    assert abs(q(run) - finished).max() > 1e-3


def test_a_bonus_that_was_added_once_to_an_n_step_return_keeps_its_weight(tmp_path):
    stored = yaml.safe_load((DATA / "run_v3_rnd/config.yaml").read_text())
    stored["loss"] |= {"n_step": 3, "gamma": 0.5}
    stored["explore"]["reward_bonus"] = 7.0
    (tmp_path / "old.yaml").write_text(yaml.safe_dump(stored))
    (tmp_path / "new.yaml").write_text(load_config(tmp_path / "old.yaml").to_yaml())
    assert load_config(tmp_path / "new.yaml").explore.reward_bonus == 7 / (1 + 0.5 + 0.25)
