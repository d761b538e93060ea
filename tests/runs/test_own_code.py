"""What a run records of the user's modules and of their errors, and what a report makes of it."""

import importlib
import sys

import gymnasium as gym
import pytest
from lightning import Callback
from runs import record
from tiny import tiny_config

from vdqn_lightning import fit
from vdqn_lightning.core.errors import RunError
from vdqn_lightning.results import build_report
from vdqn_lightning.system.messages import warn

MODULES = {
    "own_shop": """
import importlib
import gymnasium as gym
import numpy as np
from own_prices import PAY

class Shop(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(2)

    def __init__(self, cmd=""):
        self.cmd = cmd

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        tip = importlib.import_module("own_tip").TIP
        return np.zeros(1, np.float32), PAY + tip, True, False, {}
""",
    "own_prices": "from own_base import PAY\n",
    "own_base": "PAY = 1\n",
    "own_tip": "TIP = 0\n",
    "own_loss": "from own_scale import SCALE\ndef residual(s, td, *_): return SCALE * td - s\n",
    "own_scale": "SCALE = 1\n",
    "own_plots": "",
}
SHOP = {"env.id": "own_shop:Shop", "train.total_steps": 44, "eval.every_steps": 44}


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Writes modules, and forgets all that are loaded, as a new process would."""

    def write(**texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.py").write_text(text)
        for name in MODULES:
            sys.modules.pop(name, None)

    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    write(**MODULES)
    monkeypatch.syspath_prepend(tmp_path)
    yield write
    write()


def scores(folder):
    return build_report(folder).tables["scores"].to_pandas()


@pytest.mark.parametrize(("module", "text"), [("own_base", "PAY = 100"), ("own_tip", "TIP = 99")])
def test_runs_are_not_pooled_over_an_edit_of_a_module_that_is_imported(
    edit, tmp_path, module, text
):
    fit(tiny_config(SHOP, tmp_path / "runs/a"))
    edit(**{module: text})
    fit(tiny_config(SHOP | {"seed": 1}, tmp_path / "runs/b"))
    by_game = scores(tmp_path / "runs").set_index("game")["raw"]
    assert sorted(by_game) == [1, 100]
    assert by_game.index.is_unique
    assert all(f"source.{module}=" in game for game in by_game.index)


def test_an_edit_counts_only_once_the_module_is_loaded_again(edit, tmp_path):
    fit(tiny_config(SHOP, tmp_path / "runs/a"))
    (tmp_path / "own_base.py").write_text("PAY = 100")
    fit(tiny_config(SHOP | {"seed": 1}, tmp_path / "runs/b"))
    edit()
    fit(tiny_config(SHOP | {"seed": 2}, tmp_path / "runs/c"))
    assert sorted(scores(tmp_path / "runs").groupby("game")["raw"].agg(list)) == [[1, 1], [100]]


def test_an_edit_beneath_a_methods_module_makes_another_method_on_the_same_game(edit, tmp_path):
    mine = SHOP | {"loss.sigma": "own_loss:residual"}
    fit(tiny_config(mine, tmp_path / "runs/a"))
    edit(own_scale="SCALE = 2\n")
    fit(tiny_config(mine | {"seed": 1}, tmp_path / "runs/b"))
    rows = scores(tmp_path / "runs")
    assert (rows["label"].nunique(), rows["game"].nunique()) == (2, 1)


def test_a_scripts_registered_environment_is_hashed_and_its_other_modules_are_not(
    edit, tmp_path, monkeypatch
):
    importlib.import_module("own_plots")
    spec = gym.envs.registration.EnvSpec("Shop-v0", importlib.import_module("own_shop").Shop)
    monkeypatch.setitem(gym.registry, "Shop-v0", spec)
    run = fit(tiny_config(SHOP | {"env.id": "Shop-v0"}, tmp_path / "run")).dir
    assert record(run)["source_hashes"].keys() == {"own_shop", "own_prices", "own_base", "own_tip"}


def test_an_error_that_quotes_a_secret_is_recorded_without_it(edit, tmp_path):
    class Failing(Callback):
        def on_train_start(self, *_):
            warn("Trying hunter2 now.")
            raise RunError("The key hunter2 was refused")

    config = tiny_config(SHOP | {"env.kwargs": {"cmd": "sim --api-key hunter2"}}, tmp_path / "run")
    with pytest.raises(RunError, match="hunter2"):
        fit(config, callbacks=[Failing()])
    assert record(tmp_path / "run")["error"] == "RunError: The key (hidden) was refused"
    assert "hunter2" not in (tmp_path / "run/run.json").read_text()
