import csv
import json

import numpy as np
import pytest

from vdqn_lightning.tabular import experiment, load_tabular_config, run_tabular

pytestmark = pytest.mark.slow  # Numba takes seconds to compile the loops.

SMALL = {"runs_per_arm": 2, "train.episodes": 450, "explore.epsilon_decay_episodes": 300}


@pytest.fixture
def run_small(tmp_path, monkeypatch):
    monkeypatch.setattr(experiment, "save_figures", lambda *_: None)  # slow, and tested elsewhere

    def run(changes):
        return run_tabular(load_tabular_config(overrides=SMALL | {"run.root": tmp_path} | changes))

    return run


def test_results_do_not_depend_on_the_number_of_threads(run_small):
    one, five = run_small({"threads": 1}), run_small({"threads": 5})
    assert (one.dir / "curves.csv").read_bytes() == (five.dir / "curves.csv").read_bytes()
    np.testing.assert_array_equal(one.sequences.raw, five.sequences.raw)


def test_a_run_depends_neither_on_the_other_runs_nor_on_the_evaluations(run_small):
    whole = run_small({}).curves
    changes = {"arms": "large_sigma", "runs_per_arm": 1, "train.episodes": 400}
    part = run_small(changes | {"eval.every_episodes": 100, "eval.epsilons": 0.05}).curves
    np.testing.assert_array_equal(
        part.returns["large_sigma"][0, [1, 3], 0], whole.returns["large_sigma"][0, :2, 1]
    )


def test_every_seed_arm_and_run_has_a_stream_of_its_own(run_small):
    # With these settings the arms differ in nothing else.
    same = {"arms": ["warmup", "combined"], "explore.sigma_start": 0}
    results = [run_small(same | {"seed": seed}).curves.returns for seed in (0, 1)]
    assert len({run.tobytes() for arms in results for runs in arms.values() for run in runs}) == 8


def test_csv_holds_every_evaluation_and_one_after_the_last_episode(run_small):
    run = run_small({})
    header, *rows = csv.reader((run.dir / "curves.csv").read_text().splitlines())
    assert header == ["arm", "run", "episode", "eval_epsilon", "return_mean"]
    assert len({tuple(row[:4]) for row in rows}) == len(rows) == 4 * 2 * 3 * 2
    for arm, number, episode, epsilon, value in rows:
        place = int(number), ["200", "400", "450"].index(episode), ["0.0", "0.05"].index(epsilon)
        assert float(value) == run.curves.returns[arm][place]


def test_record_counts_the_training_steps_of_all_runs(run_small):
    run = run_small({"env.max_episode_steps": 3})  # too short for the pole to fall
    assert json.loads((run.dir / "run.json").read_text())["agent_steps"] == 4 * 2 * 450 * 3


def test_every_arm_learns_to_balance_far_longer_than_chance(run_small):
    run = run_small({"train.episodes": 8000, "explore.epsilon_decay_episodes": 5000})
    for returns in run.curves.returns.values():
        assert returns[:, -5:, 0].mean() > 150  # random actions last about 25 steps


def test_an_error_in_one_job_ends_the_others_and_marks_the_run_failed(
    run_small, tmp_path, monkeypatch
):
    monkeypatch.setattr(experiment, "record_sequences", lambda *_: 1 / 0)
    endless = {"train.episodes": "1B", "eval.every_episodes": "1B"}
    with pytest.raises(ZeroDivisionError):
        run_small(endless | {"run.name": "broken", "threads": 2})
    assert json.loads((tmp_path / "broken/run.json").read_text())["status"] == "failed"
