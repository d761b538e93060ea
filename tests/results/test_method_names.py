"""A run's method comes from what the run stored, and `--methods` takes `compare`'s names."""

import json

import pytest
import yaml

from vdqn_lightning.config import load_config
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.results import build_report


def pairs(report):
    return [tuple(row[1:3]) for row in report.tables["verdicts"].rows]


def ranked(report):
    return [row[2] for row in report.tables["ranking"].rows] if "ranking" in report.tables else []


def test_the_stored_method_and_not_the_label_says_which_runs_are_its_settings(
    root, make_seeds, keep
):
    make_seeds("slow", [1], run__method="Mine", optim__lr=0.001)
    make_seeds("fast", [2], run__method="Mine", optim__lr=0.1)
    make_seeds("Mine (lr=0.5)", [3])
    report = build_report(root)
    assert ranked(report) == ranked(build_report(keep(report))) == ["fast", "slow"]


def test_older_runs_and_tables_get_their_method_from_their_label(root, make_run, keep):
    labels = ["Mine (optim.lr=0.1)", "Mine (optim.lr=0.001)"]
    for label, score in zip(labels, (2, 1), strict=True):
        file = make_run(label, "Task-v0", [score]) / "config.yaml"
        tree = load_config(file).to_dict()
        del tree["run"]["method"], tree["run"]["point"]
        file.write_text(yaml.safe_dump(tree))
    report = build_report(root)
    curves = keep(report) / "curves.csv"
    family = '""family"":""Mine"",'
    assert family in curves.read_text()
    curves.write_text(curves.read_text().replace(family, ""))
    assert ranked(report) == ranked(build_report(curves.parent)) == labels


def test_methods_may_be_presets_files_labels_and_all(root, make_seeds, tmp_path, keep):
    for label in ("DDQN", "V-DQN", "SE-DQN", "Mine", "other"):
        make_seeds(label, [1])
    (tmp_path / "a.yaml").write_text(json.dumps({"run.label": "Mine", "loss.n_step": 3}))
    (tmp_path / "other.yaml").write_text(json.dumps({"loss.n_step": 3}))
    names = f"{tmp_path}/a.yaml,standard_error,{tmp_path}/other.yaml,DDQN"
    report = build_report(root, methods=names)
    assert pairs(report) == [("Mine", "SE-DQN"), ("Mine", "other"), ("Mine", "DDQN")]
    (tmp_path / "a.yaml").unlink()
    assert pairs(build_report(keep(report))) == pairs(report)
    against_all = pairs(build_report(root, methods=["vdqn", "all", "ddqn"]))
    assert against_all == [("V-DQN", other) for other in ("Mine", "SE-DQN", "other", "DDQN")]
    assert {other for _, other in pairs(build_report(root, baseline="vdqn"))} == {"V-DQN"}
    with pytest.raises(InputError, match="tddqn is not a method of this report"):
        build_report(root, methods="vdqn,tddqn")
