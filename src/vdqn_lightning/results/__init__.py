"""From run folders to verdicts, tables and figures. Needs neither torch nor Lightning."""

from vdqn_lightning.results.draw.table import Table
from vdqn_lightning.results.report import Report, build_report

__all__ = ["Report", "Table", "build_report"]
