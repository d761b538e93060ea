"""What a suite starts and says. The runs are real, but train in this process."""

import json
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import tiny

from vdqn_lightning import load_config
from vdqn_lightning.results import build_report
from vdqn_lightning.runs.folder import RunFolder
from vdqn_lightning.suite import driver, progress
from vdqn_lightning.suite.plan import load_suite

A, B = "held-a-seed0", "held-b-seed0"


pytestmark = pytest.mark.usefixtures("started")


def rows(printed):
    return [line.split() for line in printed.out.splitlines() if line.startswith("  ")][1:]


@pytest.mark.slow
def test_the_smoke_suite_gives_a_report_of_three_methods_with_two_seeds(suite, root):
    short = ["--train.total_steps", 40, "--train.prefill_steps", 32, "--eval.every_steps", 20]
    printed = suite("smoke", "--run.root", root, *short, "--eval.steps", 20)
    report = build_report(root)
    scores = {(label, seed): raw for label, _, seed, raw, *_ in report.tables["scores"].rows}
    assert set(scores) == {(m, seed) for m in ("V-DQN", "TD-DQN", "DDQN") for seed in (0, 1)}
    assert {(row[1], int(row[2])): float(row[5]) for row in rows(printed)} == scores
    assert "left_out" not in report.tables or not report.tables["left_out"].rows


@pytest.mark.slow
def test_running_again_retries_what_failed_and_skips_what_finished(
    suite, suite_file, gate, started
):
    suite(suite_file(), "--methods", "a")
    (gate / "break").touch()
    printed = suite(suite_file(), code=1)
    assert [row[3] for row in rows(printed)] == ["finished", "failed"]
    assert f"{B} failed: " in printed.err
    assert "the paddle broke" in printed.err.partition(f"{B} failed: ")[2]
    (gate / "break").unlink()
    assert [row[3:5] for row in rows(suite(suite_file()))] == [["finished", "100"]] * 2
    suite(suite_file())
    assert started == [A, B, B]


def test_a_failure_does_not_keep_the_other_runs_from_starting(suite, suite_file, gate, started):
    (gate / "break").touch()
    assert "2 failed" in suite(suite_file(), code=1).out
    assert started == [A, B]


@pytest.mark.slow
def test_only_more_steps_may_be_asked_of_a_finished_run(suite, suite_file, root, started):
    suite(suite_file(), "--methods", "b")
    assert "cannot change optim.lr" in suite(suite_file(), "--optim.lr", 0.5, code=2).err
    assert "is below the 100 steps" in suite(suite_file(), "--train.total_steps", 50, code=2).err
    assert not (root / A).exists()
    suite(suite_file(), "--methods", "b", "--train.total_steps", 120)
    assert json.loads((root / B / "run.json").read_text())["agent_steps"] == 120
    assert started == [B, B]


@pytest.mark.slow
def test_an_extended_suite_learns(suite, suite_file, root):
    file = suite_file(methods={"a": {"optim.lr_end": 0}})
    suite(file)
    before = tiny.weights(root / A)
    suite(file, "--train.total_steps", 200)
    assert tiny.has_learned(before, tiny.weights(root / A))


@pytest.mark.slow
def test_a_run_that_another_process_holds_is_waited_for(
    suite, suite_file, root, started, monkeypatch
):
    suite(suite_file(), "--methods", "a")
    RunFolder(root / A).update_record(status="running")
    with ExitStack() as other:
        other.enter_context(RunFolder(root / A).locked())
        monkeypatch.setattr(driver, "time", SimpleNamespace(sleep=lambda _: other.close()))
        assert f"{A}: another process" in suite(suite_file()).err
    assert started == [A, B, A]


def test_a_second_suite_in_one_root_is_refused(suite, suite_file, root, started):
    with RunFolder(root / ".suite").locked():
        assert f"Another process is training in {root}" in suite(suite_file(), code=2).err
    assert started == []


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"games": ["CartPole-v1", "Pnog"]}, "a on Pnog: env.id Pnog is neither"),
        ({"methods": {"a": {}, "b": {"loss.sigma": "nowhere:f"}}}, "b on held: loss.sigma"),
        ({"replay.capacity": 10**13}, "GB of memory"),
        (
            {"methods": {"a": {}, "b": {"network.mlp_units": [16_384] * 200}}},
            "b on held: network.hidden_units 16, network.mlp_units [16384, ",
        ),
    ],
)
def test_a_run_that_cannot_be_built_stops_all_before_they_start(
    suite, suite_file, root, changes, cause
):
    assert cause in suite(suite_file(**changes), code=2).err
    assert not root.exists()


def test_a_dry_run_lists_memory_and_disk_and_writes_nothing(suite, suite_file, root):
    sizes = {"replay.capacity": "100M", "train.total_steps": "100M"}
    methods = {"small": {}, "large": sizes, "unsaved": sizes | {"checkpoint.save_replay": False}}
    printed = suite(suite_file(methods=methods, games=["CartPole-v1"]), "--dry_run")
    (small, large, unsaved) = [(float(row[5]), float(row[6])) for row in rows(printed)]
    observations_gb = 100e6 * 4 * 4 / 1e9
    assert small[0] + observations_gb < large[0] == unsaved[0]
    assert small[1] == unsaved[1] < 2 * observations_gb < large[1]
    assert not root.exists()


def test_methods_that_a_flag_has_made_equal_get_a_warning(suite, suite_file):
    assert "same settings" not in suite(suite_file(), "--dry_run").err
    printed = suite(suite_file(), "--dry_run", "--loss.sigma", "td")
    assert "a and b have the same settings" in printed.err


def test_the_bar_counts_the_steps_that_earlier_commands_made(suite_file, monkeypatch, capsys):
    runs = load_suite([suite_file(seeds=[0, 1])]).runs
    for run, steps in ((runs[0], 30), (runs[1], 10)):
        run.folder.path.mkdir(parents=True)
        run.folder.update_record(agent_steps=steps)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with (shown := progress.Progress(runs, set())).bar as bar:
        shown.under_way[runs[1]] = "queued"
        runs[1].folder.metrics.write_text('{"agent_steps": 20}\n{"agent_steps": 50}\n{"agent_')
        shown.show({B: "running"})
        assert (bar.initial, bar.n, bar.total) == (40, 80, 400)
    assert f"{B}: running" in capsys.readouterr().err


@pytest.mark.slow
def test_a_suite_stored_without_game_names_goes_on_as_one_game(suite, suite_file, root, started):
    suite(suite_file(), "--methods", "a")
    file = root / A / "config.yaml"
    assert "  game: held\n" in file.read_text()
    file.write_text(file.read_text().replace("  game: held\n", ""))
    suite(suite_file(), "--methods", "a")
    suite(suite_file(), "--methods", "a", "--seeds", 1)
    assert started == [A, "held-a-seed1"]
    assert load_config(root / "held-a-seed1" / "config.yaml").run.game is None
    suite(suite_file(), "--methods", "a", "--train.total_steps", 104)
    assert json.loads((root / A / "run.json").read_text())["agent_steps"] == 104


def test_each_run_is_told_the_updates_of_all_seeds_and_points_of_its_method(suite_file):
    planned = load_suite([suite_file(seeds=[0, 1, 2], grid={"optim.lr": [0.1, 0.2]})])
    driver._announce_updates(planned.runs)
    updates = (100 - 16) // 4
    assert {run.environment["VDQN_SUITE_UPDATES"] for run in planned.runs} == {str(6 * updates)}
