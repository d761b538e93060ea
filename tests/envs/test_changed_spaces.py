"""An environment that was edited after its run began."""

import shutil

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from tiny import assert_same_weights, tiny_config, weights
from training import plain_trainer

from vdqn_lightning import InputError, VDQNModule, evaluate, fit, make_env, resume

DIAL = Box(-1, 1, (1,))
SETTINGS = {"env.id": f"{__name__}:Panel", "replay.beta_steps": 60, "eval.every_steps": 30}


class Panel(gym.Env):
    entries = (("goal", DIAL), ("wind", DIAL))
    action_space = Discrete(2)

    def __init__(self):
        self.observation_space = gym.spaces.Dict(list(self.entries))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.goal = np.float32(self.np_random.uniform(-1, 1, 1))
        return {"goal": self.goal, "wind": -self.goal}, {}

    def step(self, action):
        return {"goal": self.goal, "wind": -self.goal}, action * self.goal, True, False, {}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("panel") / "run"
    return fit(tiny_config(SETTINGS | {"train.total_steps": 60}, folder))


@pytest.mark.slow
def test_a_dicts_entries_go_by_name(run, tmp_path, monkeypatch):
    def use(name):
        folder = shutil.copytree(run.dir, tmp_path / name)
        resume(folder, {"train.total_steps": 90}, trust=True)
        scores = evaluate(folder / "checkpoints/last.ckpt", 20, trust=True)
        return weights(folder), scores, make_env(run.config, seed=0).reset()[0].tolist()

    before = use("before")
    monkeypatch.setattr(Panel, "entries", Panel.entries[::-1])
    after = use("after")
    assert_same_weights(after[0], before[0])
    assert after[1:] == before[1:]


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("entries", (("goal", DIAL), ("gust", DIAL)), r"entry \['gust'\] was absent and is Box"),
        ("entries", (("goal", DIAL), ("wind", Discrete(1))), r"\['wind'\] was Box.* is Discrete"),
        ("action_space", Discrete(3), r"action space was Discrete\(2.* is Discrete\(3"),
    ],
)
def test_any_other_change_is_refused_in_words(run, name, value, words, monkeypatch):
    monkeypatch.setattr(Panel, name, value)
    monkeypatch.setattr(Panel, "reset", lambda env, **_: (env.observation_space.sample(), {}))
    last = run.dir / "checkpoints/last.ckpt"
    for use in (
        lambda: evaluate(run.dir, trust=True),
        lambda: resume(run.dir, {"train.total_steps": 90}, trust=True),
        lambda: plain_trainer().fit(VDQNModule(run.config), ckpt_path=last),
    ):
        with pytest.raises(InputError, match=f"has changed since.*{words}"):
            use()
