"""Failing never helps a method, and a report shows no secret."""

import math
import re

import pytest

from vdqn_lightning.results import build_report

FAILURES = {
    "failed before an evaluation": ([], "failed", {}),
    "killed before an evaluation": ([], "running", {}),
    "failed after a good one": ([200], "failed", {}),
    "cut": ([200], "stopped", {"at_steps": 3000}),
    "nan": ([200, 200, math.nan], "finished", {}),
    "infinite": ([math.inf] * 3, "finished", {}),
}


@pytest.mark.parametrize("failure", FAILURES)
@pytest.mark.slow
def test_a_failed_seed_counts_as_the_worst_on_its_game(
    root, make_run, make_seeds, records, keep, failure
):
    returns, status, options = FAILURES[failure]
    make_seeds("DDQN", [40, 45, 50, 55, 60])
    make_seeds("DDQN", [-1000], game="Other-v0")
    make_seeds("V-DQN", [100, 101, 102])
    for seed in (3, 4, 5):
        make_run("V-DQN", "Task-v0", returns, seed, status=status)
    first = build_report(root, **options)
    for report in (first, build_report(keep(first))):
        scores = [row for row in records(report, "scores") if row["label"] == "V-DQN"]
        assert [row["raw"] for row in scores] == [100, 101, 102, 40, 40, 40]
        assert [bool(row["failure"]) for row in scores] == [False] * 3 + [True] * 3
        (row,) = records(report, "verdicts")
        assert (row["difference"], row["verdict"]) == (20.5, "undecided")
        assert (row["failed"], row["baseline_failed"]) == (3, 0)
        assert "counts 3 of 6 runs of V-DQN as failed, with the worst" in report.conclusions[0]
        assert "20.5§" in report.tables["verdicts"].latex()


def test_a_method_whose_runs_all_failed_is_still_judged(root, make_run, make_seeds, records):
    make_seeds("DDQN", [4, 5], game="Pong")
    for seed in range(2):
        make_run("V-DQN", "Pong", [], seed, status="failed", record={"error": "OOM"})
    report = build_report(root, methods="V-DQN,DDQN")
    assert records(report, "verdicts")[0]["difference"] == -0.5
    assert "(failed: OOM, at 0 steps)" in report.warnings[0]


def test_a_run_that_went_wrong_after_the_length_asked_for_has_not_failed(root, make_run, records):
    make_run("V-DQN", "Pong", [1, 7, math.nan], 0)
    make_run("V-DQN", "Pong", [1, 8], 1, status="failed")
    make_run("V-DQN", "Pong", [1, 2, 3], 2)
    assert [row["raw"] for row in records(build_report(root, at_steps=2000), "scores")] == [7, 8, 2]


def test_no_secret_is_shown_and_runs_that_differ_in_one_stay_apart(root, make_run, records):
    for seed, secret in enumerate(["hunter2", "hunter3"]):
        url = f"https://me:{secret}@sim.example/v1"
        record = {"error": f"Cannot reach {url}", "warnings": [f"{url} is slow."]}
        logger = {"class_path": "mine:Logger", "init_args": {"key": secret}}
        rule = {"class_path": "mine:Rule", "init_args": {"api_token": secret}}
        own = {"record": record, "trainer__loggers": [logger], "status": "failed"}
        make_run("V-DQN", "Sim-v0", [1], seed, env__kwargs={"password": secret, "url": url}, **own)
        make_run("Mine", "Task-v0", [1], seed, trainer__callbacks=[rule])
        make_run(f"Grid (env.kwargs.url={url})", "Grid-v0", [1], env__kwargs={"url": url})
    report = build_report(root)
    text = str(report) + "".join(table.csv() + table.html() for table in report.tables.values())
    assert "Cannot reach (hidden)" in text
    assert "hunter" not in text
    assert [row["runs"] for row in records(report, "other_environments")] == [1] * 6


@pytest.mark.parametrize(
    "arguments",
    [
        {"args": ["--password", "hunter2"]},
        {"cmd": "sim --api-key hunter2"},
        {"api_tokens": ["hunter2"]},
        {"licensekey": "hunter2"},
    ],
)
@pytest.mark.parametrize("key", ["env.kwargs", "eval.env_kwargs", "env.wrappers"])
def test_no_table_shows_a_secret_among_arguments_or_in_a_message(root, make_run, key, arguments):
    given = arguments | {"size": 7}
    value = [{"class_path": "mine:Wrapper", "init_args": given}] if key == "env.wrappers" else given
    record = {"error": "OSError: hunter2 was refused", "warnings": ["Sent hunter2 twice."]}
    make_run("V-DQN", "Sim-v0", [1], status="failed", record=record, **{key: value})
    report = build_report(root)
    forms = [table.csv() + table.html() + table.latex() for table in report.tables.values()]
    assert "hunter" not in str(report) + "".join(forms)
    assert "OSError: (hidden) was refused" in report.warnings[0]
    assert re.search(r"size\W+7", report.tables["settings"].csv())


def test_a_secret_that_no_config_holds_is_not_quoted_either(root, make_run):
    error = "HTTPError: 401 for https://sim.example/?t=hunter2 with sk-4f9a1c7e2b"
    make_run("V-DQN", "Sim-v0", [1], status="failed", record={"error": error})
    assert "HTTPError: 401 for (hidden) with (hidden), at" in build_report(root).warnings[0]


def test_a_failed_runs_mark_stays_with_its_method(root, make_run, make_seeds):
    for game in ("B-v0", "A-v0"):
        make_seeds("V-DQN", [10, 10], game)
        make_seeds("TD-DQN", [20, 20], game)
        make_seeds("DDQN", [30, 30], game)
    make_run("DDQN", "A-v0", [], 2, status="failed")
    tables = build_report(root, methods="V-DQN,TD-DQN,DDQN").tables
    for name, table in tables.items():
        assert "nan" not in (str(table) + table.html() + table.latex()).lower(), name
    for name in ("other_environments", "method_ranking"):
        (marked,) = [line for line in tables[name].latex().splitlines() if "§ {[}" in line]
        assert re.match(r"A-v0 & (1 & )?DDQN & 3 & 23.3§", marked)
    (marked,) = [line for line in tables["verdicts"].latex().splitlines() if "§ &" in line]
    assert marked.startswith("A-v0 & V-DQN & DDQN & $-$13.3§")


def test_a_secret_in_a_folders_name_is_not_shown(root, make_run, records):
    url = "https://me:hunter2@sim.example"
    for seed, returns in enumerate([[1], []]):
        name = f"grid-env.kwargs.url=https-me-hunter2-sim.example-seed{seed}"
        own = {"env__kwargs": {"url": url}, "record": {"warnings": [f"{name} is full."]}}
        make_run(f"Grid (env.kwargs.url={url})", "Sim-v0", returns, seed, name=name, **own)
    (root / name / "mine").mkdir()
    (root / name / "mine" / "notes.txt").touch()
    plain = make_run("Grid (optim.lr=0.1)", "Task-v0", [1], name="grid-optim.lr=0.1")
    report = build_report(root)
    assert "hunter" not in str(report) + "".join(table.csv() for table in report.tables.values())
    hidden = str(root / "grid-env.kwargs.url=(hidden)")
    assert [row["folder"] for row in records(report, "runs")] == [hidden, str(plain)]
    assert [row["folder"] for row in records(report, "left_out")] == [hidden, f"{hidden}/mine"]
