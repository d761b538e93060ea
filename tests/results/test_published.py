import pytest

from vdqn_lightning.results import build_report


@pytest.fixture(scope="module")
def paper():
    return build_report(paper=True)


def test_table_3_gives_table_1(paper, records):
    rows = records(paper, "table1_as_printed")
    assert [round(row["median"]) for row in rows] == [151, 164, 164]
    assert [round(row["mean"]) for row in rows] == [468, 547, 533]
    assert [round(row["iqm"], 1) for row in rows] == [205.0, 244.2, 235.8]


def test_videopinball_moves_the_mean(paper, records):
    rows = records(paper, "videopinball")
    literal = [row for row in rows if row["source"] == "Eq. 12 on Table 4"]
    assert [round(row["mean"], 1) for row in literal] == [247.0, 308.1, 294.7]
    assert all(row["VideoPinball"] < -10_000 for row in literal)
    assert [round(row["mean"], 1) for row in records(paper, "summary")] == [673.2, 770.3, 756.4]
    assert "VideoPinball" in str(paper)


def test_wins_and_losses_against_ddqn(paper, records):
    rows = records(paper, "comparisons")
    assert [(row["wins"], row["losses"]) for row in rows] == [(42, 12), (37, 16)]
    assert rows[0]["median_gain_low"] < 0 < rows[0]["median_gain_high"]


@pytest.mark.parametrize(
    ("reference", "random", "human"), [("paper", -18, 15.5), ("noop", -20.7, 14.6)]
)
def test_published_scores_are_normalized_like_the_users_on_the_same_games(
    root, make_run, records, reference, random, human
):
    make_run("V-DQN", "Pong", [20.6])
    report = build_report(root, paper=True, reference=reference)
    rows = {row["label"]: row for row in records(report, "summary")}
    published = rows["V-DQN (published)"]
    assert published["games"] == 1
    assert published["mean"] == pytest.approx(100 * (20.6 - random) / (human - random))
    assert published["mean"] == rows["V-DQN"]["mean"]
    assert (published["reference"], published["score_by"]) == (reference, "published")
    assert any("3,000 against 50,000,000 steps" in warning for warning in report.warnings)


def test_a_label_cannot_merge_with_the_published_one(root, make_run, records):
    make_run("DDQN (published)", "Pong", [1, 2, 3])
    rows = records(build_report(root, paper=True), "summary")
    assert len({row["label"] for row in rows}) == 4
