"""What a report shows of the trials of `vdqn compare --tune`."""

import pytest

from vdqn_lightning.results import build_report

TUNING = """label,settings,score,chosen,runs,failed,error,edge
V-DQN,explore.c=0.1,4.0,False,3,0,,
V-DQN,explore.c=1.0,9.0,True,3,0,,explore.c is the highest value tried
DDQN,optim.lr=0.1,1.0,False,3,2,OSError: No space left <here>,
DDQN,optim.lr=0.01,5.0,True,3,0,,
Dropped,optim.lr=0.01,5.0,True,3,0,,
"""


@pytest.fixture
def out(root, make_seeds, monkeypatch):
    monkeypatch.setattr("vdqn_lightning.results.draw.canvas.render", lambda plots: {})
    make_seeds("V-DQN", [1, 2])
    make_seeds("DDQN", [1, 2])
    (root.parent / "tuning.csv").write_text(TUNING)
    return root.parent


def test_the_page_shows_the_trials_the_winners_the_failures_and_an_edge(out):
    report = build_report(out / "runs")
    page = report.write(out).read_text()
    for text in (page, " ".join(str(report).split())):
        assert "The winner of V-DQN lies at an edge of the grid tried" in text
        assert "In the trials of DDQN, 2 of 6 runs failed." in text
        assert "Dropped" not in text
    assert "No space left &lt;here&gt;" in page
    winners = [
        line.split()[:3]
        for line in str(report.tables["tuning"]).splitlines()[-4:]
        if "winner" in line
    ]
    assert winners == [["V-DQN", "explore.c=1.0", "9.00"], ["DDQN", "optim.lr=0.01", "5.00"]]
    assert len(build_report(out, methods="ddqn").tables["tuning"].rows) == 2


def test_the_comparisons_file_stays_and_a_report_elsewhere_keeps_a_copy(out, tmp_path_factory):
    first = build_report(out)
    assert "left_out" not in first.tables
    for _ in range(2):
        build_report(out).write(out)
    assert (out / "tuning.csv").read_text() == TUNING
    elsewhere = first.write(tmp_path_factory.mktemp("elsewhere")).parent
    assert build_report(elsewhere).tables["tuning"].rows == first.tables["tuning"].rows


def test_an_older_file_is_shown_without_its_secrets(out, records):
    row = 'V-DQN,"explore.c=2.0, env.kwargs.cmd=sim --key hunter2",0.5,True'
    (out / "tuning.csv").write_text(f"label,settings,score,chosen\n{row}\n")
    (shown,) = records(report := build_report(out), "tuning")
    assert shown["settings"] == "explore.c=2.0, env.kwargs.cmd=(hidden)"
    assert (shown["score"], shown["chosen"], shown["failed"]) == (0.5, True, None)
    assert str(report.tables["tuning"]).splitlines()[1].split() == [
        "Method",
        "Settings",
        "Score",
        "Chosen",
    ]


def test_another_file_of_that_name_is_left_out(out, records):
    (out / "tuning.csv").write_text("string,pitch\nA,440\n")
    (row,) = records(build_report(out), "left_out")
    assert row["folder"] == str(out / "tuning.csv")
