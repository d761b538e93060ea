from contextlib import closing

import numpy as np
import pytest
from playing import random_play
from runs import untimed_metrics
from tiny import assert_same_weights, tiny_config, weights

from vdqn_lightning import fit, resume
from vdqn_lightning.envs.factory import training_env
from vdqn_lightning.exploration import coverage
from vdqn_lightning.exploration.coverage import Coverage

STATES = "explore/distinct_states"
SCRIPTED = {"env.id": "scripted:Scripted", "train.total_steps": 40, "log.coverage": True}


def count(values, bounds=(0, 1), cells=100):
    counter = Coverage(bounds, cells)
    counter.observe(np.float32(values).reshape(len(values), -1))
    return counter.count()


def test_whole_numbers_and_the_points_of_a_scaled_grid_are_counted_exactly():
    assert count([*range(5000), -0.0, 7], (0, 5000)) == 5000
    for side in (3, 7, 100, 101):
        assert count([*np.linspace(0, 1, side)] * 2) == side


def test_other_values_fall_in_cells_whatever_came_first():
    values = np.random.default_rng(0).uniform(0.01, 0.99, (5000, 2)) * [1, 0.01]
    bounds = [0, 0], [1, 0.01]
    assert count(values, bounds, 10) == count(values[::-1], bounds, 10) == 11**2


@pytest.mark.parametrize("bound", [np.inf, np.finfo(np.float32).max])
def test_cells_without_bounds_widen_with_the_value(bound):
    assert count([0.1, 0.3, 100.1, 100.3], (-bound, bound)) == 3


def test_past_its_limit_it_estimates_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(coverage, "EXACT_STATES", 1000)
    counter = Coverage((0, 0), 100)
    counter.observe(np.arange(20_000, dtype=np.float32)[:, None])
    assert len(counter.hashes()) == 1001
    assert counter.count() == pytest.approx(20_000, rel=0.1)  # three standard errors


@pytest.mark.slow
def test_a_run_counts_every_state_across_a_resume_without_its_replay(tmp_path):
    run = fit(tiny_config(SCRIPTED | {"checkpoint.save_replay": False}, tmp_path / "run"))
    resume(run.dir, {"train.total_steps": 60}, trust=True)
    # An episode shows six states, and the next has begun. The resumed script starts over.
    assert [line[STATES] for line in untimed_metrics(run.dir)] == [25, 49, 49]


@pytest.mark.slow
def test_cells_follow_the_spaces_bounds_and_counting_changes_nothing_that_is_learned(tmp_path):
    settings = {"env.id": "MountainCar-v0", "train.total_steps": 60, "log.coverage_cells": 1000}
    runs = [
        fit(tiny_config(settings | {"log.coverage": on}, tmp_path / str(on))).dir
        for on in (True, False)
    ]
    assert_same_weights(*map(weights, runs))
    low, high = training_env(tiny_config(settings | {"log.coverage": True})).simulator.traits.bounds
    assert [*low, *high] == pytest.approx([-1.2, -0.07, 0.6, 0.07])


@pytest.mark.parametrize("env", ["FrozenLake-v1", "cue_envs:Cockpit-v0", "vdqn/Catch-v0"])
def test_any_kind_of_observation_is_counted(env):
    with closing(training_env(tiny_config({"env.id": env, "log.coverage": True}))) as opened:
        counter = Coverage(opened.simulator.traits.bounds, 100)
        frame = opened.reset(0)
    counter.observe(np.array([frame, frame, 1 - frame]))
    assert counter.count() == 2


@pytest.mark.parametrize("above", [[], ["gymnasium.wrappers:FlattenObservation"]])
def test_of_stacked_observations_only_the_newest_is_a_state(above):
    stack = {"class_path": "gymnasium.wrappers:FrameStackObservation"}
    wrappers = [stack | {"init_args": {"stack_size": 3}}, *above]
    settings = {"env.id": "plain_envs:Ring-v0", "env.wrappers": wrappers, "log.coverage": True}
    actor, _ = random_play(tiny_config(settings), 100)
    assert actor.coverage.count() == 5


@pytest.mark.slow
def test_a_count_that_would_miss_the_earlier_steps_is_left_out(tmp_path, capsys):
    run = fit(tiny_config(SCRIPTED | {"log.coverage": False}, tmp_path / "run"))
    resume(run.dir, {"train.total_steps": 60, "log.coverage": True}, trust=True)
    assert STATES not in untimed_metrics(run.dir)[-1]
    assert f"{STATES} is left out" in capsys.readouterr().err
