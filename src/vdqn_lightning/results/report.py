"""A report: read from run folders, printed, and written to a folder."""

import os
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from vdqn_lightning.core.errors import InputError
from vdqn_lightning.results.conclusions import conclude
from vdqn_lightning.results.methods import MAX_DRAWN
from vdqn_lightning.results.output import require_free, write_files
from vdqn_lightning.results.page import page
from vdqn_lightning.results.request import read_count, read_score_by
from vdqn_lightning.results.study import Study, read_study
from vdqn_lightning.results.table import Table
from vdqn_lightning.results.tables import make_tables
from vdqn_lightning.results.wording import counted, printable

if TYPE_CHECKING:
    from vdqn_lightning.results.canvas import Rendered

Folder = str | os.PathLike[str]

# These tables are printed, and stand ahead of most figures on the page.
_PRINTED = (
    *("summary", "table1_as_printed", "videopinball", "comparisons", "other_environments"),
    *("ranking", "verdicts"),
)
_LEADING = ("fig8_training_curves", "verdicts", "ranking", "fig4_normalized_curves")
_WITHOUT_LATEX = ("settings", "scores", "curves", "runs", "left_out")
_VERDICTS_PRINTED = 30
_OMISSIONS_PRINTED = 20


class Report:
    """Made by `build_report`. `print(report)` gives the summary that the command prints.

    `tables` holds each `Table` by the name of its file, `conclusions` the verdicts in plain
    sentences, and `warnings` what else a reader must know.
    """

    def __init__(self, study: Study) -> None:
        self._study = study
        always = {"summary", "scores", *(["verdicts"] if len(study.methods) > 1 else [])}
        self.tables: dict[str, Table] = {
            name: table
            for name, table in make_tables(study).items()
            if table.cells or name in always
        }
        self.conclusions: list[str] = conclude(study)
        self.warnings: list[str] = list(study.warnings)
        if sum(not method.is_published for method in study.methods) > MAX_DRAWN:
            self.warnings.append(f"Figures show the first {MAX_DRAWN} methods; tables show all.")

    def write(self, folder: Folder) -> Path:
        """Write the page, the tables and the figures. Gives the path of `index.html`."""
        out = Path(folder).expanduser()
        if self._study.saved and out.resolve() == self._study.saved.resolve():
            raise InputError(
                f"{out} holds the tables that this report is drawn from, which may be all that is "
                "left of the runs. Choose another --out."
            )
        files = {}
        for name, table in self.tables.items():
            files[f"{name}.csv"] = table.csv().encode()
            if table.cells and name not in _WITHOUT_LATEX:
                files[f"{name}.tex"] = table.latex().encode()
        require_free(out, {*files, "index.html"})  # Refuse before the slow drawing.

        from vdqn_lightning.results.figures import draw_figures  # Matplotlib is slow to load.

        pictures = draw_figures(self._study)
        for name, picture in pictures.items():
            files |= {f"{name}.png": picture.png, f"{name}.pdf": picture.pdf}
        tables = {n: table for n, table in self.tables.items() if table.cells and n != "curves"}
        first = {name: tables.pop(name) for name in (*_PRINTED, "left_out") if name in tables}
        parts: dict[str, Table | Rendered] = {**first, **pictures, **tables}
        leading = {name: parts.pop(name) for name in _LEADING if name in parts and self._study.runs}
        text = page(self._introduction(), self.conclusions, self.warnings, leading, parts)
        files["index.html"] = text.encode()
        write_files(out, files)
        return out / "index.html"

    def __repr__(self) -> str:
        blocks = [self._introduction()]
        printed = {n: self.tables[n] for n in _PRINTED if n in self.tables and self.tables[n].cells}
        if len(self._study.verdicts) > _VERDICTS_PRINTED:
            del printed["verdicts"]
        blocks += map(str, printed.values())
        if "left_out" in self.tables:
            rows = self.tables["left_out"].rows
            lines = [printable(f"  {what}: {why}") for what, why in rows[:_OMISSIONS_PRINTED]]
            if len(rows) > _OMISSIONS_PRINTED:
                lines.append(f"  and {len(rows) - _OMISSIONS_PRINTED:,} more, in left_out.csv")
            blocks.append("\n".join(["Left out:", *lines]))
        if self.warnings:
            blocks.append("\n".join(["Warnings:", *(f"  {line}" for line in self.warnings)]))
        return "\n\n".join([*blocks, "\n".join(self.conclusions)])

    def _introduction(self) -> str:
        study = self._study
        sentences = []
        if own := [method for method in study.methods if not method.is_published]:
            games = {run.game for run in study.runs}
            sentences.append(
                f"{counted(len(study.runs), 'run')} of {counted(len(own), 'method')} on "
                f"{counted(len(games), 'environment')}. {study.scoring}"
            )
        if study.options.paper:
            sentences.append(
                "Rows marked as published hold the scores of arXiv 2011.08649 (one run a game, "
                "200M frames). They were not measured with this package."
            )
        return textwrap.fill(" ".join(sentences), 100)


def build_report(
    folders: Folder | Iterable[Folder] = (),
    *,
    paper: bool = False,
    reference: str | os.PathLike[str] | None = None,
    score_by: str | None = None,
    baseline: str | None = None,
    at_steps: int | str | None = None,
    smooth: int | str | None = None,
) -> Report:
    """Read the runs at any depth under `folders`. The options are those of `vdqn report`.

    `reference` defaults to `paper` and `score_by` to `best`. Where the folders hold no run but the
    tables of a report, every option defaults to what it was in that report.

    Raises `ValueError` if an option is wrong, or if the folders hold no usable run.
    """
    several = [folders] if isinstance(folders, str | os.PathLike) else folders
    paths = [Path(folder).expanduser() for folder in several]
    if not paths and not paper:
        raise InputError("There is nothing to report. Name run folders, or give --paper.")
    options = {
        "paper": paper or None,
        "reference": reference and os.fspath(reference),
        "score_by": read_score_by(score_by),
        "baseline": baseline,
        "at_steps": read_count("at_steps", at_steps),
        "smooth": read_count("smooth", smooth),
    }
    return Report(read_study(paths, **{key: v for key, v in options.items() if v is not None}))
