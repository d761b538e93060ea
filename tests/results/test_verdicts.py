import json

import numpy as np
import pytest
from scipy import stats

from vdqn_lightning.results import build_report
from vdqn_lightning.results.stats import conclusions

NOISE = np.array([-2.0, -1, 0, 1, 2])
NO_SIGMA = {"loss__sigma": "none"}


def verdicts(report):
    return [(label, other, word) for _, label, other, *_, word in report.tables["verdicts"].rows]


def pairs(report):
    return [verdict[:2] for verdict in verdicts(report)]


def said(root, **options):
    return " ".join(build_report(root, **options).conclusions)


@pytest.mark.slow
def test_each_sigma_method_is_judged_against_the_baseline_and_the_control(root, make_seeds):
    make_seeds("DDQN", 100 + NOISE)
    make_seeds("V-DQN", 200 + NOISE)
    make_seeds("TD-DQN", 102 + NOISE)
    make_seeds("Control", 200.001 + NOISE, explore__c=0)
    report = build_report(root)
    assert verdicts(report) == [
        ("V-DQN", "DDQN", "better"),
        ("V-DQN", "Control", "undecided"),
        ("TD-DQN", "DDQN", "undecided"),
        ("TD-DQN", "Control", "worse"),
        ("Control", "DDQN", "better"),
    ]
    table = report.tables["verdicts"]
    assert table.csv().startswith("game,label,baseline,difference,low,high,verdict\n")
    low, high = stats.ttest_ind(NOISE + 2, NOISE, equal_var=False).confidence_interval(0.99)
    assert table.rows[2][3:6] == pytest.approx([2, low, high])
    assert len(report.conclusions) == 5
    assert report.conclusions[0].startswith("On Task-v0, V-DQN is better than DDQN")
    assert "more than 1,000 seeds" in report.conclusions[1]
    assert report.conclusions[2] == (
        "On Task-v0, TD-DQN is undecided against DDQN: the difference is +2.00 (95% interval "
        f"{low:+.2f} to {high:+.2f}). The runs rule out a gain of more than {high:.2f} and a "
        f"loss of more than {-low:.2f}. A difference of the size seen would need about 17 seeds "
        "per method."
    )
    assert str(report).endswith("\n".join(report.conclusions))


@pytest.mark.slow
def test_roles_come_from_the_settings_whatever_the_labels(root, make_seeds):
    make_seeds("a bonus", [1])
    make_seeds("greedy", [1], explore__c=0)
    assert pairs(build_report(root)) == [("a bonus", "greedy")]
    make_seeds("plain", [1], **NO_SIGMA)
    expected = [("a bonus", "plain"), ("a bonus", "greedy"), ("greedy", "plain")]
    assert pairs(build_report(root)) == expected
    assert pairs(build_report(root, baseline="greedy")) == [expected[1], ("plain", "greedy")]


@pytest.mark.parametrize(
    ("ours", "theirs", "words"),
    [
        ([500] * 6, [500] * 4, "all scores are equal"),
        ([500], [9], "a single run gives no interval"),
        ([500, 500.1], [9, 9.1], "fewer than 3 seeds"),
    ],
)
def test_too_little_evidence_is_undecided(root, make_seeds, ours, theirs, words):
    make_seeds("V-DQN", ours)
    make_seeds("DDQN", theirs)
    assert verdicts(build_report(root)) == [("V-DQN", "DDQN", "undecided")]
    assert words in said(root)


def test_two_methods_without_a_common_game_have_an_empty_table(root, make_seeds):
    make_seeds("V-DQN", [1])
    assert "verdicts" not in build_report(root).tables
    make_seeds("DDQN", [1], game="Other-v0")
    assert verdicts(build_report(root)) == []
    assert "no verdict" in said(root)


