"""A stored run of each format, on `cue_envs:Cockpit-v0`, whose Dict holds an image.

Format 1 gave that Dict an MLP and stored floats; format 2 gives it convolutions and stores bytes.
Each folder finished at step 30. The expected figures come from the code that stored it.
"""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from torch.utils.data import DataLoader
from training import plain_trainer

from vdqn_lightning import (
    ExperienceDataset,
    InputError,
    VDQNModule,
    evaluate,
    fit,
    load_config,
    load_policy,
    make_env,
    resume,
)
from vdqn_lightning.core.spec import EnvSpec, describe_change
from vdqn_lightning.envs.factory import env_spec
from vdqn_lightning.nets.torsos import MlpTorso
from vdqn_lightning.runs.checkpoint import Checkpoint

DATA = Path(__file__).parents[1] / "data"
# Q in the first observation of seed 0: as stored, and after a resume to step 60.
Q = {
    "run_v1_images": ([1.9725329, 1.2550286], [0.5742955, 1.0197172]),
    "run_v2": ([-0.28351668, 0.7713316], [-0.21980058, 0.8868979]),
}
OLD_CHECKPOINT = DATA / "run_v1_images/checkpoints/last.ckpt"


def stored_config(name="run_v1_images", overrides=None):
    return load_config(DATA / name / "config.yaml", overrides=overrides or {})


def first_q(run):
    return load_policy(run).values(make_env(stored_config(), seed=0).reset()[0])[0]


@pytest.mark.parametrize("name", Q)
def test_it_opens_evaluates_and_resumes_with_the_network_that_it_had(name, tmp_path):
    run = shutil.copytree(DATA / name, tmp_path / "run")
    assert first_q(run) == pytest.approx(Q[name][0], abs=1e-4)
    assert evaluate(run, 2, trust=True).lengths == [4, 4]
    resume(run, {"train.total_steps": 60}, trust=True)
    assert first_q(run) == pytest.approx(Q[name][1], abs=1e-3)


def test_the_same_command_finds_a_run_of_format_1_and_resumes_it_twice(tmp_path):
    run = shutil.copytree(DATA / "run_v1_images", tmp_path / stored_config().run.name)
    again = {"run.root": str(tmp_path), "run.name": None, "env.count": None, "eval.env_count": None}
    for steps in (46, 60):
        config = stored_config(
            overrides=again | {"replay.beta_steps": None, "train.total_steps": steps}
        )
        assert fit(config).dir == run
    assert Checkpoint.read(run / "checkpoints/last.ckpt").content["vdqn"]["format_version"] == 4
    assert first_q(run) == pytest.approx(Q["run_v1_images"][1], abs=1e-3)


@pytest.mark.parametrize("own_dataset", [False, True])
def test_a_users_trainer_goes_on_with_the_network_of_format_1(own_dataset):
    config = stored_config(overrides={"train.total_steps": 60})
    module, loader = VDQNModule(config), None
    if own_dataset:
        unfit = DataLoader(ExperienceDataset(config, module.online), batch_size=None)
        with pytest.raises(InputError, match="load_from_checkpoint"):
            plain_trainer().fit(module, unfit, ckpt_path=OLD_CHECKPOINT)
        module = VDQNModule.load_from_checkpoint(OLD_CHECKPOINT, config=config)
        loader = DataLoader(ExperienceDataset(config, module.online), batch_size=None)
    plain_trainer().fit(module, loader, ckpt_path=OLD_CHECKPOINT)
    assert type(module.online.torso) is MlpTorso
    assert module.dataset.actor._network is module.online
    assert (module.clock.steps, module.clock.updates) == (60, 20)


def test_lightning_loads_the_network_of_format_1():
    module = VDQNModule.load_from_checkpoint(OLD_CHECKPOINT, config=stored_config())
    assert type(module.online.torso) is MlpTorso


def test_an_image_in_another_place_is_a_changed_environment():
    checkpoint = Checkpoint.read(DATA / "run_v2/checkpoints/last.ckpt")
    (image,) = checkpoint.spec.images
    with pytest.raises(InputError, match="has changed"):
        checkpoint.require_spec(replace(checkpoint.spec, images=(replace(image, start=0),)))


def test_a_minigrid_run_of_format_1_keeps_its_scale():
    view = {"env.id": "MiniGrid-Empty-5x5-v0", "env.wrappers": ["minigrid.wrappers:ImgObsWrapper"]}
    stored = EnvSpec((3, 7, 7), "uint8", 7, input_scale=1 / 255)
    assert describe_change(stored, env_spec(load_config(overrides=view))) is None
