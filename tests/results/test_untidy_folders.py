import json
import os
import shutil
from pathlib import Path

import pytest

from vdqn_lightning.config import load_config
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.results import build_report
from vdqn_lightning.results.read import folders, logs

RETURNS = [1, 5, 3]


def left_out(report, records):
    return {Path(row["folder"]).name: row["why"] for row in records(report, "left_out")}


def test_each_unusable_folder_is_listed_with_its_reason(root, make_run, records):
    make_run("V-DQN", "Pong", RETURNS)
    (root / "notes.txt").write_text("to do")
    (root / "config.yaml").write_text("games: [Pong]")
    damage = {
        "unevaluated": ("evaluations.jsonl", ""),
        "tabular": ("run.json", '{"format_version": 1, "kind": "tabular"}'),
        "newer": ("run.json", '{"format_version": 99}'),
        "bad_record": ("run.json", "{"),
        "bad_config": ("config.yaml", "a: [1"),
        "empty_config": ("config.yaml", ""),
        "foreign_config": ("config.yaml", "epochs: 3"),
        "binary": ("evaluations.jsonl", "\x01\x02\x03"),
    }
    for name, (file, text) in damage.items():
        (make_run("V-DQN", "Pong", [], name=name) / file).write_text(text)
    (make_run("V-DQN", "Pong", RETURNS, name="no_config") / "config.yaml").unlink()

    report = build_report(root)
    assert len(records(report, "scores")) == 1
    reasons = left_out(report, records)
    expected = {
        "unevaluated": "no evaluation (finished)",
        "tabular": "vdqn tabular",
        "newer": "format version 99",
        "bad_record": "Cannot read run.json",
        "bad_config": "not valid YAML",
        "empty_config": "no env.id",
        "foreign_config": "config.yaml: epochs is not a key",
        "binary": "line 1",
        "no_config": "no config.yaml",
        "runs": "config.yaml, notes.txt",
    }
    assert reasons.keys() == expected.keys()
    for name, words in expected.items():
        assert words in reasons[name]
        assert reasons[name] in str(report)


@pytest.mark.parametrize(("status", "state"), [("stopped", "stopped"), ("finished", "ended early")])
def test_a_stopped_run_and_one_that_a_callback_ended_are_used_and_marked(
    root, make_run, records, status, state
):
    make_run("V-DQN", "Pong", RETURNS, 0)
    make_run("V-DQN", "Pong", [-1], 1, status=status, name="short", record={"agent_steps": 1000})
    report = build_report(root)
    assert [row["raw"] for row in records(report, "scores")] == [4, -1]
    assert f"short ({state}, at 1,000 steps)" in report.warnings[0]
    assert report.warnings[0].startswith("Unfinished runs")
    assert "1.50†" in str(report.tables["table4_raw"])


def test_a_run_that_was_never_meant_to_reach_a_length_is_left_out(root, make_run, records):
    make_run("V-DQN", "Pong", RETURNS, 0)
    make_run("V-DQN", "Pong", [-1], 1, name="brief", train__total_steps=1000)
    cut = build_report(root, at_steps=2000)
    assert [row["raw"] for row in records(cut, "scores")] == [5]
    assert "set to 1,000 of the 2,000" in left_out(cut, records)["brief"]


def test_the_trials_of_a_tuned_comparison_count_in_no_verdict(root, make_run, records):
    make_run("V-DQN", "Pong", RETURNS, 0)
    make_run("V-DQN", "Pong", RETURNS, 100, name=".tuning/trial")
    assert [row["seed"] for row in records(build_report(root), "scores")] == [0]


def test_an_evaluation_that_fell_just_past_its_step_counts(root, make_run, records):
    make_run("V-DQN", "Pong", RETURNS, env__count=8)
    assert records(build_report(root, at_steps=1995), "scores")[0]["raw"] == 5