@pytest.mark.slow
def test_games_share_the_level_and_many_verdicts_are_tallied(root, make_seeds, monkeypatch):
    for game, gain in (("A-v0", 50), ("B-v0", -50), ("C-v0", 3)):
        make_seeds("V-DQN", 100 + gain + NOISE, game=game)
        make_seeds("DDQN", 100 + NOISE, game=game)
    assert stats.ttest_ind(NOISE + 3, NOISE).pvalue == pytest.approx(0.017, abs=0.001)
    monkeypatch.setattr(conclusions, "_MAX_SPELLED_OUT", 2)
    assert "Against DDQN, V-DQN is better on A-v0; undecided on C-v0; worse on B-v0." in said(root)
    assert "favour noisy methods" in build_report(root, score_by="best").warnings[-1]


@pytest.mark.parametrize("by_grid", [True, False])
@pytest.mark.slow
def test_settings_are_ranked_and_the_best_meets_the_baselines_best(
    root, make_seeds, records, by_grid
):
    for label, settings, scores in (("V-DQN", {}, (10, 30, 20)), ("DDQN", NO_SIGMA, (49, 13, 5))):
        for rate, score in zip((0.001, 0.01, 0.1), scores, strict=True):
            name = f"{label} (optim.lr={rate})" if by_grid else label
            make_seeds(name, [score - 1, score + 1], optim__lr=rate, run__method=label, **settings)
    report = build_report(root)
    rows = records(report, "ranking")[3:]
    assert [(row["rank"], row["label"], row["mean"]) for row in rows] == [
        (1, "V-DQN (optim.lr=0.01)", 30),
        (2, "V-DQN (optim.lr=0.1)", 20),
        (3, "V-DQN (optim.lr=0.001)", 10),
    ]
    interval = stats.ttest_1samp([29, 31], 0).confidence_interval()
    assert (rows[0]["mean_low"], rows[0]["mean_high"]) == pytest.approx(interval)
    (verdict,) = report.tables["verdicts"].rows
    assert verdict[1:4] == ["V-DQN (optim.lr=0.01)", "DDQN (optim.lr=0.001)", -19]
    # A winner among three has had three chances.
    welch = stats.ttest_ind([29, 31], [48, 50], equal_var=False)
    assert verdict[4] == pytest.approx(welch.confidence_interval(1 - 0.05 / 3).low)
    assert any("optimistic" in warning for warning in report.warnings)


def test_a_sigma_that_changes_almost_no_action_is_pointed_out(root, make_seeds):
    folders = make_seeds("V-DQN", [1]) + make_seeds("Control", [1], explore__c=0)
    assert "almost no action" not in said(root)
    for folder in folders:
        metrics = folder / "metrics.jsonl"
        metrics.write_text(metrics.read_text().replace('rate": 0.05', 'rate": 0.002'))
    assert "σ changed almost no action (under 1%) for V-DQN on Task-v0, which" in said(root)


@pytest.mark.slow
def test_a_diverged_run_counts_and_is_marked_everywhere(root, make_seeds, records):
    make_seeds("DDQN", [1, 2])
    diverged, _ = make_seeds("V-DQN", [3, 4])
    record = json.loads((diverged / "run.json").read_text())
    (diverged / "run.json").write_text(json.dumps({**record, "diverged_at": 2500}))
    report = build_report(root)
    for name in ("verdicts", "table4_raw", "other_environments"):
        assert str(report.tables[name]).count("‡") == 2, name  # The legend has one too.
    assert records(report, "runs")[2]["status"] == "finished; Q diverged at 2,500 steps"
    (warning,) = report.warnings
    assert warning.startswith("Q diverged")
    assert f"{diverged} (finished; Q diverged at 2,500 steps" in warning
    assert "‡" not in str(build_report(root, at_steps=2000))


def test_a_lucky_evaluation_decides_no_verdict_unless_it_is_asked_for(root, make_run):
    for seed in range(5):
        make_run("V-DQN", "Task-v0", [1, 0, 0], seed)
        make_run("DDQN", "Task-v0", [0, 0, 0], seed)
    assert verdicts(build_report(root)) == [("V-DQN", "DDQN", "undecided")]
    assert verdicts(build_report(root, score_by="best")) == [("V-DQN", "DDQN", "better")]


