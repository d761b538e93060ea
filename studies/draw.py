"""Draws each study's report from its tables into report/, and copies its curves into the docs."""

import shutil
from pathlib import Path

from vdqn_lightning.results import build_report

ROOT = Path(__file__).parents[1]

for scores in sorted(ROOT.glob("studies/*/scores.csv")):
    study = scores.parent
    report = build_report(study)
    page = report.write(ROOT / "report" / study.name)
    shutil.copy(page.with_name("fig8_training_curves.png"), ROOT / f"docs/img/{study.name}.png")
    print(page, *report.conclusions, sep="\n")
