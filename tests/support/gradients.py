"""A run's gradients against those of the same module under a plain Trainer."""

from runs import checkpoint, record
from tiny import BLIND, tiny_config
from training import train

from vdqn_lightning import fit

# Adam's first moments sum the gradients. Its tiny rate keeps both runs at the same weights.
_SAME_COURSE = BLIND | {"optim.lr": 1e-12, "train.total_steps": 64, "eval.every_steps": 0}


def assert_plain_gradients(settings, only_in_fit, engine, tolerance, folder):
    settings = settings | _SAME_COURSE
    (optimizer,) = train(tiny_config(settings)).trainer.optimizers
    run = fit(tiny_config(settings | only_in_fit, folder))
    (found,) = checkpoint(run.dir)["optimizer_states"]
    assert record(run.dir)["engine"] == engine
    for number, plain in optimizer.state_dict()["state"].items():
        error = found["state"][number]["exp_avg"] - plain["exp_avg"]
        assert error.norm() <= tolerance * plain["exp_avg"].norm()
