import json
import re
import signal
import threading
from pathlib import Path

import pytest

from vdqn_lightning.cli import main
from vdqn_lightning.config.section import keys
from vdqn_lightning.tabular import experiment, load_tabular_config
from vdqn_lightning.tabular.config import TabularConfig


@pytest.fixture
def command(tmp_path):
    def run(flags):
        where = ["--run.root", str(tmp_path), "--run.name", "a"]
        return main(["tabular", "--config", "cartpole_tabular", *where, *flags.split()])

    return run


def status(folder):
    return json.loads((folder / "run.json").read_text())["status"]


@pytest.mark.slow
def test_the_least_experiment_writes_a_whole_folder_that_is_never_overwritten(
    command, tmp_path, capsys
):
    flags = "--train.episodes 1 --runs_per_arm 1 --env.max_episode_steps 1"
    assert command(flags) == 0

    folder, printed = tmp_path / "a", capsys.readouterr()
    assert "large_sigma" in printed.out
    assert "4/4" in printed.err
    assert status(folder) == "finished"
    assert load_tabular_config(folder / "config.yaml").train.episodes == 1
    for name in ("fig1_returns", "fig5_raw", "fig6_smoothed", "fig7_residual"):
        assert (folder / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (folder / f"{name}.pdf").read_bytes().startswith(b"%PDF")

    before = {file: file.read_bytes() for file in folder.iterdir()}
    assert command(flags + " --seed 1") == 2
    assert "already holds a run" in capsys.readouterr().err
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_an_endless_experiment(command, tmp_path, monkeypatch, number):
    measure = experiment.measure_curve

    def signal_then_measure(*arguments):
        if once.acquire(blocking=False):
            signal.pthread_kill(threading.main_thread().ident, number)
        return measure(*arguments)

    once = threading.Lock()
    monkeypatch.setattr(experiment, "measure_curve", signal_then_measure)
    # A shell starts background jobs with SIGINT ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        code = command("--train.episodes 1B --eval.every_episodes 1B --threads 2")
    finally:
        signal.signal(signal.SIGINT, previous)
    assert code == 128 + number
    assert status(tmp_path / "a") == "stopped"
    assert not (tmp_path / "a/curves.csv").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--arms greedy", "arms must be one of epsilon_greedy"),
        ("--arms warmup,warmup", "arms holds a value twice"),
        ("--arms []", "at least 1 item"),
        ("--env.bins 12,8,16", "at least 4 items"),
        ("--env.bins 100,100,100,100", "the limit is 1,000,000"),
        ("--env.bounds 1,1,0,1", "env.bounds must be at least"),
        ("--env.time_limit maybe", "terminal, bootstrap"),
        ("--eval.epsilons 0,5", "eval.epsilons must be at most 1"),
        ("--train.episodes 1B", "the limit is 2,000,000"),
        ("--train.alpha 0", "train.alpha must be above 0"),
        ("--train.episode 5", "Did you mean train.episodes"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(command, tmp_path, capsys, flags, message):
    assert command(flags) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_preset_is_the_defaults():
    assert load_tabular_config("cartpole_tabular") == TabularConfig()


def test_the_manual_lists_every_key():
    manual = (Path(__file__).parents[2] / "docs/reference/keys.md").read_text("utf-8")
    manual = manual.partition("## vdqn tabular")[2]
    assert set(keys(TabularConfig)) <= set(re.findall(r"`([\w.]+)`", manual))
