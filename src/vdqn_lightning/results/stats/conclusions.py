"""The few plain sentences that stand on a report's page and end its printed summary."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from vdqn_lightning.results.read.settings import WITH_SIGMA
from vdqn_lightning.results.stats import intervals
from vdqn_lightning.results.stats.scores import SCORES
from vdqn_lightning.results.stats.study import Study
from vdqn_lightning.results.wording import counted, listed, printable

PAPER_BAND = (0.01, 0.1)  # The paper chose c so that the exploration rate lies in here.
_MAX_SPELLED_OUT = 15  # Four methods on three games. More verdicts than this are counted instead.


def conclude(study: Study) -> list[str]:
    if study.runs.empty:
        return ["The published scores are one run per game, which is too few for a verdict."]
    parts = (_verdicts, _winners, _unused_sigma, _nothing_learned, _troubled_runs)
    return [printable(sentence) for part in parts for sentence in part(study)]


def _verdicts(study: Study) -> Iterator[str]:
    verdicts, shared = study.own_verdicts, study.comparisons
    if verdicts.empty:
        yield "There is no verdict, which needs a method and its baseline on the same game."
        return
    if len(verdicts) <= _MAX_SPELLED_OUT:
        yield from (_spelled_out(v, shared) + _failures([v]) for v in verdicts.itertuples())
    else:
        groups = [list(own.itertuples()) for _, own in verdicts.groupby("pair", sort=False)]
        yield from (_tallied(own, shared) + _failures(own) for own in groups[:_MAX_SPELLED_OUT])
        yield (
            f"verdicts.csv has all {len(verdicts):,} differences. The runs rule out any difference "
            "beyond the ends of its interval."
        )
    fewest = intervals.fewest_seeds(max(shared, 1))
    if (verdicts["runs"] + verdicts["baseline_runs"] < 2 * fewest).all():
        yield (
            f"With fewer than {fewest} seeds per method, even a clean split of the scores could be "
            "chance."
        )
    if shared and study.options.score_by == "best":
        yield (
            "These verdicts rest on each run's best evaluation, which favours noisy methods; "
            "--score_by final does not."
        )


def _spelled_out(v: Any, comparisons: int) -> str:
    relation = "undecided against" if v.verdict == "undecided" else f"{v.verdict} than"
    start, form = f"On {v.game}, {v.label} is {relation} {v.baseline}:", f"+z,.{v.digits}f"
    if v.low == v.high:
        return f"{start} all scores are equal."
    start += f" the difference is {v.difference:{form}}"
    if math.isnan(v.low):
        return f"{start}, and a single run gives no interval."
    sentence = f"{start} (95% interval {v.low:{form}} to {v.high:{form}})."
    if v.verdict == "undecided":
        sentence += f" The runs {_ruled_out(v)}."
        if v.difference:
            sentence += f" A difference of the size seen would need {_seeds([v], comparisons)}."
    return sentence


def _tallied(verdicts: Sequence[Any], comparisons: int) -> str:
    parts = [
        f"{word} on {_games(games)}"
        for word in ("better", "worse", "undecided")
        if (games := [v.game for v in verdicts if v.verdict == word])
    ]
    sentence = f"Against {verdicts[0].names[1]}, {verdicts[0].names[0]} is {'; '.join(parts)}."
    if undecided := [v for v in verdicts if v.verdict == "undecided" and v.low < v.high]:
        if len(undecided) <= 2:
            sentence += "".join(f" On {v.game}, the runs {_ruled_out(v)}." for v in undecided)
        sentence += f" A typical undecided difference would need {_seeds(undecided, comparisons)}."
    return sentence


def _ruled_out(v: Any) -> str:
    form = f"z,.{v.digits}f"
    return f"rule out a gain of more than {v.high:{form}} and a loss of more than {-v.low:{form}}"


def _failures(verdicts: Sequence[Any]) -> str:
    counts = np.sum(
        [[[v.failed, v.runs], [v.baseline_failed, v.baseline_runs]] for v in verdicts], 0
    )
    sides = zip(verdicts[0].names, counts, strict=True)
    if parts := [f"{n} of {counted(runs, 'run')} of {name}" for name, (n, runs) in sides if n]:
        return f" This counts {' and '.join(parts)} as failed, with the worst score on that game."
    return ""


def _games(games: Sequence[str]) -> str:
    return " and ".join(games) if len(games) <= 2 else counted(len(games), "game")


def _seeds(verdicts: Sequence[Any], comparisons: int) -> str:
    needs = [intervals.seeds_needed(v.raw, v.baseline_raw, comparisons) for v in verdicts]
    middle = sorted(need or math.inf for need in needs)[len(needs) // 2]
    if middle == math.inf:
        return f"more than {intervals.MAX_SEEDS:,} seeds per method"
    return f"about {float(f'{middle:.2g}'):,.0f} seeds per method"


def _winners(study: Study) -> Iterator[str]:
    if len(study.winners):
        winners = study.winners["label"] + " on " + study.winners["game"]
        yield (
            f"The settings with the highest scores are {listed(winners, 4)}. A winner's score is "
            "optimistic, since it was picked for being high: run it again on new seeds."
        )


def _unused_sigma(study: Study) -> Iterator[str]:
    runs = study.runs.assign(rate=study.points.groupby("run")["exploration_rate"].mean())
    rates = runs[runs["role"] == WITH_SIGMA].groupby(["label", "game"], sort=False)["rate"].mean()
    idle = rates[rates < PAPER_BAND[0]].reset_index().groupby("label", sort=False)["game"]
    if found := [f"{label} on {_games(list(games))}" for label, games in idle]:
        yield (
            f"σ changed almost no action (under {PAPER_BAND[0]:.0%}) for {listed(found, 4)}, which "
            "says little about whether σ can help. Try a larger explore.c."
        )


def _nothing_learned(study: Study) -> Iterator[str]:
    decided = set(study.verdicts["game"][study.verdicts["verdict"] != "undecided"])
    games = [
        str(game)
        for game, points in study.points.dropna(subset="return_mean").groupby("game")
        if game not in decided and not any(_may_have_learned(p) for _, p in points.groupby("label"))
    ]
    if games:
        yield (
            f"No method learned on {listed(games)} after its first evaluation. Unless the task was "
            "solved by then, train for longer or change the task's settings."
        )


def _may_have_learned(points: pd.DataFrame) -> bool:
    """Whether one run, or their mean, rose above its first evaluation by more than the noise."""
    runs = points.groupby("run")["return_mean"]
    longest = runs.size().max()
    later, firsts = np.maximum(runs.agg(SCORES["final"][1]), runs.mean()), runs.first()
    gains = np.where(np.isclose(later, firsts, rtol=1e-6), 0, later - firsts)
    # The median change between evaluations is about the noise's deviation, and a few jumps do not
    # move it. In a very short curve, every change may be learning.
    noise = runs.diff().abs().median() if longest >= 5 else 0
    return (
        longest < 2 or gains.max() > 4.5 * noise or gains.mean() > 3.5 * noise / len(gains) ** 0.5
    )


def _troubled_runs(study: Study) -> Iterator[str]:
    diverged = [
        f"{count} of {counted(runs, 'run')} of {label} on {game}"
        for count, runs, label, game in study.cells[["diverged", "runs", "label", "game"]].values
        if count
    ]
    if diverged:
        yield f"Q diverged in {listed(diverged, 4)}. That alone changes no score."
    if short := study.cells["unfinished"].sum():
        yield f"These results include {counted(short, 'unfinished run')}."
