import pytest
from scipy import stats

from vdqn_lightning.results import build_report


@pytest.mark.parametrize(
    ("options", "raw"),
    [
        ({}, 9.25),
        ({"score_by": "best"}, 15.5),
        ({"score_by": "last"}, 3),
        ({"at_steps": "1K"}, -18),
    ],
)
def test_a_run_is_scored_by_the_chosen_evaluation(root, make_run, records, options, raw):
    make_run("V-DQN", "Pong", [-18, 15.5, 3], seed=7)
    (row,) = records(build_report(root, **options), "scores")
    assert row == {
        "label": "V-DQN",
        "game": "Pong",
        "seed": 7,
        "raw": raw,
        "normalized": pytest.approx(100 * (raw + 18) / 33.5),
        "reference": "paper",
        "score_by": options.get("score_by", "final"),
    }


@pytest.mark.parametrize(
    ("score_by", "evaluations", "raw"),
    [("final", 20, 18), ("final", 4, 3.5), ("final", 1, 1), ("area", 20, 10.5)],
)
def test_final_and_area_are_means_of_evaluations(
    root, make_run, records, score_by, evaluations, raw
):
    make_run("V-DQN", "Pong", range(1, evaluations + 1))
    assert records(build_report(root, score_by=score_by), "scores")[0]["raw"] == raw


def test_a_better_videopinball_score_normalizes_higher(root, make_run, records):
    make_run("V-DQN", "VideoPinball", [20452 + 4810.9])
    assert records(build_report(root), "scores")[0]["normalized"] == pytest.approx(100)


def test_spellings_of_a_game_are_one_game(root, make_run, records):
    for seed, name in enumerate(["SpaceInvaders", "ALE/SpaceInvaders-v5", "space_invaders"]):
        make_run("V-DQN", name, [100 * seed], seed, env__atari__sticky_prob=0)
    (row,) = records(build_report(root), "table4_raw")
    assert (row["game"], row["V-DQN"]) == ("SpaceInvaders", 100)


@pytest.mark.slow
def test_a_suites_name_for_a_game_is_used_and_never_mixes_two_environments(root, make_run, records):
    def games(**options):
        rows = records(build_report(root, **options), "scores")
        return {row["game"]: row["normalized"] for row in rows if row["label"] == "V-DQN"}

    make_run("V-DQN", "MinAtar/Breakout-v0", [27.9], run__game="Breakout")
    make_run("V-DQN", "Pong", [15.5], run__game="sticky Pong")
    assert games() == {"Breakout": None, "sticky Pong": 100}
    assert "Breakout (MinAtar/Breakout-v0)" in games(paper=True)
    make_run("V-DQN", "Breakout", [27.9], 1, run__game="breakout")
    assert games() == {"Breakout": 100, "Breakout (MinAtar/Breakout-v0)": None, "sticky Pong": 100}


def test_methods_are_summarized_on_the_games_that_all_have_played(root, make_run, records):
    make_run("DDQN", "Pong", [15.5])
    make_run("V-DQN", "Pong", [-18, -18, -18])
    make_run("V-DQN", "Breakout", [1.6 + 10 * 26.3])
    report = build_report(root)
    summary = [(row["label"], row["games"], row["mean"]) for row in records(report, "summary")]
    assert summary == [("DDQN", 1, 100), ("V-DQN", 1, 0)]
    assert [row["mean"] for row in records(report, "summary_own_games")] == [500]
    assert any("Table 1 leaves out" in text and "Breakout" in text for text in report.warnings)


def test_methods_with_no_game_in_common_are_called_incomparable(root, make_run, records):
    make_run("DDQN", "Pong", [1, 2, 3])
    make_run("V-DQN", "Breakout", [1, 2, 3])
    report = build_report(root)
    assert len(records(report, "summary")) == 2
    assert "comparisons" not in report.tables
    assert any("not comparable" in warning for warning in report.warnings)


def test_an_environment_without_reference_scores_is_compared_raw(root, make_run, records):
    for seed, (ours, theirs) in enumerate([(300, 100), (150, 200)]):
        make_run("V-DQN", "CartPole-v1", [ours], seed)
        make_run("DDQN", "CartPole-v1", [theirs], seed)
    report = build_report(root)
    _, row = records(report, "other_environments")
    interval = stats.ttest_1samp([300, 150], 0).confidence_interval()
    assert (row["mean"], row["mean_low"], row["mean_high"]) == pytest.approx((225, *interval))
    assert (row["baseline"], row["p_improvement"]) == ("DDQN", 0.75)
    assert [row["normalized"] for row in records(report, "scores")] == [None] * 4
    assert report.tables["summary"].rows == []
    assert "iqm_high" in report.tables["summary"].columns


def test_the_baseline_can_be_chosen(root, make_run, records):
    make_run("DDQN", "Pong", [-18, -18, -18])
    make_run("V-DQN", "Pong", [15.5])
    (row,) = records(build_report(root, baseline="V-DQN"), "comparisons")
    assert (row["label"], row["losses"], row["mean_gain"]) == ("DDQN", 1, -100)


def test_a_game_with_one_seed_among_many_gives_no_interval_over_seeds(root, make_seeds, records):
    make_seeds("V-DQN", range(7), game="Pong")
    assert records(build_report(root), "summary")[0]["resampled"] == "runs"
    make_seeds("V-DQN", range(7), game="Boxing")
    make_seeds("V-DQN", [1], game="Alien")
    (row,) = records(build_report(root), "summary")
    assert (row["resampled"], row["iqm_low"]) == ("nothing", None)
