"""The scores printed in arXiv 2011.08649, and where its tables disagree with each other."""

from collections.abc import Collection, Sequence

import numpy as np

from vdqn_lightning.core.games import read_table
from vdqn_lightning.results.logs import Floats
from vdqn_lightning.results.methods import PAPER_LABELS, Method, unused_name
from vdqn_lightning.results.statistics import AGGREGATES, aggregate
from vdqn_lightning.results.table import Cell, Number, Table

PUBLISHED_STEPS = 50_000_000
_ODD_GAME = "VideoPinball"


def published_methods(games: Collection[str], own: Sequence[Method]) -> list[Method]:
    """Table 4's raw scores on those of `games` that it has; on all its games if it has none."""
    rows = read_table("paper")
    rows = [row for row in rows if row["game"] in games] or rows
    return [
        Method(
            unused_name(f"{label} (published)", own),
            label,
            {row["game"]: np.array([float(row[_column(label)])]) for row in rows},
        )
        for label in PAPER_LABELS
    ]


def table1_as_printed() -> Table:
    cells: list[list[Cell]] = []
    for label in PAPER_LABELS:
        values = aggregate([[percent] for percent in _printed(label)])
        cells.append([f"{label} (published)", *(Number(v, 0, "%") for v in values), "paper"])
    return Table(
        "Table 1 as printed",
        "Computed from the percentages in the paper's Table 3, over its 55 games. Do not compare "
        f"them with normalized scores from anywhere else: {_ODD_GAME} is at fault in them.",
        ["label", *AGGREGATES, "reference"],
        cells,
        csv_only=1,
    )


def videopinball() -> Table:
    rows = read_table("paper")
    index = [row["game"] for row in rows].index(_ODD_GAME)
    random, human = _values("random"), _values("human")
    cells: list[list[Cell]] = []
    for label in PAPER_LABELS:
        raw = _values(_column(label))
        for source, percents in (
            ("Table 3 as printed", _printed(label)),
            ("Eq. 12 on Table 4", 100 * (raw - random) / (human - random)),
            ("Eq. 12 with |human - random|", 100 * (raw - random) / abs(human - random)),
        ):
            values = [percents[index], *aggregate([[percent] for percent in percents])]
            numbers = [Number(value, 1, "%") for value in values]
            cells.append([f"{label} (published)", source, *numbers, "paper"])
    of_zero = 100 * -random[index] / (human[index] - random[index])
    return Table(
        f"The {_ODD_GAME} discrepancy",
        f"The paper's human score for {_ODD_GAME} ({human[index]:,.1f}) is below its random score "
        f"({random[index]:,.1f}), so Eq. 12 turns a better score into a worse one. Table 3 prints "
        f"{_printed('DDQN')[index]:.0f}% for every method; a raw score of 0 gives {of_zero:.1f}%. "
        "This report divides by the absolute gap. Aggregates are over the paper's 55 games.",
        ["label", "source", _ODD_GAME, *AGGREGATES, "reference"],
        cells,
        csv_only=1,
    )


def _column(label: str) -> str:
    return label.lower().replace("-", "")


def _printed(label: str) -> Floats:
    return _values(f"{_column(label)}_percent")


def _values(column: str) -> Floats:
    return np.array([float(row[column]) for row in read_table("paper")])
