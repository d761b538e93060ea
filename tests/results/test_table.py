import csv
import math
from html.parser import HTMLParser

import pytest

from vdqn_lightning.results.table import Number, Table


def table_of(text):
    return Table("Title", "Caption.", [text, "x"], [[text, Number(-1.5)]])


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


def test_intervals_follow_the_last_estimate():
    row = ["m", Number(2, interval=(1, 3)), Number(5, interval=(math.nan, math.nan)), "best"]
    table = Table("Title", "Caption.", ["label", "a", "b", "by"], [row], csv_only=1)
    assert table.csv() == "label,a,b,a_low,a_high,b_low,b_high,by\nm,2.0,5.0,1.0,3.0,,,best\n"
    assert str(table).splitlines()[-1].split() == ["m", "2.0", "[1.0,", "3.0]", "5.0"]


def test_rows_keep_their_types_beside_gaps_and_repeated_names():
    cells = [["007", 1, Number(0.1 + 0.2)], [None, None, None]]
    table = Table("Title", "Caption.", ["a", "a", "b"], cells)
    assert table.columns == ["a", "a", "b"]
    assert repr(table.rows) == "[['007', 1, 0.3], [None, None, None]]"
    assert table.csv() == "a,a,b\n007,1,0.3\n,,\n"
    assert str(table).splitlines()[1:] == ["  a    a    b", "  007  1  0.3", "  –    –    –"]
    assert table.to_pandas()["b"].dtype == float
