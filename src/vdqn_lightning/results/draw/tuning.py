"""The table of a comparison's trials, under sentences on what a reader must know of them."""

import pandas as pd

from vdqn_lightning.core.wording import printable
from vdqn_lightning.results.draw.table import Table, in_words


def tuning_table(trials: pd.DataFrame) -> Table:
    """`trials` are rows of `read_tuning`."""
    sentences = ["Each method's trials ran on seeds of their own, and count in no verdict."]
    for winner in trials[trials["edge"] != ""].itertuples():
        sentences.append(
            f"The winner of {winner.label} lies at an edge of the grid tried, so a better setting "
            f"may lie beyond it: {winner.edge}. Try more trials, or a wider grid."
        )
    counts = trials.groupby("label", sort=False)[["failed", "runs"]].sum()
    for label, failed, runs in counts[counts["failed"] > 0].itertuples():
        sentences.append(f"In the trials of {label}, {failed} of {runs} runs failed.")
    return Table("Tuning", printable(" ".join(sentences)), trials.drop(columns="file"), _show)


def _show(trials: pd.DataFrame) -> pd.DataFrame:
    """Without the columns that are empty."""
    marked = trials.assign(chosen=trials["chosen"].map({True: "winner", False: ""}))
    return in_words(marked.mask(marked.isin([""])))
