"""Using a trained agent."""

import dataclasses
import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from vdqn_lightning.agents import make_learner, make_network
from vdqn_lightning.agents.learner import Learner, Policy
from vdqn_lightning.config import with_overrides
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.seeding import Purpose, derive_seed
from vdqn_lightning.envs.gym_making import EnvFunction, using
from vdqn_lightning.rollout.evaluation import Scores, opened_envs, play_evaluation
from vdqn_lightning.rollout.value_panel import ValuePanel
from vdqn_lightning.rollout.video import recording
from vdqn_lightning.runs.checkpoint import Checkpoint
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.runs.stored import require_trust
from vdqn_lightning.system import devices, global_rng

Source = str | os.PathLike[str]
_TRAINING_ONLY = (
    "loss.sigma",
    "explore.bonus",
    "explore.rule",
    "optim.optimizer",
    "trainer.callbacks",
    "trainer.loggers",
)


def load_policy(source: Source, *, trust: bool = False) -> Policy:
    """The agent in a checkpoint, or in a run folder's `best.ckpt`, else its `last.ckpt`.

    `trust` allows importing a torso that the file names.
    """
    return _policy(open_checkpoint(source), trust)


def evaluate(
    source: Source,
    episodes: int = 10,
    *,
    epsilon: float | None = None,
    seed: int | None = None,
    video: Source | None = None,
    show_values: bool = False,
    trust: bool = False,
    env: EnvFunction | None = None,
) -> Scores:
    """Play whole episodes with the agent of `load_policy(source)`, as the run's evaluations do.

    `epsilon` and `seed` default to the run's; the episodes are none of those that chose
    `best.ckpt`. `video` films the first one, as .mp4, .webm or .gif, and `show_values` draws
    Q ± σ beside it. `env` is the function that `fit` was given, if any.
    """
    if show_values and not video:
        raise InputError("show_values needs video, the file to draw in.")
    checkpoint = open_checkpoint(source)
    with using(env, checkpoint.config.env.id):
        return play(checkpoint, episodes, epsilon, seed, video, trust, show_values=show_values)


def open_checkpoint(source: Source) -> Checkpoint:
    folder = RunFolder(source)
    if not folder.path.is_dir():
        return Checkpoint.read(folder.path)
    folder.read_record()  # refuses a newer format
    for path in (folder.best, folder.last):
        if path.exists():
            return Checkpoint.read(path)
    raise InputError(f"{folder.path} has no checkpoints/best.ckpt or checkpoints/last.ckpt.")


def play(
    checkpoint: Checkpoint,
    episodes: int,
    epsilon: float | None,
    seed: int | None,
    video: Source | None,
    trust: bool,
    on_progress: Callable[[float], None] = lambda fraction: None,
    show_values: bool = False,
) -> Scores:
    require_trust(checkpoint.config, trust, checkpoint.path, ignore=_TRAINING_ONLY)
    chosen = {"eval.episodes": episodes, "eval.epsilon": epsilon, "seed": seed}
    config = with_overrides(checkpoint.config, {k: v for k, v in chosen.items() if v is not None})
    policy = _policy(checkpoint, trust)
    panel = ValuePanel(policy, config.explore.c) if show_values else None
    with ExitStack() as stack:
        stack.enter_context(global_rng.isolated())
        global_rng.seed(derive_seed(config.seed, Purpose.GLOBAL, 0, 1))  # no rank's own seed
        count = min(config.eval.env_count or 1, config.eval.episodes or 1)
        envs = stack.enter_context(opened_envs(config, count, render=bool(video)))
        checkpoint.require_spec(envs[0].spec)
        return play_evaluation(
            policy,
            envs,
            config.eval,
            seed=config.seed,
            evaluation=0,  # training counts its evaluations from 1
            on_progress=on_progress,
            on_step=stack.enter_context(recording(Path(video), panel))
            if video
            else lambda *_: None,
        )


def restore_learner(checkpoint: Checkpoint, trust: bool) -> Learner:
    """With the checkpoint's network, on the CPU and computing in float32."""
    config = checkpoint.config
    require_trust(
        config, trust, checkpoint.path, ignore=("env.id", "env.wrappers", *_TRAINING_ONLY)
    )
    network = make_network(config, checkpoint.spec)
    checkpoint.load_into(network)
    return make_learner(config, network)


def _policy(checkpoint: Checkpoint, trust: bool) -> Policy:
    config, learner = checkpoint.config, restore_learner(checkpoint, trust)
    # Wherever it was trained, it plays on what this machine has.
    wish = "cpu" if config.trainer.accelerator == "cpu" else "auto"
    here = dataclasses.replace(config.trainer, accelerator=wish, devices=1)
    learner.online.to(devices.choose_accelerator(here)).set_precision(config.trainer.precision)
    return learner.policy()
