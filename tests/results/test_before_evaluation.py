"""A report on runs that have no evaluation yet."""

import json

import pytest

from vdqn_lightning import InputError
from vdqn_lightning.results import build_report
from vdqn_lightning.results.draw import figures


@pytest.fixture
def make_training(make_run):
    def make(label, returns, seed=0, status="running"):
        folder = make_run(label, "Pong", [], seed, status=status)
        lines = [
            {"agent_steps": 100 * n, "frames": 400 * n, "train/episode_return": value}
            for n, value in enumerate(returns, start=1)
        ]
        (folder / "metrics.jsonl").write_text("\n".join(map(json.dumps, lines)))

    return make


@pytest.mark.parametrize("status", ["running", "finished"])
def test_it_draws_the_training_returns_and_says_so(status, make_training, root, records, keep):
    make_training("V-DQN", [-21, -20, -18, -16, -14, -12], status=status)
    report = build_report(root, smooth=1)
    for drawn in report, build_report(keep(report), score_by="best"):
        (score,) = records(drawn, "scores")
        assert (score["raw"], score["score_by"]) == (-16, "training")
        assert records(drawn, "runs")[0]["evaluations"] == 0
        assert "no run has an evaluation yet" in " ".join(str(drawn).split())
        (axes,) = next(figures.plots(drawn._study))[-1].axes
        assert list(axes.lines[0].get_ydata()) == [-21, -20, -18, -16, -14, -12]
        assert "training return" in (axes.get_ylabel(), axes.figure.get_supylabel())


def test_training_returns_give_no_verdict(make_training, root):
    for seed in range(8):
        make_training("V-DQN", [20 + seed], seed)
        make_training("DDQN", [-20 - seed], seed)
    report = build_report(root)
    assert not report.tables["verdicts"].rows
    assert report.conclusions[0].startswith("There is no verdict before the first evaluation.")


def test_they_never_stand_beside_evaluations(make_training, make_run, root, records):
    make_training("V-DQN", [21, 21])
    make_run("DDQN", "Pong", [1, 1, 1])
    assert {row["raw"] for row in records(build_report(root), "scores")} == {1}
    with pytest.raises(InputError, match="score_by must be"):
        build_report(root, score_by="training")


def test_a_run_without_a_finished_episode_is_refused(make_training, root):
    make_training("V-DQN", [])
    with pytest.raises(InputError, match="No run with an evaluation or a finished episode"):
        build_report(root)