@pytest.mark.parametrize(
    "line",
    [
        '{"agent_steps": 4000, "frames": 16000, "return_mean": 99',
        '{"agent_steps": 4000, "return_mean": "99"}',
        '{"agent_steps": 1' + "0" * 400 + ', "return_mean": 99}',
        "[" * 100_000,
        "99",
    ],
    ids=["cut", "text", "huge", "nested", "bare"],
)
def test_a_damaged_line_is_skipped_and_named(root, make_run, records, line):
    with (make_run("V-DQN", "Pong", RETURNS, name="run") / "evaluations.jsonl").open("a") as file:
        file.write(line)
    report = build_report(root, score_by="last")
    assert records(report, "scores")[0]["raw"] == 3
    assert "evaluations.jsonl, line 4" in left_out(report, records)["run"]


def test_files_saved_on_windows_give_the_same_scores(root, make_run):
    folder = make_run("V-DQN", "Pong", RETURNS)
    clean = build_report(root).tables["scores"].rows
    for file in folder.iterdir():
        file.write_text(file.read_text() + "\n", encoding="utf-8-sig", newline="\r\n")
    report = build_report(root)
    assert report.tables["scores"].rows == clean
    assert "left_out" not in report.tables


def test_a_log_that_is_not_utf_8_is_named(root, make_run):
    log = make_run("V-DQN", "Pong", RETURNS) / "evaluations.jsonl"
    log.write_text(log.read_text(), encoding="utf-16")
    with pytest.raises(InputError, match=r"evaluations\.jsonl, line 1 .* not UTF-8"):
        build_report(root)


def test_a_step_logged_again_after_a_resume_counts_by_its_later_line(root, make_run, records):
    with (make_run("V-DQN", "Pong", RETURNS) / "evaluations.jsonl").open("a") as file:
        file.write('{"agent_steps": 2000, "frames": 8000, "return_mean": 2}\n')
    assert records(build_report(root), "scores")[0]["raw"] == 2.5


def test_a_run_needs_neither_its_record_nor_its_metrics(root, make_run, records):
    folder = make_run("V-DQN", "Pong", RETURNS)
    (folder / "run.json").unlink()
    (folder / "metrics.jsonl").unlink()
    os.mkfifo(folder / "metrics.jsonl")  # opening it would wait for ever
    assert records(build_report(root), "runs")[0]["status"] == "status unknown"


def test_a_run_counts_once_however_many_paths_lead_to_it(root, make_run, records):
    folder = make_run("V-DQN", "Pong", RETURNS, name="a/b/c/d/seed0")
    (root / "latest").symlink_to(folder)
    (root / "a" / "loop").symlink_to(root)
    report = build_report([root, folder, root / "a"])
    assert len(records(report, "scores")) == 1
    assert "left_out" not in report.tables


def test_a_long_log_is_thinned_evenly_up_to_its_last_line(tmp_path):
    path = tmp_path / "metrics.jsonl"
    lines = [{"agent_steps": step, "x": -step} for step in range(1, 101)]
    del lines[49]["x"]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    frame, damaged = logs.read_log(path, {"x": "x"}, max_lines=4)
    assert (frame["x"].dropna().tolist(), damaged) == ([-25, -75, -100], [])


def test_an_oversized_log_costs_only_its_own_curves(root, make_run, records):
    os.truncate(make_run("V-DQN", "Pong", RETURNS, name="run") / "metrics.jsonl", 129 << 20)
    report = build_report(root)
    assert records(report, "scores")[0]["raw"] == 4
    assert "limit of 128 MiB" in left_out(report, records)["run"]


def test_a_search_through_too_many_folders_is_refused(root, make_run, monkeypatch):
    make_run("V-DQN", "Pong", RETURNS, name="a/b/c")
    monkeypatch.setattr(folders, "MAX_FOLDERS", 3)
    with pytest.raises(InputError, match="limit of 3 folders"):
        build_report(root)


@pytest.mark.parametrize("name", ["run_v1", "run_v2", "run_v2_sac"])
def test_the_config_and_record_of_an_older_release_are_read(root, make_run, records, name):
    folder = make_run("V-DQN", "Pong", RETURNS)
    for file in ("config.yaml", "run.json"):
        shutil.copy(Path(__file__).parents[1] / "data" / name / file, folder)
    report, config = build_report(root), load_config(folder / "config.yaml")
    assert report.tables["scores"].rows[0][:4] == [config.label, config.env.id, config.seed, 4]
    assert "left_out" not in report.tables
