import pytest

from vdqn_lightning.core.errors import InputError
from vdqn_lightning.results import build_report
from vdqn_lightning.results.read.references import read_references


@pytest.fixture
def file(tmp_path):
    return tmp_path / "mine.csv"


def test_a_file_gives_other_tasks_their_aggregates(root, make_seeds, records, file):
    make_seeds("V-DQN", [-300, -100], game="Acrobot-v1")
    make_seeds("V-DQN", [10, 10], game="ALE/SpaceInvaders-v5")
    make_seeds("V-DQN", [7], game="Other-v0")
    file.write_text("game,low,high\nacrobot-v1,-500,-100\nspace_invaders,0,40\nUnplayed,0,1\n")
    (row,) = records(build_report(root, reference=file, score_by="last"), "summary")
    assert (row["games"], row["mean"], row["reference"]) == (2, (75 + 25) / 2, "mine.csv")


def test_a_file_without_any_of_the_games_is_refused(root, make_seeds, file):
    make_seeds("V-DQN", [1], game="Acrobot-v1")
    file.write_text("game,random,human\nAcrobot,-500,-100\n")
    with pytest.raises(InputError, match="none of the runs' games, which are: Acrobot-v1"):
        build_report(root, reference=file)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffgame,random,human\r\ntask,-1.5,1234.5\r\n,,\r\n",
        "sep=;\nMy scores;;\n\nGame;Low;High\nTask;-1,5;1.234,5\n",
        'human,note,game,random\n"1,234.5","a, b",task,−1.5\n',
        "game,random,human\ntask,-1.500,1234.5\n",
        "game,random,human\n# Ours, of May, June, and July.\ntask,-1.5,1234.5\n",
        "game\trandom\thuman\n task \t-15e-1\t1\u202f234,5\n# The end.\n",
    ],
)
def test_a_file_is_read_as_spreadsheets_save_it(file, text):
    file.write_bytes(text.encode())
    assert read_references(str(file)) == {"task": (-1.5, 1234.5)}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (b'game,low,high\na,0,"1,234"', "line 2: '1,234' is ambiguous"),
        (b"game;low;high\na;0;1.234", "may have a decimal mark"),
        (b'game,low,high\na,"0,5",1.000', "line 2: '1.000' is ambiguous"),
        (b'game,low,high\na,"0,5",2\nb,0,1.000', "line 3: '1.000' is ambiguous"),
        (b"game,low,high\na,0,5,1,5", "line 2 has more cells"),
        (b"game,low,high\n\na,0", "line 3: '' is not a number"),
        (b'game,low,high\na,0,"1,23,4"', "line 2: '1,23,4' is not a number such as"),
        (b"Scores\n\ngame;low;high\na;0;1;2", "line 4 has more cells"),
        (b"game,low,high\na,0,nan", "is not a number"),
        (b"game,low,high\na,1,1.0", "are equal"),
        (b"game,low,high\na,0,1\nA,0,2", "line 3 gives other scores"),
        (b"game,low,high\n,0,1", "names no game"),
        (b"game,low,random,high\na,0,1,2", "needs a header"),
        ("game,low,high".encode("utf-16"), "not UTF-8"),
        pytest.param(b"\n" * (2 << 20), "limit of 1 MiB", id="large"),
    ],
)
def test_an_unclear_file_is_refused_with_its_line(file, text, words):
    file.write_bytes(text)
    with pytest.raises(InputError, match=words):
        read_references(str(file))


def test_several_marks_in_a_number_can_only_be_for_thousands(file):
    file.write_text('game,low,high\na,"-1,234,567",2.345.678')
    assert read_references(str(file)) == {"a": (-1_234_567, 2_345_678)}
