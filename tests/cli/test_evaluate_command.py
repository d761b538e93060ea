"""`vdqn evaluate`, and its twins in Python."""

import json
import os
import re
import shutil
import statistics
from pathlib import Path

import av
import numpy as np
import pygame
import pytest
from tiny import tiny_config

from vdqn_lightning import evaluate, fit, load_config, load_policy, make_env
from vdqn_lightning.cli import main

BRIEF = {"train.total_steps": 48, "eval.every_steps": 0}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return fit(tiny_config({"eval.env_count": 2}, tmp_path_factory.mktemp("evaluate") / "run"))


@pytest.fixture(scope="module")
def painter(tmp_path_factory):
    folder = tmp_path_factory.mktemp("painter") / "run"
    return fit(tiny_config(BRIEF | {"env.id": "odd_envs:Painter-v0"}, folder))


@pytest.fixture
def result(capsys):
    def evaluated(*arguments):
        capsys.readouterr()
        assert main(["evaluate", *map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return evaluated


def decoded(path):
    """The pictures [time, height, width, 3], and the seconds between the first two."""
    with av.open(str(path)) as container:
        frames = list(container.decode(video=0))
    pictures = np.stack([frame.to_ndarray(format="rgb24") for frame in frames])
    return pictures, frames[1].time - frames[0].time


def test_json_holds_the_episodes_and_equals_the_python_call(run, result):
    found = result(run.dir, "--episodes", "5", "--epsilon", "5e-1", "--seed", "3")
    scores = evaluate(run.dir, episodes=5, epsilon=0.5, seed=3)
    assert found["checkpoint"] == str(run.dir / "checkpoints/best.ckpt")
    assert found["episodes"] == 5
    assert found["returns"] == found["lengths"] == scores.returns  # CartPole pays 1 a step
    assert found["return_mean"] == scores.return_mean == statistics.fmean(scores.returns)
    assert found["return_std"] == pytest.approx(np.std(scores.returns))


def test_the_summary_gives_the_mean_of_ten_episodes(run, capsys):
    assert main(["evaluate", str(run.dir)]) == 0
    out = capsys.readouterr().out
    assert f"Return {evaluate(run.dir).return_mean:.2f} ±" in out
    assert "over 10 episodes of CartPole-v1" in out


def test_one_episode_is_singular(run, capsys):
    assert main(["evaluate", str(run.dir), "--episodes", "1"]) == 0
    assert "over 1 episode of CartPole-v1" in capsys.readouterr().out


def test_seed_and_epsilon_replace_the_runs_even_when_they_are_0(tmp_path, result):
    folder = fit(tiny_config(BRIEF | {"seed": 4, "eval.epsilon": 1}, tmp_path / "run")).dir
    own = result(folder)["returns"]
    assert result(folder, "--seed", 4, "--epsilon", 1)["returns"] == own
    assert result(folder, "--seed", 0)["returns"] == evaluate(folder, seed=0).returns != own
    assert result(folder, "--epsilon", 0)["returns"] == evaluate(folder, epsilon=0).returns != own
    assert result(folder, "--episodes", 3)["returns"] == own[:3]


def test_a_checkpoint_plays_alone_and_a_folder_without_a_best_gives_its_last(
    run, painter, result, tmp_path
):
    alone = shutil.copy(run.dir / "checkpoints/last.ckpt", tmp_path / "my agent.ckpt")
    found = result(alone, "--episodes", 2)
    assert (found["checkpoint"], found["agent_steps"]) == (str(alone), 200)
    assert result(painter.dir, "--trust")["checkpoint"].endswith("last.ckpt")


def test_evaluating_changes_nothing_in_the_run_folder(run, result):
    def files():
        return {path: path.stat().st_mtime_ns for path in run.dir.rglob("*")}

    before = files()
    result(run.dir)
    assert files() == before


def test_a_users_environment_needs_trust_and_its_prints_stay_out_of_the_json(
    painter, result, capsys
):
    assert main(["evaluate", str(painter.dir)]) == 2
    assert "--trust" in capsys.readouterr().err
    assert result(painter.dir, "--trust", "--episodes", 2)["returns"] == [4, 4]


@pytest.mark.parametrize(("name", "tolerance"), [("a.mp4", 4), ("a.webm", 4), ("a b.GIF", 25)])
def test_the_video_shows_each_step_of_the_first_episode(painter, result, tmp_path, name, tolerance):
    result(painter.dir, "--trust", "--episodes", 3, "--video", tmp_path / name)
    pictures, interval = decoded(tmp_path / name)
    assert pictures.shape == (4, 34, 48, 3)
    np.testing.assert_allclose(pictures.mean((1, 2, 3)), [50, 100, 150, 200], atol=tolerance)
    assert interval == pytest.approx(1 / 10)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_filming_cartpole_changes_no_score(run, result, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    filmed = result(run.dir, "--episodes", 3, "--video=~/cartpole.mp4")
    assert filmed == result(run.dir, "--episodes", 3)
    assert decoded(tmp_path / "cartpole.mp4")[0].shape == (filmed["lengths"][0], 400, 600, 3)


@pytest.mark.parametrize("own", [None, "dummy", "offscreen"])
def test_filming_draws_off_the_screen_and_gives_the_users_driver_back(
    run, tmp_path, monkeypatch, own
):
    monkeypatch.delenv("SDL_VIDEODRIVER", raising=False)
    if own:
        monkeypatch.setenv("SDL_VIDEODRIVER", own)
    drivers, close = [], pygame.display.quit
    monkeypatch.setattr(
        pygame.display, "quit", lambda: (drivers.append(pygame.display.get_driver()), close())
    )
    evaluate(run.dir, 1, video=tmp_path / "cartpole.mp4")
    assert drivers == ["offscreen"]
    assert os.environ.get("SDL_VIDEODRIVER") == own


@pytest.mark.slow
def test_an_atari_video_is_in_colour_and_in_real_time(tmp_path):
    pong = fit(
        tiny_config(BRIEF | {"env.id": "Pong", "eval.max_episode_steps": 20}, tmp_path / "r")
    )
    evaluate(pong.dir, 1, video=tmp_path / "pong.mp4")
    pictures, interval = decoded(tmp_path / "pong.mp4")
    assert pictures.shape == (20, 210, 160, 3)
    assert interval == pytest.approx(4 / 60)
    np.testing.assert_allclose(pictures[-1, 100, 60], [144, 72, 17], atol=8)  # the court's brown


def test_an_environment_that_draws_nothing_leaves_an_older_video_as_it_was(tmp_path, capsys):
    blind = {"env.id": "odd_envs:Painter-v0", "env.kwargs.draws": False}
    folder = fit(tiny_config(BRIEF | blind, tmp_path / "run")).dir
    video = tmp_path / "old.mp4"
    video.write_bytes(b"old")
    assert main(["evaluate", str(folder), "--trust", "--video", str(video)]) == 2
    assert "cannot draw itself" in capsys.readouterr().err
    assert video.read_bytes() == b"old"
    assert sorted(tmp_path.iterdir()) == [video, folder]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "required"),
        ("absent", "absent does not exist"),
        (".", "has no checkpoints/best.ckpt"),
        ("{run}/config.yaml", "config.yaml"),
        ("{run} --episodes 0", "episodes must be at least 1"),
        ("{run} --episodes 1.5", "episodes must be a whole number"),
        ("{run} --epsilon 2", "epsilon must be at most 1"),
        ("{run} --epsilon -0.1", "epsilon must be at least 0"),
        ("{run} --seed -1", "seed must be at least 0"),
        ("{run} --video a.avi", "must end in .mp4, .webm, .gif"),
        ("{run} --video=", "must end in"),
        ("{run} --video absent/a.mp4", "a folder that exists"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(run, line, cause, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["evaluate", *line.format(run=run.dir).split()]) == 2
    out, err = capsys.readouterr()
    assert cause in err
    assert (out, list(tmp_path.iterdir())) == ("", [])
    assert len(err.splitlines()) <= 3


def test_a_gif_keeps_flat_colours_flat(run, result, tmp_path):
    result(run.dir, "--episodes", 1, "--video", tmp_path / "film.gif")
    pictures, _ = decoded(tmp_path / "film.gif")
    assert pictures[:, 320:].min() >= 250  # CartPole's ground is white


def test_a_loaded_policy_acts_on_its_values(run):
    env, policy = make_env(run.config, seed=0), load_policy(str(run.dir))
    observation, _ = env.reset()
    for _ in range(8):
        q, sigma = policy.values(observation)
        assert q.shape == sigma.shape == (2,)
        assert (sigma >= 0).all()
        assert policy.act(observation, c=1e4) == (q + 1e4 * sigma).argmax()
        action = policy.act(observation)
        assert action == q.argmax()
        observation, *_ = env.step(action)
    with pytest.raises(ValueError, match=r"shape \(4,\)"):
        policy.act(np.zeros((1, 5)))


def test_a_policy_without_a_sigma_stream_has_no_sigma(tmp_path):
    ddqn = fit(tiny_config(BRIEF | {"loss.sigma": "none"}, tmp_path / "run"))
    policy = load_policy(ddqn.dir)
    q, sigma = policy.values([0, 0, 0, 0])
    assert sigma is None
    assert policy.act([0, 0, 0, 0], c=1.0) == q.argmax()


def test_the_documented_example_plays_an_episode(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/how-to/evaluate.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "vdqn_lightning.load_config",
        lambda name, overrides: load_config(name, overrides=overrides | {"train.total_steps": 208}),
    )
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], names)
    assert len(names["scores"].returns) == 10
    assert names["terminated"]
    assert names["q"].shape == names["sigma"].shape == (3,)
