"""A report: read from run folders, printed, and written to a folder."""

import os
import textwrap
from collections.abc import Iterable
from pathlib import Path

from vdqn_lightning.config.scalars import shown, to_count
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.core.games import TABLES
from vdqn_lightning.results.methods import MAX_DRAWN
from vdqn_lightning.results.output import require_free, write_files
from vdqn_lightning.results.page import page
from vdqn_lightning.results.study import Options, Study, read_study
from vdqn_lightning.results.table import Table
from vdqn_lightning.results.tables import make_tables
from vdqn_lightning.results.wording import counted, printable

Folder = str | os.PathLike[str]

_ALWAYS_WRITTEN = ("summary", "scores")
# These tables are printed, and stand ahead of the figures on the page.
_PRINTED = ("summary", "table1_as_printed", "videopinball", "comparisons", "other_environments")
_WITHOUT_LATEX = ("settings", "scores", "runs", "left_out")
_OMISSIONS_PRINTED = 20


class Report:
    """Made by `build_report`. `print(report)` gives the summary that the command prints.

    `tables` holds each `Table` by the name of its file, and `warnings` what a reader must know.
    """

    def __init__(self, study: Study) -> None:
        self._study = study
        self.tables: dict[str, Table] = {
            name: table
            for name, table in make_tables(study).items()
            if table.cells or name in _ALWAYS_WRITTEN
        }
        self.warnings: list[str] = list(study.warnings)
        if sum(not method.is_published for method in study.methods) > MAX_DRAWN:
            self.warnings.append(f"Figures show the first {MAX_DRAWN} methods; tables show all.")

    def write(self, folder: Folder) -> Path:
        """Write the page, the tables and the figures. Gives the path of `index.html`."""
        out = Path(folder).expanduser()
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
        tables = {name: table for name, table in self.tables.items() if table.cells}
        first = {name: tables.pop(name) for name in (*_PRINTED, "left_out") if name in tables}
        text = page(self._introduction(), self.warnings, {**first, **pictures, **tables})
        files["index.html"] = text.encode()
        write_files(out, files)
        return out / "index.html"

    def __repr__(self) -> str:
        blocks = [self._introduction()]
        blocks += [str(t) for name, t in self.tables.items() if name in _PRINTED and t.cells]
        if "left_out" in self.tables:
            rows = self.tables["left_out"].rows
            lines = [printable(f"  {what}: {why}") for what, why in rows[:_OMISSIONS_PRINTED]]
            if len(rows) > _OMISSIONS_PRINTED:
                lines.append(f"  and {len(rows) - _OMISSIONS_PRINTED:,} more, in left_out.csv")
            blocks.append("\n".join(["Left out:", *lines]))
        if self.warnings:
            blocks.append("\n".join(["Warnings:", *(f"  {line}" for line in self.warnings)]))
        return "\n\n".join(blocks)

    def _introduction(self) -> str:
        study = self._study
        sentences = []
        if own := [method for method in study.methods if not method.is_published]:
            games = {run.game for run in study.runs}
            sentences.append(
                f"{counted(len(study.runs), 'run')} of {counted(len(own), 'method')} on "
                f"{counted(len(games), 'environment')}."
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
    reference: str = "paper",
    score_by: str = "best",
    baseline: str | None = None,
    at_steps: int | str | None = None,
) -> Report:
    """Read the runs at any depth under `folders`. The options are those of `vdqn report`.

    Raises `ValueError` if an option is wrong, or if the folders hold no usable run.
    """
    several = [folders] if isinstance(folders, str | os.PathLike) else folders
    paths = [Path(folder).expanduser() for folder in several]
    if not paths and not paper:
        raise InputError("There is nothing to report. Name run folders, or give --paper.")
    options = Options(
        paper=paper,
        reference=_choice("reference", reference, list(TABLES)),
        score_by=_choice("score_by", score_by, ["best", "last"]),
        baseline=baseline,
        at_steps=None if at_steps is None else _steps(at_steps),
    )
    return Report(read_study(paths, options))


def _choice(name: str, value: str, choices: list[str]) -> str:
    if value not in choices:
        raise InputError(f"--{name} must be {' or '.join(choices)}, not {shown(value)}.")
    return value


def _steps(value: int | str) -> int:
    try:
        steps = to_count(value)
    except ValueError as error:
        raise InputError(f"--at_steps {error}.") from None
    if steps < 1:
        raise InputError(f"--at_steps must be at least 1, not {steps}.")
    return steps
