import csv
from html.parser import HTMLParser

import pandas as pd
import pytest

from vdqn_lightning.results import Table, build_report


def table_of(text):
    return Table("Title", "Caption.", pd.DataFrame([[text, -1.5]], columns=[text, "x"]))


@pytest.mark.parametrize("label", ["=1+1", "+1", "-x", "@SUM(A1)", " =1"])
def test_a_spreadsheet_takes_a_label_as_text_and_a_number_as_a_number(label):
    rows = list(csv.reader(table_of(label).csv().splitlines()))
    assert rows == [[f"'{label}", "x"], [f"'{label}", "-1.5"]]


def test_commas_and_quotes_survive_csv():
    label = 'a, "b"'
    assert list(csv.reader(table_of(label).csv().splitlines()))[1] == [label, "-1.5"]


def test_markup_stays_text_in_html():
    label = "</td><script>alert(1)</script> &amp;"
    texts = []
    parser = HTMLParser()
    parser.handle_data = texts.append
    parser.feed(table_of(label).html())
    assert texts.count(label) == 2


@pytest.mark.parametrize(
    ("label", "escaped"),
    [
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("50% a_b & $c #1", r"50\% a\_b \& \$c \#1"),
        ("[a] ^~", r"{[}a] \textasciicircum{}\textasciitilde{}"),
        ("σ--ε", r"$\sigma$-{}-$\epsilon$"),
    ],
)
def test_special_characters_stay_text_in_latex(label, escaped):
    assert table_of(label).latex().count(f"\n{escaped} & ") == 2


def test_control_characters_are_spelled_out():
    table = table_of("a\x1b[2J\udcff")
    for text in (table.csv(), table.html(), str(table)):
        assert r"a\x1b[2J\udcff" in text


def test_rows_keep_their_types_beside_gaps_and_repeated_names():
    frame = pd.DataFrame({0: ["x7", None], 1: pd.array([1, None]), 2: [0.1 + 0.2, None]})
    table = Table("Title", "Caption.", frame.set_axis(["a", "a", "b"], axis=1))
    assert table.columns == ["a", "a", "b"]
    assert repr(table.rows) == "[['x7', 1, 0.3], [None, None, None]]"
    assert table.csv() == "a,a,b\nx7,1,0.3\n,,\n"
    assert str(table).splitlines()[1:] == ["   a a    b", "  x7 1 0.30", "   – –    –"]
    assert table.to_pandas()["b"].dtype == float


def test_long_text_is_not_cut():
    table = table_of("word " * 100 + "end")
    assert all(text.count("end") >= 2 for text in (table.html(), table.latex(), str(table)))


def test_latex_has_headings_in_words_and_t_intervals(root, make_seeds):
    make_seeds("V-DQN", [-1, -3])
    make_seeds("DDQN", [2, 2])
    lines = build_report(root).tables["other_environments"].latex().splitlines()
    assert lines[-8:] == [
        r"\begin{tabular}{llrrlr}",
        r"\toprule",
        r"Environment & Method & Runs & Mean & Baseline & Probability of improvement \\",
        r"\midrule",
        r"Task-v0 & DDQN & 2 & 2.00 {[}2.00, 2.00] & – & – \\",
        r"Task-v0 & V-DQN & 2 & $-$2.0 {[}$-$14.7, 10.7] & DDQN & 0.00 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]
