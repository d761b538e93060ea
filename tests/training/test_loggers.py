"""`trainer.loggers`, read back by TensorBoard's own reader and from CSV files."""

import csv
import json
import time
from collections import defaultdict

import numpy as np
import pytest
from lightning.pytorch.loggers import CSVLogger
from processes import finish, start_ranks, wait_until
from runs import command, record
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tiny import assert_same_weights, read_lines, tiny_config, weights
from trackers import Tracker
from training import train
from wandb_runs import at_step, quick_config

from vdqn_lightning import InputError, fit, load_policy, resume
from vdqn_lightning.results.read.settings import learning_settings

BOARD, CSV = (f"lightning.pytorch.loggers:{name}Logger" for name in ("TensorBoard", "CSV"))
BOTH = {"trainer.loggers": [BOARD, CSV]}
INSIDE = "logs/lightning_logs/version_0"
EVERY_LINE = list(range(20, 201, 20))


def entry(path, **arguments):
    return {"trainer.loggers": [{"class_path": path, "init_args": arguments}]}


def board(directory):
    events = EventAccumulator(str(directory)).Reload()
    return {
        tag: [(e.step, e.value) for e in events.Scalars(tag)] for tag in events.Tags()["scalars"]
    }


def rows(directory):
    with (directory / "metrics.csv").open() as file:
        return [{k: float(v) for k, v in row.items() if v} for row in csv.DictReader(file)]


def assert_both_hold_the_metrics(folder):
    lines, series = read_lines(folder / "metrics.jsonl"), defaultdict(list)
    for line in lines:
        for name, value in line.items():
            series[name].append((line["agent_steps"], float(np.float32(value))))
    assert [step for step, _ in series["agent_steps"]] == EVERY_LINE
    assert board(folder / INSIDE) == series
    assert rows(folder / INSIDE) == [line | {"step": line["agent_steps"]} for line in lines]


def crash(folder, overrides):
    """At step 160, three lines after the checkpoint."""
    with at_step(160, lambda: 1 / 0), pytest.raises(ZeroDivisionError):
        fit(quick_config(overrides, folder))
    second = int(time.time())  # TensorBoard orders its files by the second in their names
    wait_until(lambda: int(time.time()) > second)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "run"


@pytest.mark.slow
def test_every_metric_arrives_during_the_run_and_nothing_else_changes(folder, tmp_path):
    seen = []

    def look():
        seen.extend([len(rows(folder / INSIDE)), len(board(folder / INSIDE)["frames"])])

    with at_step(60, look):
        logged = fit(quick_config(BOTH, folder))
    assert seen == [3, 3]
    assert_both_hold_the_metrics(folder)
    assert list(tmp_path.iterdir()) == [folder]

    plain = fit(quick_config({}, tmp_path / "plain"))
    assert_same_weights(weights(folder), weights(plain.dir))
    assert learning_settings(logged.config) == learning_settings(plain.config)
    load_policy(folder)  # which imports no logger, and so needs no trust


@pytest.mark.slow
def test_a_resume_needs_trust_and_leaves_each_step_once(folder):
    crash(folder, BOTH)
    with pytest.raises(InputError, match=r"trainer\.loggers(.|\n)*--trust"):
        resume(folder)
    resume(folder, trust=True)
    assert_both_hold_the_metrics(folder)


@pytest.mark.slow
def test_loggers_that_a_resume_adds_get_the_earlier_lines(folder):
    crash(folder, {})
    resume(folder, BOTH)
    assert_both_hold_the_metrics(folder)
    resume(folder, {"trainer.loggers": [], "train.total_steps": 220})
    assert len(rows(folder / INSIDE)) == 10


def test_a_tracker_goes_on_in_its_run(folder, monkeypatch):
    monkeypatch.setattr(Tracker, "runs", {})
    fit(quick_config({"trainer.loggers": ["trackers:Tracker"], "train.total_steps": 100}, folder))
    resume(folder, {"train.total_steps": 160}, trust=True)
    resume(folder, entry("trackers:Tracker", server="other") | {"train.total_steps": 200})
    assert Tracker.runs == {"0": EVERY_LINE[:8], "1": EVERY_LINE}


def test_a_trackers_password_stays_out_of_the_record_and_leaves_an_older_one(folder, monkeypatch):
    monkeypatch.setattr(Tracker, "runs", {})
    tracker = entry("trackers:Tracker", server="https://ada:hunter2@localhost")
    fit(quick_config(tracker | {"train.total_steps": 60}, folder))
    assert "hunter2" not in (folder / "run.json").read_text()
    in_clear = json.dumps(tracker["trainer.loggers"][0], sort_keys=True)
    older = record(folder) | {"format_version": 2, "logger_ids": {in_clear: "0"}}
    (folder / "run.json").write_text(json.dumps(older))
    resume(folder, {"train.total_steps": 80}, trust=True)
    assert Tracker.runs == {"0": EVERY_LINE[:4]}
    assert "hunter2" not in (folder / "run.json").read_text()


@pytest.mark.slow
def test_a_relative_directory_is_in_the_run_folder_and_an_absolute_one_is_shared(folder, tmp_path):
    short = {"train.total_steps": 60}
    fit(quick_config(short | entry(CSV, save_dir="mine", name="a", version="b"), folder))
    assert len(rows(folder / "mine/a/b")) == 3
    for name in ("first", "second"):
        fit(quick_config(short | entry(CSV, save_dir=str(tmp_path / "all")), tmp_path / name))
        assert len(rows(tmp_path / "all/lightning_logs" / name)) == 3


@pytest.mark.slow
def test_two_ranks_write_each_line_once(folder):
    finish(start_ranks(2, *command(folder, {"trainer.devices": 2, "trainer.loggers": [CSV]})))
    assert [row["step"] for row in rows(folder / INSIDE)] == EVERY_LINE


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (entry("lightning.pytorch.loggers:TensorboardLogger"), "Did you mean TensorBoardLogger"),
        (entry("lightning.pytorch.callbacks:Timer"), "not a Lightning Logger"),
        (entry("lightning.pytorch.loggers:WandbLogger"), "wandb section"),
        (entry(BOARD, sav_dir="logs"), "sav_dir"),
        (entry(CSV, sav_dir="logs"), "sav_dir"),
    ],
)
def test_a_bad_entry_is_refused_before_anything_is_written(folder, tmp_path, bad, message):
    with pytest.raises(InputError, match=rf"trainer\.loggers.*{message}"):
        fit(tiny_config(bad, folder))
    assert list(tmp_path.iterdir()) == []


def test_a_csv_logger_under_a_users_trainer_is_flushed_during_the_run(tmp_path):
    seen = []
    with at_step(60, lambda: seen.extend(rows(tmp_path / "a/b"))):
        train(quick_config({"train.total_steps": 80}), logger=CSVLogger(tmp_path, "a", "b"))
    assert [row["step"] for row in seen] == [20, 40, 60]
