import shutil

import pytest

from vdqn_lightning.config import load_config
from vdqn_lightning.results import build_report

RETURNS = [1, 2, 3]


def labels(report, records):
    return [(row["label"], row["runs"]) for row in records(report, "summary")]


def test_runs_with_different_settings_become_different_methods(root, make_run, records):
    make_run("V-DQN", "Pong", RETURNS, 0)
    make_run("V-DQN", "Pong", RETURNS, 1)
    make_run("V-DQN", "Pong", RETURNS, 2, explore__c=0.5)
    report = build_report(root)
    assert labels(report, records) == [("V-DQN (explore.c=0.1)", 2), ("V-DQN (explore.c=0.5)", 1)]
    assert "differ in explore.c" in report.warnings[0]


def test_different_lengths_are_pooled_only_once_cut_to_one(root, make_run, records):
    make_run("V-DQN", "Pong", RETURNS, 0, replay__beta_steps=3000)
    make_run("V-DQN", "Pong", [1, 2, 3, 9], 1, replay__beta_steps=3000, train__total_steps=4000)
    assert len(labels(build_report(root), records)) == 2
    cut = build_report(root, at_steps=3000)
    assert labels(cut, records) == [("V-DQN", 2)]
    assert [row["raw"] for row in records(cut, "scores")] == [2.5, 2.5]


def test_what_does_not_affect_learning_does_not_split(root, make_run, records):
    make_run("V-DQN", "Pong", RETURNS, 0, env__count=1, replay__beta_steps=3000)
    make_run(
        "V-DQN",
        "Pong",
        RETURNS,
        1,
        run__root="elsewhere",
        log__every_steps=5,
        checkpoint__save_replay=False,
        wandb__group="other",
        trainer__accelerator="cuda",
        trainer__threads=3,
        eval__env_count=8,
    )
    report = build_report(root)
    assert labels(report, records) == [("V-DQN", 2)]
    assert report.warnings == []


def test_runs_with_and_without_cuda_graphs_are_pooled_with_a_warning(root, make_run, records):
    graphed = make_run("V-DQN", "Pong", RETURNS, 0, trainer__cuda_graphs=True)
    assert build_report(root).warnings == []
    make_run("V-DQN", "Pong", RETURNS, 1)
    report = build_report(root)
    assert labels(report, records) == [("V-DQN", 2)]
    (warning,) = report.warnings
    assert "trainer.cuda_graphs" in warning
    assert str(graphed) in warning


def test_the_recorded_engine_says_whether_a_run_used_cuda_graphs(root, make_run):
    graphed = make_run("V-DQN", "Pong", RETURNS, 0, record={"engine": "graph"})
    eager = make_run("V-DQN", "Pong", RETURNS, 1, record={"engine": "eager"})
    (warning,) = build_report(root).warnings
    assert str(graphed) in warning
    assert str(eager) not in warning


def test_a_key_that_an_older_run_lacks_counts_as_its_default(root, make_run, records):
    for seed, dueling in enumerate(["  dueling: true\n", ""]):
        file = make_run("V-DQN", "Pong", RETURNS, seed) / "config.yaml"
        text = load_config(file).to_yaml()
        assert "  dueling: true\n" in text
        file.write_text(text.replace("  dueling: true\n", dueling))
    assert labels(build_report(root), records) == [("V-DQN", 2)]


def test_settings_that_differ_between_games_are_named(root, make_run, records):
    make_run("V-DQN", "Pong", RETURNS)
    make_run("V-DQN", "Breakout", RETURNS, optim__lr=0.001)
    report = build_report(root)
    assert labels(report, records) == [("V-DQN", 2)]
    assert "different optim.lr" in report.warnings[0]


def test_another_environment_does_not_split_the_atari_runs(root, make_run, records):
    make_run("V-DQN", "Pong", RETURNS)
    for c in (0.5, 1.0):
        make_run("V-DQN", "Sea-v0", RETURNS, explore__c=c)
    report = build_report(root)
    assert labels(report, records) == [("V-DQN", 1)]
    assert {row["label"] for row in records(report, "other_environments")} == {
        "V-DQN (explore.c=0.5)",
        "V-DQN (explore.c=1.0)",
    }


def test_an_environment_with_other_arguments_is_another_game(root, make_run, records):
    for size in (5, 10):
        own = {"env__kwargs": {"size": size}, "train__total_steps": 1000 * size}
        make_run("V-DQN", "Sea-v0", [size], **own)
        make_run("DDQN", "Sea-v0", [0], **own)
    scores = {(r["label"], r["game"]): r["raw"] for r in records(build_report(root), "scores")}
    assert scores == {
        ("V-DQN", "Sea-v0 (size=5)"): 5,
        ("V-DQN", "Sea-v0 (size=10)"): 10,
        ("DDQN", "Sea-v0 (size=5)"): 0,
        ("DDQN", "Sea-v0 (size=10)"): 0,
    }


