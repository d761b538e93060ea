"""The studies' suite files and tables, and the script that fills those."""

import csv
import json
import re
import runpy
from pathlib import Path

import pandas as pd
import pytest
from tiny import TINY

from vdqn_lightning import fit
from vdqn_lightning.config import with_overrides
from vdqn_lightning.config.scalars import Plain
from vdqn_lightning.results import build_report
from vdqn_lightning.suite.compare import load_comparison
from vdqn_lightning.suite.plan import load_suite

STUDIES = Path(__file__).parents[1] / "studies"
SCRIPT = runpy.run_path(STUDIES / "run.py")


def test_a_study_has_the_runs_of_vdqn_compare():
    flags = {"seeds": [0], "wandb.mode": "disabled", "env.normalize_rewards": False}
    compared = load_comparison(["pendulum"], flags).suite(Path("out")).runs
    planned = load_suite([STUDIES / "continuous/suite.yaml"], flags).runs[:4]
    assert [{**run.config.to_dict(), "run": run.name} for run in planned] == [
        {**run.config.to_dict(), "run": run.name} for run in compared
    ]


@pytest.mark.parametrize(("method", "is_ddqn"), [("V-DQN+", False), ("Tuned DDQN", True)])
def test_minatar_runs_the_best_trial_of_each_side(method, is_ddqn):
    def settings(study, label):
        runs = load_suite([STUDIES / study / "suite.yaml"], {"methods": label, "seeds": [0]}).runs
        return [{**run.config.to_dict(), "run": None} for run in runs]

    scores = pd.read_csv(STUDIES / "minatar_tuning/scores.csv")
    scale = pd.read_csv(STUDIES / "minatar_tuning/reference.csv", index_col="game").high
    trials = (scores.raw / scores.game.map(scale)).groupby(scores.label).mean()
    best = trials[trials.index.str.startswith("DDQN") == is_ddqn].idxmax()
    assert settings("minatar", method) == settings("minatar_tuning", best)


def test_exploration_runs_the_winners_of_vdqn_compare():
    study, flags = STUDIES / "exploration", {"seeds": [200], "games": ["DoorKey"]}
    methods = re.search(r"--methods (\S+)", (study / "tune.sh").read_text())[1]
    compared = load_comparison(["sparse", study / "tasks.yaml"], flags, methods).suite(Path("out"))
    planned = load_suite([study / "suite.yaml", study / "tasks.yaml"], flags)
    chosen = pd.read_csv(study / "tuning.csv").query("chosen").set_index("label").settings
    for ours, untuned in zip(planned.runs[:-1], compared.runs, strict=True):
        pairs = (pair.split("=") for pair in chosen[ours.config.label].split(", "))
        winner = with_overrides(untuned.config, {key: Plain(value) for key, value in pairs})
        assert ours.config.label == winner.label
        assert {**ours.config.to_dict(), "run": None} == {**winner.to_dict(), "run": None}


def test_exploration_has_sparse_untuned_and_the_same_without_the_variance():
    files = [STUDIES / "exploration" / name for name in ("suite.yaml", "tasks.yaml")]
    flags = {"seeds": [600], "games": ["Acrobot"]}
    planned = {run.config.label: run.config for run in load_suite(files, flags).runs}
    untuned = load_comparison(["sparse", files[1]], flags, "standard_error,novelty")
    for label, run in zip(
        ("SE-DQN", "Matched Novelty"), untuned.suite(Path("out")).runs, strict=True
    ):
        assert {**planned[label].to_dict(), "run": None} == {**run.config.to_dict(), "run": None}


def test_a_study_goes_on_from_its_tables_without_the_run_folders(tmp_path):
    settings = {key: value for key, value in TINY.items() if key != "env.id"}
    tree = settings | {"games": ["CartPole-v1"], "methods": {"A": []}, "seeds": [0, 1]}
    (tmp_path / "suite.yaml").write_text(json.dumps(tree))
    for seed in (0, 1):
        runs = load_suite([tmp_path / "suite.yaml"], {"run.root": tmp_path / f"runs{seed}"}).runs
        left = SCRIPT["missing"](tmp_path, runs)
        assert [run.config.seed for run in left] == [0, 1][seed:]
        fit(left[0].config)
        SCRIPT["record"](tmp_path, runs)
        SCRIPT["record"](tmp_path, runs)
    whole = build_report(tmp_path, score_by="final")
    for name in ("scores", "curves"):
        with (tmp_path / f"{name}.csv").open(encoding="utf-8") as file:
            assert list(csv.reader(file)) == list(csv.reader(whole.tables[name].csv().splitlines()))
