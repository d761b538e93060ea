"""Draws each study's report from its tables into report/, and the figures that the docs show."""

import shutil
from pathlib import Path

import yaml
from matplotlib.figure import Figure

from vdqn_lightning.results import Report, build_report

ROOT = Path(__file__).parents[1]
PARTS = (  # Of the exploration study: the report's name, its reference file, and the panel's title.
    ("exploration", "reference.csv", "Eight tasks that served to tune"),
    ("exploration_unseen", "reference_unseen.csv", "Four tasks set aside"),
)


def publish(name: str, report: Report) -> None:
    page = report.write(ROOT / "report" / name)
    if name == "pong":
        shutil.copy(page.with_name("fig8_training_curves.png"), ROOT / "docs/img/pong.png")
    print(page, *report.conclusions, sep="\n")


def publish_exploration(study: Path) -> None:
    """Each reference file scales one part of the tasks, which keeps the unseen ones apart."""
    methods = list(yaml.safe_load((study / "suite.yaml").read_text("utf-8"))["methods"])
    summaries = {}
    for name, file, title in PARTS:
        publish(name, report := build_report(study, reference=study / file, methods=methods))
        summaries[title] = report.tables["summary"].to_pandas().set_index("label")
    order = next(iter(summaries.values())).iqm.sort_values().index
    figure = Figure(figsize=(8, 2.9), layout="constrained")
    for axes, title in zip(figure.subplots(1, 2, sharey=True), summaries, strict=True):
        summary = summaries[title].loc[order]
        axes.hlines(order, summary.iqm_low, summary.iqm_high)
        axes.scatter(summary.iqm, order)
        axes.set(title=title, xlim=(0, 100))
        axes.grid(axis="y", color="0.92")
        axes.set_axisbelow(True)
    figure.supxlabel("Area under the curve, in % from random play to the best return", size=10)
    figure.savefig(ROOT / "docs/img/exploration_ranking.png", dpi=130)


for scores in sorted(ROOT.glob("studies/*/scores.csv")):
    if (study := scores.parent).name == "exploration":
        publish_exploration(study)
    elif references := sorted(study.glob("reference*.csv")):
        for file in references:
            name = file.stem.replace("reference", study.name)
            publish(name, build_report(study, reference=file))
    else:
        publish(study.name, build_report(study))
