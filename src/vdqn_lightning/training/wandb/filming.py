"""The video that goes with an evaluation."""

import dataclasses
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from vdqn_lightning.core.errors import Stopped
from vdqn_lightning.envs.factory import evaluation_env
from vdqn_lightning.rollout.evaluation import play_evaluation
from vdqn_lightning.system import global_rng
from vdqn_lightning.system.signals import stop_signal
from vdqn_lightning.training.callbacks.base import TrainingModule


def film_episode(module: TrainingModule) -> bytes | None:
    """An MP4 of one more episode, played by this rank alone; None if a signal cuts it short."""
    from vdqn_lightning.rollout.video import recording  # loads FFmpeg, which most runs never need

    config = module.config
    with (
        suppress(Stopped),
        global_rng.isolated(),
        tempfile.TemporaryDirectory() as folder,
        closing(evaluation_env(config, render=True, like=module.learner.online.spec)) as env,
    ):
        path = Path(folder, "episode.mp4")
        with recording(path) as recorder:
            play_evaluation(
                module.learner.policy(),
                [env],
                dataclasses.replace(config.eval, episodes=1),
                seed=config.seed,
                evaluation=0,  # the same start each time, so that the videos compare
                on_progress=_stop_if_asked,
                on_step=recorder,
            )
        return path.read_bytes()
    return None


def _stop_if_asked(_fraction: float) -> None:
    if number := stop_signal():
        raise Stopped(number)
