"""Draws each study's report from its tables into report/, and copies the curves that docs show."""

import shutil
from pathlib import Path

from vdqn_lightning.results import build_report

ROOT = Path(__file__).parents[1]
RESULTS = (ROOT / "docs/results.md").read_text("utf-8")

for scores in sorted(ROOT.glob("studies/*/scores.csv")):
    study = scores.parent
    report = build_report(study, reference=next(study.glob("reference.csv"), None))
    page = report.write(ROOT / "report" / study.name)
    if (figure := f"img/{study.name}.png") in RESULTS:
        shutil.copy(page.with_name("fig8_training_curves.png"), ROOT / "docs" / figure)
    print(page, *report.conclusions, sep="\n")
