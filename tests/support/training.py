"""The module under a user's own Trainer."""

from lightning import Trainer

from vdqn_lightning import VDQNModule


def plain_trainer(*callbacks, **options):
    quiet = {"logger": False, "enable_checkpointing": False, "enable_model_summary": False}
    settings = {"accelerator": "cpu", "max_epochs": -1, "enable_progress_bar": False, **quiet}
    return Trainer(callbacks=list(callbacks), **settings | options)


def train(config, *callbacks, **options):
    module = VDQNModule(config)
    plain_trainer(*callbacks, **options).fit(module)
    return module
