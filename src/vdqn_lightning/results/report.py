"""A report: read from run folders, printed, and written to a folder."""

import base64
import os
import textwrap
from collections.abc import Iterable
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2

from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.wording import counted, printable
from vdqn_lightning.results.draw.output import require_writable, write_files
from vdqn_lightning.results.draw.published import ATARI100K_MEDIANS
from vdqn_lightning.results.draw.table import Table
from vdqn_lightning.results.draw.tables import make_tables
from vdqn_lightning.results.options import checked
from vdqn_lightning.results.read.folders import TUNING_FILE
from vdqn_lightning.results.read.references import read_references
from vdqn_lightning.results.stats.caveats import find_warnings
from vdqn_lightning.results.stats.conclusions import conclude
from vdqn_lightning.results.stats.study import Study, read_study

Folder = str | os.PathLike[str]

_PRINTED = (
    *("summary", "table1_as_printed", "videopinball", "comparisons", "other_environments"),
    *("tuning", "ranking", "verdicts"),
)
_WITHOUT_LATEX = ("settings", "scores", "curves", "runs", "left_out", "tuning")
_MAX_PRINTED = 30  # Of the verdicts, and of what was left out.


class Report:
    """Made by `build_report`. `print(report)` gives the summary that the command prints.

    `tables` holds each `Table` by the name of its file, `conclusions` the verdicts in plain
    sentences, and `warnings` what else a reader must know.
    """

    def __init__(self, study: Study) -> None:
        self._study = study
        self.conclusions: list[str] = list(map(printable, conclude(study)))
        self.warnings: list[str] = list(dict.fromkeys(map(printable, find_warnings(study))))

    @cached_property
    def tables(self) -> dict[str, Table]:
        always = {"summary", *(["verdicts"] if len(self._study.methods) > 1 else [])}
        tables = make_tables(self._study).items()
        return {name: table for name, table in tables if len(table.frame) or name in always}

    @property
    def _filled(self) -> dict[str, Table]:
        return {name: table for name, table in self.tables.items() if len(table.frame)}

    def write(self, folder: Folder) -> Path:
        """Write the page, the tables and the figures. Gives the path of `index.html`."""
        out = Path(folder).expanduser()
        if self._study.saved and out.resolve() == self._study.saved:
            raise InputError(
                f"{out} holds the tables that this report is drawn from, which may be all that is "
                "left of the runs. Choose another --out."
            )
        files = {f"{name}.csv": table.csv().encode() for name, table in self.tables.items()}
        if str(out.resolve() / TUNING_FILE) in set(self._study.trials["file"]):
            del files[TUNING_FILE]  # It is the comparison's own record.
        for name in sorted(self._filled.keys() - _WITHOUT_LATEX):
            files[f"{name}.tex"] = self.tables[name].latex().encode()
        require_writable(out, {*files, "index.html"})  # Refuse before the slow drawing.

        from vdqn_lightning.results.draw import canvas, figures  # Matplotlib is slow to load.

        pictures = canvas.render(figures.plots(self._study))
        for name, picture in pictures.items():
            files |= {f"{name}.{kind}": picture[kind] for kind in ("png", "pdf")}
        details = {k: part for k, part in {**pictures, **self._filled}.items() if k != "curves"}
        template = resources.files(__package__).joinpath("draw/page.html").read_text("utf-8")
        page = jinja2.Template(template, autoescape=True).render(
            introduction=self._introduction(),
            leading={k: details.pop(k) for k in ("differences", "method_ranking") if k in details},
            conclusions=self.conclusions,
            warnings=self.warnings,
            tuning=details.pop("tuning", None),
            details=details,
            base64=base64.b64encode,
        )
        write_files(out, files | {"index.html": page.encode()})
        return out / "index.html"

    def __repr__(self) -> str:
        printed = {name: self._filled[name] for name in _PRINTED if name in self._filled}
        if len(self._study.verdicts) > _MAX_PRINTED:
            del printed["verdicts"]
        blocks = [self._introduction(), *map(str, printed.values())]
        if "left_out" in self.tables:
            lines = [printable(f"  {what}: {why}") for what, why in self.tables["left_out"].rows]
            blocks.append("\n".join([f"Left out ({len(lines):,}):", *lines[:_MAX_PRINTED]]))
        if self.warnings:
            blocks.append("\n".join(["Warnings:", *(f"  {line}" for line in self.warnings)]))
        return "\n\n".join([*blocks, "\n".join(self.conclusions)])

    def _introduction(self) -> str:
        text = f"From {counted(len(self._study.runs), 'run')}. {self._study.scoring}"
        if self._study.options.paper:
            text += (
                " Rows marked as published hold the scores of arXiv 2011.08649 (one run a game, "
                "200M frames). They were not measured with this package."
            )
        if self._study.runs["is_atari100k"].any():
            text += f" {ATARI100K_MEDIANS}"
        return textwrap.fill(text, 100)


def build_report(
    folders: Folder | Iterable[Folder] = (),
    *,
    paper: bool = False,
    reference: str | os.PathLike[str] | None = None,
    score_by: str | None = None,
    baseline: str | None = None,
    methods: str | Iterable[str] | None = None,
    at_steps: int | str | None = None,
    smooth: int | str | None = None,
) -> Report:
    """Read the runs at any depth under `folders`. The options are those of `vdqn report`.

    `methods` and `baseline` take labels, and the presets and files that `compare` takes.

    `reference` defaults to `paper` and `score_by` to `final`, or for Atari-100k to `noop` and
    `last`. Where the folders hold no run but the tables of a report, every option defaults to what
    it was in that report.

    Raises `ValueError` if an option is wrong, or if the folders hold no usable run.
    """
    several = [folders] if isinstance(folders, str | os.PathLike) else folders
    paths = [Path(folder).expanduser() for folder in several]
    if not paths and not paper:
        raise InputError("There is nothing to report. Name run folders, or give --paper.")
    given = checked(paper=paper or None, reference=reference, score_by=score_by, smooth=smooth)
    given |= checked(baseline=baseline, methods=methods, at_steps=at_steps)
    return Report(read_study(paths, **given))


def check_request(out: Path, **options: Any) -> None:
    """Refuse a wrong option or a wrong folder for the report, before the runs exist."""
    if reference := checked(**options).get("reference"):
        read_references(reference)
    require_writable(out)