def test_a_pair_is_judged_once_when_a_sigma_method_is_the_baseline(root, make_seeds):
    make_seeds("V-DQN", 102 + NOISE)
    make_seeds("Control", 100 + NOISE, explore__c=0)
    (verdict,) = build_report(root, baseline="V-DQN").tables["verdicts"].rows
    assert verdict[1:3] == ["Control", "V-DQN"]
    assert verdict[4:6] == pytest.approx(stats.ttest_ind(NOISE, NOISE + 2).confidence_interval())


@pytest.mark.parametrize(
    "way",
    [{"network__noisy": True}, {"network__heads": 5}, {"explore__epsilon_start": 1.0}],
    ids=["noisy", "heads", "epsilon"],
)
@pytest.mark.slow
def test_a_method_that_explores_in_another_way_is_a_control_only_of_its_like(root, make_seeds, way):
    make_seeds("DDQN", [1])
    make_seeds("V-DQN", [1])
    make_seeds("Rival", [1], explore__c=0, **way)
    expected = [("V-DQN", "DDQN"), ("Rival", "DDQN")]
    assert pairs(build_report(root)) == expected
    make_seeds("With σ", [1], **way)
    assert pairs(build_report(root)) == [*expected, ("With σ", "DDQN"), ("With σ", "Rival")]


@pytest.mark.slow
def test_the_first_of_the_chosen_methods_is_judged_against_each_other(root, make_seeds, records):
    grid = "RND (optim.lr=0.1, explore.c=0.5)"
    for label, score in (("DDQN", 0), ("V-DQN", 50), ("Counts", 100), (grid, 50.5)):
        make_seeds(label, score + NOISE, run__method="RND" if label == grid else None)
    make_seeds("Control", NOISE, explore__c=0)
    report = build_report(root, methods=f"V-DQN, {grid},Counts,Control")
    assert verdicts(report) == [
        ("V-DQN", grid, "undecided"),
        ("V-DQN", "Counts", "worse"),
        ("V-DQN", "Control", "better"),
    ]
    assert report.tables["table4_raw"].columns[3:-2] == ["V-DQN", grid, "Counts", "Control"]
    against = [row["baseline"] for row in records(report, "other_environments")]
    assert against == [grid, "Counts", "Control", None, None, None]
    assert "DDQN" not in {row["label"] for row in records(report, "curves")}
    assert pairs(build_report(root, methods=["RND", "DDQN"])) == [(grid, "DDQN")]
    assert pairs(build_report(root, methods=["RND", "DDQN"], baseline="RND")) == [("DDQN", grid)]


def test_methods_are_ranked_with_their_run_times(root, make_seeds, records):
    make_seeds("DDQN", [1, 3])
    for folder in make_seeds("V-DQN", [4, 6]):
        speeds = {1000: 1000 / 30, 3000: 2000 / 150}
        lines = [{"agent_steps": k, "time/agent_steps_per_second": v} for k, v in speeds.items()]
        (folder / "metrics.jsonl").write_text("\n".join(map(json.dumps, lines)))
    rows = records(build_report(root), "method_ranking")
    assert [(row["rank"], row["label"], row["mean"], row["minutes"]) for row in rows] == [
        (1, "V-DQN", 5, pytest.approx(3, rel=1e-3)),
        (2, "DDQN", 2, None),
    ]


def test_each_distinct_warning_of_the_runs_is_given_once(root, make_seeds):
    make_seeds("V-DQN", [1, 2], record={"warnings": ["Too slow.", "No bf16."]})
    make_seeds("DDQN", [1, 2], record={"warnings": ["Too slow."]})
    assert build_report(root).warnings == [
        "4 runs of DDQN, V-DQN warned: Too slow.",
        "2 runs of V-DQN warned: No bf16.",
    ]


@pytest.mark.parametrize(("solved", "word"), [(6, "undecided"), (8, "better")])
def test_a_verdict_must_also_pass_a_permutation_test(root, make_seeds, solved, word):
    make_seeds("V-DQN", [1] * solved + [0] * (8 - solved))
    make_seeds("DDQN", [1] * 2 + [0] * 6)
    assert verdicts(build_report(root)) == [("V-DQN", "DDQN", word)]
