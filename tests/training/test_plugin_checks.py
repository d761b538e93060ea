import sys

import pytest
from tiny import read_lines, tiny_config

from vdqn_lightning import InputError, RunError, fit

BONUS = """
import numpy as np

class mine:
    def __init__(self, {}): pass
    def observe(self, observations, actions): pass
    def __call__(self, x): return {}
    def state_dict(self): return dict()
    def load_state_dict(self, state): pass
"""
SOUND = BONUS.format("*_", "np.ones((len(x), 2))")


@pytest.mark.parametrize(
    ("key", "code", "cause"),
    [
        ("loss.sigma", "mine = lambda s, d: d - s", "takes 2 positional arguments"),
        ("loss.sigma", "mine = lambda s, d, *_: (d - s).mean()", r"its shape, \[8, 1\]"),
        ("loss.sigma", "mine = lambda s, d, *_: d - s.squeeze()", r"its shape, \[8, 1\]"),
        ("loss.sigma", "mine = lambda s, d, *_: d", "computed from sigma"),
        ("loss.sigma", "mine = lambda s, d, *_: d.sqrt() - s", "not finite"),
        (
            "explore.bonus",
            SOUND.replace("def load_", "def read_"),
            "no attribute 'load_state_dict'",
        ),
        ("loss.sigma", "mine = lambda *_: None", "a tensor"),
        ("loss.sigma", "mine = lambda s, d, *_: (d - s, {'name': 'text'})", "TypeError"),
        ("loss.target", "mine = lambda batch: 0", "takes 1 positional argument"),
        ("loss.target", "mine = lambda batch, *_: batch.reward", r"\[batch, heads\]"),
        ("loss.target", "mine = lambda batch, *_: (batch.reward, {})", r"\[batch, heads\]"),
        ("loss.target", "mine = lambda batch, online, _: online(batch.reward)", "IndexError"),
        ("loss.target", "mine = lambda batch, *_: batch.mask / 0", "NaN or infinite"),
        ("explore.bonus", SOUND.replace("dict()", "dict(a=print)"), "cannot be saved"),
        ("explore.bonus", BONUS.format("", "0"), "takes 1 positional argument"),
        ("explore.bonus", BONUS.format("*_", "np.ones(len(x))"), r"\[1, 2\], not \[1\]"),
        ("explore.bonus", BONUS.format("*_", "-np.ones((len(x), 2))"), "negative"),
        ("explore.bonus", BONUS.format("*_", "np.full((len(x), 2), np.nan)"), "not finite"),
    ],
)
def test_a_faulty_plugin_is_refused_before_anything_is_written(
    key, code, cause, tmp_path, monkeypatch
):
    (tmp_path / "faulty.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    sys.modules.pop("faulty", None)
    config = tiny_config({key: "faulty:mine", "explore.count_bonus": 1}, tmp_path / "runs" / "a")
    with pytest.raises(InputError, match=f"{key} faulty:mine .*{cause}"):
        fit(config)
    assert not (tmp_path / "runs").exists()


WITH_METRICS = """
def residual(sigma, td_error, *_): return td_error.abs() - sigma, {"loss/two": 2}
def target(batch, *_): return batch.reward[:, None], {"value/reward": batch.reward}
"""


def test_parts_of_the_loss_may_return_metrics(tmp_path, monkeypatch):
    (tmp_path / "telling.py").write_text(WITH_METRICS)
    monkeypatch.syspath_prepend(tmp_path)
    parts = {"loss.sigma": "telling:residual", "loss.target": "telling:target"}
    fit(tiny_config(parts | {"train.total_steps": 48, "eval.every_steps": 0}, tmp_path / "run"))
    last = read_lines(tmp_path / "run/metrics.jsonl")[-1]
    assert (last["loss/two"], last["value/reward"]) == (2, 1)


def test_a_bonus_that_goes_wrong_later_is_named(tmp_path, monkeypatch):
    (tmp_path / "late.py").write_text(BONUS.format("*_", "np.full((len(x), 2), 5 - len(x))"))
    monkeypatch.syspath_prepend(tmp_path)
    config = tiny_config({"explore.bonus": "late:mine", "explore.count_bonus": 1}, tmp_path / "a")
    with pytest.raises(RunError, match="late:mine returned a value that is negative"):
        fit(config)


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("EarlyStopping", {"monitor": "eval/return_men"}, "only eval/return_mean"),
        ("ModelCheckpoint", {"monitor": "train/episode_return"}, "cannot monitor train/"),
        ("LearningRateMonitor", {}, "a Trainer of your own"),
        ("TQDMProgressBar", {}, "a Trainer of your own"),
    ],
)
def test_a_callback_that_cannot_work_is_refused(name, arguments, cause, tmp_path):
    entry = {"class_path": f"lightning.pytorch.callbacks:{name}", "init_args": arguments}
    with pytest.raises(InputError, match=cause):
        fit(tiny_config({"trainer.callbacks": [entry]}, tmp_path / "run"))
    assert not list(tmp_path.iterdir())
