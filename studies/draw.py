"""Draws each study's report from its tables into report/, and the figures that the docs show."""

import shutil
from pathlib import Path

import yaml
from matplotlib.figure import Figure

from vdqn_lightning.results import Report, build_report

ROOT = Path(__file__).parents[1]
PANELS = {  # The titles in the exploration study's figure, by the name of the report.
    "exploration": "Eight tasks that served to tune",
    "exploration_unseen": "Four tasks set aside",
}


def publish(study: Path, methods: list[str] | None = None) -> dict[str, Report]:
    """Each reference file scales one part of the tasks, which gets a report of its own."""
    reports = {}
    for reference in sorted(study.glob("reference*.csv")) or [None]:
        name = reference.stem.replace("reference", study.name) if reference else study.name
        reports[name] = report = build_report(study, reference=reference, methods=methods)
        page = report.write(ROOT / "report" / name)
        if name == "pong":
            shutil.copy(page.with_name("fig8_training_curves.png"), ROOT / "docs/img/pong.png")
        print(page, *report.conclusions, sep="\n")
    return reports


def publish_exploration(study: Path) -> None:
    methods = list(yaml.safe_load((study / "suite.yaml").read_text("utf-8"))["methods"])
    summaries = {
        PANELS[name]: report.tables["summary"].to_pandas().set_index("label")
        for name, report in publish(study, methods).items()
    }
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
    else:
        publish(study)
