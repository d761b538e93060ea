"""Runs that take a fraction of a second, and ways to read them back."""

import json
from pathlib import Path

from vdqn_lightning import load_config

TINY = {
    "env.id": "CartPole-v1",
    "network.mlp_units": [16],
    "network.hidden_units": 16,
    "replay.capacity": 128,
    "optim.lr": 1e-3,
    "train.total_steps": 200,
    "train.prefill_steps": 40,
    "train.batch_size": 8,
    "train.target_sync_every_steps": 30,
    "eval.every_steps": 80,
    "eval.steps": 40,
    "checkpoint.every_steps": 100,
    "log.every_steps": 20,
    "trainer.accelerator": "cpu",
    "trainer.threads": 1,
}
# Neither the actions nor the batches depend on the network, so two runs see the same data.
BLIND = {"replay.alpha": 0, "explore.epsilon_start": 1, "explore.epsilon_end": 1}


def tiny_config(overrides=None, folder=None):
    """With `folder`, that is the run folder."""
    place = {"run.root": str(folder.parent), "run.name": folder.name} if folder else {}
    return load_config([], overrides=TINY | place | (overrides or {}))


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def weights(run_dir, name="last.ckpt"):
    import torch

    return torch.load(Path(run_dir, "checkpoints", name), weights_only=True)["state_dict"]


def assert_same_weights(first, second):
    assert first.keys() == second.keys()
    assert [name for name in first if not first[name].equal(second[name])] == []


def has_learned(before, after):
    """Whether a layer of the online network has moved. A target can move without learning."""
    names = [name for name in before if "online" in name and name.endswith("weight")]
    return any(not before[name].equal(after[name]) for name in names)