@pytest.mark.parametrize("key", ["env.kwargs", "eval.env_kwargs"])
def test_levels_that_are_hidden_still_make_other_games(root, make_run, records, key):
    for seed, level in enumerate(["maps/a.txt", "maps/b.txt", "maps/a.txt"]):
        make_run("V-DQN", "Sea-v0", RETURNS, seed, **{key: {"level": level}})
    game = f"Sea-v0 ({key.removeprefix('env.kwargs')}.level=(hidden))".replace("(.", "(")
    rows = records(build_report(root), "other_environments")
    assert [(row["game"], row["runs"]) for row in rows] == [(game, 2), (f"{game}'", 1)]


@pytest.mark.parametrize("name", ["a_first_try", "z_first_try"])
def test_a_repeated_seed_counts_once_by_its_longest_run(root, make_run, records, name):
    whole = make_run("V-DQN", "Pong", RETURNS)
    shutil.copytree(whole, root / "copy")
    make_run("V-DQN", "Pong", [20], status="failed", name=name)
    report = build_report(root)
    assert [row["raw"] for row in records(report, "scores")] == [2.5]
    assert ["Same settings and seed" in row["why"] for row in records(report, "left_out")] == [
        True,
        True,
    ]


def hashes(**by_module):
    return {"source_hashes": {name: digit * 64 for name, digit in by_module.items()}}


def test_runs_of_an_edited_environment_are_not_pooled_or_compared(root, make_run, records):
    make_run("V-DQN", "maze:Maze-v0", RETURNS, 0, record=hashes(maze="a"))
    make_run("V-DQN", "maze:Maze-v0", RETURNS, 1, record=hashes(maze="b"))
    make_run("DDQN", "maze:Maze-v0", RETURNS, 0, record=hashes(maze="a"))
    report = build_report(root)
    first, second = (f"maze:Maze-v0 (source.maze={digit * 8})" for digit in "ab")
    games = [(row["label"], row["game"]) for row in records(report, "scores")]
    assert games == [("DDQN", first), ("V-DQN", first), ("V-DQN", second)]
    assert [row["game"] for row in records(report, "verdicts")] == [first]


def test_runs_of_an_edited_plugin_are_different_methods_on_one_game(root, make_run, records):
    make_run("DDQN", "maze:Maze-v0", RETURNS, record=hashes(maze="a"))
    for seed, digest in enumerate(["b" * 64, "b" * 64, "b" * 64 + "+" + "c" * 64]):
        record = {"source_hashes": {"maze": "a" * 64, "mine": "d" * 64, "mine.loss": digest}}
        make_run("Mine", "maze:Maze-v0", RETURNS, seed, record=record, loss__sigma="mine:loss")
    rows = records(build_report(root), "other_environments")
    assert {row["game"] for row in rows} == {"maze:Maze-v0"}
    assert [(row["label"], row["runs"]) for row in rows] == [
        ("DDQN", 1),
        ("Mine (source.mine.loss=bbbbbbbb)", 2),
        ("Mine (source.mine.loss=bbbbbbbb+cccccccc)", 1),
    ]


def test_a_run_of_a_release_that_kept_no_hashes_pools_with_newer_ones(root, make_run, records):
    make_run("V-DQN", "maze:Maze-v0", RETURNS, 0)
    make_run("V-DQN", "maze:Maze-v0", RETURNS, 1, record=hashes(maze="a"))
    (row,) = records(build_report(root), "other_environments")
    assert (row["game"], row["runs"]) == ("maze:Maze-v0", 2)


def test_an_extended_run_pools_with_others_at_its_earlier_length(root, make_run, records):
    own = {"replay__beta_steps": 3000, "optim__lr_end": 0.0}
    make_run("V-DQN", "Pong", RETURNS, 0, **own)
    own |= {"train__total_steps": 4000}
    make_run("V-DQN", "Pong", [1, 2, 3, 9], 1, record={"extended_from": [3000]}, **own)
    assert labels(build_report(root, at_steps=3000), records) == [("V-DQN", 2)]
    make_run("V-DQN", "Pong", [1, 2, 3, 9], 2, **own)  # Its learning rate fell more slowly.
    assert [runs for _, runs in labels(build_report(root, at_steps=3000), records)] == [2, 1]


def test_an_id_that_is_sticky_by_itself_pools_with_one_that_says_so(root, make_run, records):
    make_run("V-DQN", "ALE/Pong-v5", RETURNS, 0)
    make_run("V-DQN", "Pong", RETURNS, 1, env__atari__sticky_prob=0.25)
    assert labels(build_report(root), records) == [("V-DQN", 2)]
