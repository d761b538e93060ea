"""Published figures, and where the tables of arXiv 2011.08649 disagree with each other."""

from functools import partial

import pandas as pd

from vdqn_lightning.core.games import read_table
from vdqn_lightning.results.draw.table import Table, in_words
from vdqn_lightning.results.stats.bootstrap import AGGREGATES
from vdqn_lightning.results.stats.study import PAPER_COLUMNS

ATARI100K_MEDIANS = (
    "Over all 26 games of Atari-100k, the published median normalized scores are 31% for DrQ(ε), "
    "68% for SR-SPR and 92% for BBF (Schwarzer et al., 2023, arXiv 2305.19452)."
)
_ODD_GAME = "VideoPinball"
_PRINTED = "Table 3 as printed"


def tables() -> dict[str, Table]:
    paper = pd.DataFrame(read_table("paper")).set_index("game").astype(float)
    random, gap, odd = paper["random"], paper["human"] - paper["random"], paper.loc[_ODD_GAME]
    rows = [
        [f"{label} (published)", source, percents[_ODD_GAME], *_aggregates(percents)]
        for label, column in PAPER_COLUMNS.items()
        for source, percents in (
            (_PRINTED, paper[f"{column}_percent"]),
            ("Eq. 12 on Table 4", 100 * (paper[column] - random) / gap),
            ("Eq. 12 with |human - random|", 100 * (paper[column] - random) / abs(gap)),
        )
    ]
    frame = pd.DataFrame(rows, columns=["label", "source", _ODD_GAME, *AGGREGATES])
    printed = frame.loc[frame["source"] == _PRINTED, ["label", *AGGREGATES]]
    in_percent = partial(in_words, **dict.fromkeys(frame.columns, "%"))
    return {
        "table1_as_printed": Table(
            "Table 1 as printed",
            "Computed from the percentages in the paper's Table 3, over its 55 games. Do not "
            f"compare them with normalized scores from elsewhere: {_ODD_GAME} is at fault in them.",
            printed.assign(reference="paper"),
            in_percent,
        ),
        "videopinball": Table(
            f"The {_ODD_GAME} discrepancy",
            f"The paper's human score for {_ODD_GAME} ({odd['human']:,.1f}) is below its random "
            f"score ({odd['random']:,.1f}), so Eq. 12 turns a better score into a worse one. Table "
            f"3 prints {odd['ddqn_percent']:.0f}% for every method; a raw score of 0 gives "
            f"{-100 * odd['random'] / gap[_ODD_GAME]:.1f}%. This report divides by the absolute "
            "gap. Aggregates are over the paper's 55 games.",
            frame.assign(reference="paper"),
            in_percent,
        ),
    }


def _aggregates(percents: pd.Series) -> tuple[float, ...]:
    quarter = len(percents) // 4
    return percents.median(), percents.mean(), percents.sort_values()[quarter:-quarter].mean()
