import io
import json
import shutil

import numpy as np
import pytest

from vdqn_lightning.core.errors import InputError
from vdqn_lightning.results import build_report
from vdqn_lightning.results.draw import canvas


def render_quickly(plots):
    """A small PNG of the panels, and the caption in place of the PDF."""
    pictures = {}
    for name, _, caption, figure in plots:
        figure.savefig(png := io.BytesIO(), format="png", dpi=40)
        pictures[name] = {"png": png.getvalue(), "pdf": caption.encode(), "inches": 1}
    return pictures


@pytest.mark.slow
def test_two_tables_give_the_same_verdicts_and_figures(root, make_run, keep, tmp_path, monkeypatch):
    monkeypatch.setattr(canvas, "render", render_quickly)
    generator = np.random.default_rng(0)
    methods = {"=mine, 1": {}, "NA": {"explore__c": 0}, "007": {"loss__sigma": "none"}}
    for label, settings in methods.items():
        for game in ("Pong", "Task-v0"):
            for seed in range(2):
                returns = generator.normal(size=22 if seed else 3)
                status = "finished" if seed else "stopped"
                own = {"status": status, "train__total_steps": 22_000, **settings}
                folder = make_run(label, game, returns, seed, **own)
    (folder / "run.json").write_text(json.dumps({"format_version": 1, "diverged_at": 7}))
    reference = tmp_path / "mine.csv"
    reference.write_text("game,low,high\nTask-v0,-1,2\nPong,-3,0.5\n")
    first = build_report(root, score_by="final", reference=reference, smooth=4, baseline="NA")
    before = first.write(tmp_path / "before").parent
    shutil.rmtree(root)
    reference.unlink()

    again = build_report(keep(first))
    after = again.write(tmp_path / "after").parent
    assert again.conclusions == first.conclusions
    names = {path.name for path in before.iterdir()}
    assert {"verdicts.csv", "fig4_normalized_curves.png", "sigma.png"} < names
    for name in names - {"settings.csv", "runs.csv", "index.html", ".vdqn-report"}:
        assert (after / name).read_bytes() == (before / name).read_bytes(), name


@pytest.mark.slow
def test_the_tables_can_be_scored_in_another_way(root, make_run, keep):
    make_run("V-DQN", "Pong", [1, 8, 3])
    make_run("V-DQN", "Pong", [5], 1, status="stopped")
    make_run("V-DQN", "Pong", [], 2, status="failed")
    kept = keep(build_report(root, paper=True, reference="noop"))
    for options in ({}, {"score_by": "area"}, {"at_steps": 1000}, {"at_steps": 2000}):
        expected = build_report(root, paper=True, reference="noop", **options)
        assert build_report(kept, **options).tables["scores"].rows == expected.tables["scores"].rows


def test_the_curves_table_has_a_row_an_evaluation_and_stays_small(root, make_run):
    generator = np.random.default_rng(0)
    returns = generator.normal(-200, 50, 50)
    folder = make_run("TD-DQN", "Acrobot-v1", returns)
    sigma = generator.random(250)
    lines = [
        {"agent_steps": 200 * count, "value/sigma_mean": x, "explore/nongreedy_rate": x / 9}
        for count, x in enumerate(sigma, start=1)
    ]
    (folder / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    table = build_report(root).tables["curves"]
    frame = table.to_pandas()
    assert frame["agent_steps"].tolist() == list(range(1000, 50_001, 1000))
    assert frame["return_mean"].to_numpy() == pytest.approx(returns)
    assert frame["sigma"].to_numpy() == pytest.approx(sigma.reshape(50, 5).mean(axis=1), rel=5e-3)
    assert 100 * len(table.csv()) < 300_000


@pytest.mark.slow
def test_runs_beside_their_report_count_once(root, make_seeds, keep, records):
    make_seeds("V-DQN", [1, 2])
    first = build_report(root, score_by="area")
    keep(first, root)
    keep(first, root / "report")
    report = build_report(root)
    assert [row["score_by"] for row in records(report, "scores")] == ["final", "final"]
    assert "left_out" not in report.tables
    (left_out,) = records(build_report([root, keep(first)]), "left_out")
    assert "only if no run folder is found" in left_out["why"]


def test_a_report_is_not_written_over_its_source_nor_drawn_from_two(root, make_seeds, keep):
    make_seeds("V-DQN", [1])
    report = build_report(root)
    kept = keep(report)
    with pytest.raises(InputError, match="Choose another --out"):
        build_report(kept).write(kept)
    with pytest.raises(InputError, match="Name one report"):
        build_report([kept, keep(report, kept / "copy")])


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("scores", "V-DQN", "Renamed", "Renamed on Task-v0, seed 0.*no points"),
        ("scores", "41.5", "nan", "not finite"),
        ("scores", "final", "worst", "unknown score_by"),
        ("curves", "41.5", "many", "many"),
        ("curves", "return_mean", "return", "return_mean"),
        ("curves", '""steps"":3000', '""steps"":[]', "steps in the column about"),
    ],
)
def test_a_damaged_table_is_refused(root, make_seeds, keep, name, old, new, words):
    make_seeds("V-DQN", [41.5])
    path = keep(build_report(root)) / f"{name}.csv"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=words):
        build_report(path.parent)


def test_the_first_releases_scores_are_drawn_again_without_curves(tmp_path, records):
    rows = [
        f"{label},Pong,{seed},{score + seed},{(score + seed + 18) / 0.335},paper,best"
        for label, score in (("DDQN", -18.0), ("V-DQN", 15.5))
        for seed in (-1, 0, 1)
    ]
    header = "label,game,seed,raw,normalized,reference,score_by"
    (tmp_path / "scores.csv").write_text("\n".join([header, *rows]))
    report = build_report(tmp_path)
    summary = [(row["mean"], row["score_by"]) for row in records(report, "summary")]
    assert summary == [(pytest.approx(0, abs=1e-9), "best"), (100, "best")]
    assert report.conclusions[0].startswith("On Pong, V-DQN is better than DDQN")
