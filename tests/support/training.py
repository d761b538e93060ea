"""The module under a user's own Trainer."""

import torch
from lightning import Trainer

from vdqn_lightning import VDQNModule, load_policy


def plain_trainer(*callbacks, **options):
    quiet = {"logger": False, "enable_checkpointing": False, "enable_model_summary": False}
    settings = {"accelerator": "cpu", "max_epochs": -1, "enable_progress_bar": False, **quiet}
    return Trainer(callbacks=list(callbacks), **settings | options)


def train(config, *callbacks, **options):
    module = VDQNModule(config)
    plain_trainer(*callbacks, **options).fit(module)
    return module


def assert_plays_as(source, config, weights):
    """The policy in `source` has the values of a module for CartPole with these weights."""
    module, observation = VDQNModule(config), [0.1, -0.2, 0.03, 0.4]
    module.load_state_dict(weights)
    q, _ = load_policy(source).values(observation)
    assert q.tolist() == module.online(torch.tensor([observation])).q.flatten().tolist()
