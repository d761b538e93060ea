import base64
import csv
import subprocess
import sys
from html.parser import HTMLParser

import pytest

from vdqn_lightning.cli import main

ODD_LABEL = r"=_<script>$\oops{$ & 模型/.."


def report(*arguments):
    return main(["report", *map(str, arguments)])


@pytest.mark.slow
def test_the_report_is_whole_and_its_page_stands_alone(
    root, make_run, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr("vdqn_lightning.results.draw.canvas._DPI", 20)
    for seed in range(2):
        for label in ("DDQN", "TD-DQN", ODD_LABEL):
            make_run(label, "Pong", [-20, seed, 0], seed)
    out = tmp_path / "new" / "report"
    assert report(root, "--out", out, "--score_by", "last", "--reference", "noop") == 0
    assert "Table 1" in capsys.readouterr().out

    header, *rows = csv.reader((out / "summary.csv").read_text().splitlines())
    assert header[:8] == "label,games,runs,median,mean,iqm,median_low,median_high".split(",")  # noqa: SIM905
    assert header[-2:] == ["reference", "score_by"]
    assert [row[0] for row in rows] == ["DDQN", "TD-DQN", f"'{ODD_LABEL}"]
    assert float(rows[0][3]) == pytest.approx(100 * 20.7 / 35.3)
    assert rows[0][-2:] == ["noop", "last"]
    scores = (out / "scores.csv").read_text()
    assert scores.startswith("label,game,seed,raw,normalized,reference,score_by\n")
    assert {"summary", "table3_normalized", "table4_raw"} <= {p.stem for p in out.glob("*.tex")}

    pictures = {path.stem: path.read_bytes() for path in out.glob("*.png")}
    assert pictures.keys() == {
        *("aggregates", "performance_profiles", "sigma", "exploration_rate", "differences"),
        *("fig3_improvement_td-dqn", "improvement_script-oops"),
        *("fig4_normalized_curves", "fig8_training_curves"),
    }
    assert all((out / f"{name}.pdf").read_bytes().startswith(b"%PDF") for name in pictures)

    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((out / "index.html").read_text())
    assert ODD_LABEL in texts
    assert any(text.startswith("On Pong, TD-DQN is undecided") for text in texts)
    sections = [found["id"] for tag, found in tags if tag == "h2" and found]
    assert sections[:3] == ["differences", "method_ranking", "conclusions"]
    assert "script" not in dict(tags)
    links = [found[key] for _, found in tags for key in ("src", "href") if key in found]
    assert all(link.startswith(("#", "data:")) for link in links)
    embedded = {base64.b64decode(found["src"].split(",")[1]) for tag, found in tags if tag == "img"}
    assert embedded == set(pictures.values())


@pytest.mark.slow
def test_a_report_replaces_the_last_and_spares_other_files(root, make_run, capsys):
    folder = make_run("V-DQN", "CartPole-v1", [1, 2, 3])
    out = root / "report"
    assert report(root, "--out", out) == 0
    assert (out / "sigma.png").exists()
    (out / "mine.png").write_text("mine")
    (folder / "metrics.jsonl").unlink()
    assert report(root, "--out", out) == 0
    assert not (out / "sigma.png").exists()
    assert (out / "mine.png").read_text() == "mine"
    assert "Left out:" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--out out", "nothing to report"),
        ("--paper", "--out DIR"),
        ("missing --out out", "missing is not a folder"),
        ("site --out out", "Not part of a run: index.html"),
        ("--paper --out site", "index.html was not written by a report"),
        ("--paper --out site/index.html", "Cannot write to site/index.html"),
        ("--paper --out out --score_by first", "best or last"),
        ("--paper --out out --reference human", "paper or noop"),
        ("--paper --out out --at_steps soon", "whole number"),
        ("--paper --out out --smooth 0", "--smooth must be at least 1"),
        ("--paper --out out --at_steps 0", "at least 1"),
        ("--paper --out out --baseline DDQN", "DDQN (published)"),
        ("--paper --out out --methods V-DQN,XDQN", "XDQN is not a method"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(tmp_path, monkeypatch, capsys, arguments, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "index.html").write_text("mine")
    assert report(*arguments.split()) == 2
    assert words in capsys.readouterr().err
    assert [path.name for path in tmp_path.rglob("*")] == ["site", "index.html"]
    assert (tmp_path / "site" / "index.html").read_text() == "mine"


@pytest.mark.slow
def test_reporting_loads_neither_torch_nor_lightning():
    code = (
        "import sys, vdqn_lightning.cli.report, vdqn_lightning.results.draw.figures;"
        "import vdqn_lightning.results as results; results.build_report(paper=True);"
        "sys.exit(bool({'torch', 'lightning'} & sys.modules.keys()))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
