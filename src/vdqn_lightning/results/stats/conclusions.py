"""The few plain sentences that stand on a report's page and end its printed summary."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from vdqn_lightning.core.clean_splits import fewest_seeds
from vdqn_lightning.core.wording import decimals, listed
from vdqn_lightning.results.read.settings import WITH_SIGMA
from vdqn_lightning.results.stats import intervals
from vdqn_lightning.results.stats.study import Study

PAPER_BAND = (0.01, 0.1)  # The paper chose c so that the exploration rate lies in here.
_MAX_SPELLED_OUT = 15  # Four methods on three games. More verdicts than this are counted instead.


def conclude(study: Study) -> Iterator[str]:
    verdicts, shared = study.own_verdicts, max(study.comparisons, 1)
    if study.by_training:
        yield "There is no verdict before the first evaluation. The curves show training's returns."
    elif verdicts.empty:
        yield "There is no verdict, which needs runs of a method and its baseline on the same game."
    elif len(verdicts) <= _MAX_SPELLED_OUT:
        for v in verdicts.itertuples():
            yield _spelled_out(v, shared) + _failures(verdicts.loc[[v.Index]])
    else:
        for _, own in verdicts.groupby("pair", sort=False):
            games = own.groupby("verdict")["game"].agg(listed)
            tally = "; ".join(games.index + " on " + games)
            yield "Against {1}, {0} is ".format(*own["names"].iloc[0]) + f"{tally}.{_failures(own)}"
        yield "The runs rule out any difference beyond the ends of its interval in verdicts.csv."
    fewest = fewest_seeds(shared)
    if (verdicts["runs"] + verdicts["baseline_runs"]).max() < 2 * fewest:
        yield f"With fewer than {fewest} seeds per method, even a clean split could be chance."
    runs = study.runs.assign(rate=study.points.groupby("run")["exploration_rate"].mean())
    rates = runs[runs["role"] == WITH_SIGMA].groupby(["label", "game"], sort=False)["rate"].mean()
    if idle := [" on ".join(names) for names in rates.index[rates < PAPER_BAND[0]]]:
        yield (
            f"σ changed almost no action (under {PAPER_BAND[0]:.0%}) for {listed(idle, 4)}, which "
            "says little about whether σ can help. Try a larger explore.c."
        )


def _spelled_out(v: Any, comparisons: int) -> str:
    relation = "undecided against" if v.verdict == "undecided" else f"{v.verdict} than"
    start = f"On {v.game}, {v.label} is {relation} {v.baseline}:"
    if v.low == v.high:
        return f"{start} all scores are equal."
    # Enough decimals to show on which side of 0 a decided interval's nearer end lies.
    nearer = min(abs(v.low), abs(v.high)) if v.verdict != "undecided" else 1
    form = f"z,.{max(decimals(v.difference, v.low, v.high), decimals(nearer) - 2)}f"
    start += f" the difference is {v.difference:+{form}}"
    if math.isnan(v.low):
        return f"{start}, and a single run gives no interval."
    sentence = f"{start} (95% interval {v.low:+{form}} to {v.high:+{form}})."
    if v.verdict != "undecided":
        return sentence
    seeds = intervals.seeds_needed(v.raw, v.baseline_raw, comparisons)
    needed = f"about {seeds}" if seeds else f"more than {intervals.MAX_SEEDS:,}"
    # An end that was moved to 0, for want of evidence, is no measured limit.
    ends = {"gain": v.high, "loss": -v.low}
    limits = " and ".join(
        f"a {side} of more than {end:{form}}" for side, end in ends.items() if end
    )
    ruled_out = f" The runs rule out {limits}." if limits else ""
    return (
        f"{sentence}{ruled_out} A difference of the size seen would need {needed} seeds per method."
    )


def _failures(verdicts: pd.DataFrame) -> str:
    parts = [
        f"{failed} of {verdicts[side + 'runs'].sum()} runs of {name}"
        for side, name in zip(("", "baseline_"), verdicts["names"].iloc[0], strict=True)
        if (failed := verdicts[side + "failed"].sum())
    ]
    counted = f" This counts {' and '.join(parts)} as failed, with the worst score on that game."
    return counted if parts else ""
