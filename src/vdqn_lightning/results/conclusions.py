"""The few plain sentences that head a report's page and end its printed summary."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from vdqn_lightning.results import intervals
from vdqn_lightning.results.runs import (
    DIVERGED,
    EXPLORATION_RATE,
    PAPER_BAND,
    RETURN,
    WITH_SIGMA,
    Run,
)
from vdqn_lightning.results.study import Study
from vdqn_lightning.results.verdicts import Verdict
from vdqn_lightning.results.wording import counted, listed, printable

_MAX_SPELLED_OUT = 15  # Four methods on three games. More verdicts than this are counted instead.


def conclude(study: Study) -> list[str]:
    if not study.runs:
        return ["The published scores are one run per game, which is too few for a verdict."]
    parts = (_verdicts, _winners, _unused_sigma, _nothing_learned, _troubled_runs)
    return [printable(sentence) for part in parts for sentence in part(study)]


def _verdicts(study: Study) -> Iterator[str]:
    runners_up = {(game, m) for (game, _), ranked in study.rankings.items() for m in ranked[1:]}
    own = [verdict for verdict in study.verdicts if not verdict.method.is_published]
    verdicts = [v for v in own if (v.game, v.method) not in runners_up] or own
    if not verdicts:
        yield "There is no verdict, which needs a method and its baseline on the same game."
        return
    if len(verdicts) <= _MAX_SPELLED_OUT:
        yield from (_spelled_out(verdict, study.tested) for verdict in verdicts)
    else:
        yield from _tallied(verdicts, study.tested)
    fewest = intervals.fewest_seeds(max(study.tested, 1))
    if all(len(v.method.raw[v.game]) + len(v.baseline.raw[v.game]) < 2 * fewest for v in verdicts):
        yield (
            f"With fewer than {fewest} seeds per method, even a clean split of the scores could be "
            "chance."
        )
    if study.tested and study.options.score_by == "best":
        yield (
            "These verdicts rest on each run's best evaluation, which favours noisy methods; "
            "--score_by final does not."
        )


def _spelled_out(verdict: Verdict, tested: int) -> str:
    game, method, baseline, difference, low, high = verdict
    relation = "undecided against" if verdict.word == "undecided" else f"{verdict.word} than"
    form = f"+z,.{verdict.decimals}f"
    start = (
        f"On {game}, {method.name} is {relation} {baseline.name}: "
        f"the difference is {difference:{form}}"
    )
    if not verdict.has_interval:
        return f"{start}, and a single run gives no interval."
    if low == high:
        return f"On {game}, {method.name} is {relation} {baseline.name}: all scores are equal."
    sentence = f"{start} (95% interval {low:{form}} to {high:{form}})."
    if verdict.word != "undecided" or not difference:
        return sentence
    return f"{sentence} A difference of this size would need {_seeds([verdict], tested)}."


def _tallied(verdicts: Sequence[Verdict], tested: int) -> Iterator[str]:
    pairs = defaultdict(list)
    for verdict in verdicts:
        pairs[verdict.method.name, verdict.baseline.name].append(verdict)
    for (name, baseline), group in list(pairs.items())[:_MAX_SPELLED_OUT]:
        parts = [
            f"{word} on {_games(games)}"
            for word in ("better", "worse", "undecided")
            if (games := [verdict.game for verdict in group if verdict.word == word])
        ]
        sentence = f"Against {baseline}, {name} is {'; '.join(parts)}."
        if undecided := [v for v in group if v.word == "undecided" and v.low < v.high]:
            sentence += f" A typical undecided difference would need {_seeds(undecided, tested)}."
        yield sentence
    yield f"verdicts.csv has all {len(verdicts):,} differences with their intervals."


def _games(games: Sequence[str]) -> str:
    return " and ".join(games) if len(games) <= 2 else counted(len(games), "game")


def _seeds(verdicts: Sequence[Verdict], tested: int) -> str:
    needs = [
        intervals.seeds_needed(v.method.raw[v.game], v.baseline.raw[v.game], tested) or math.inf
        for v in verdicts
    ]
    middle = sorted(needs)[len(needs) // 2]
    if middle == math.inf:
        return f"more than {intervals.MAX_SEEDS:,} seeds per method"
    return f"about {float(f'{middle:.2g}'):,.0f} seeds per method"


def _winners(study: Study) -> Iterator[str]:
    if study.rankings:
        winners = (f"{ranked[0].name} on {game}" for (game, _), ranked in study.rankings.items())
        yield (
            f"The settings with the highest scores are {listed(winners, 4)}. A winner's score is "
            "optimistic, since it was picked for being high: run it again on new seeds."
        )


def _unused_sigma(study: Study) -> Iterator[str]:
    found = []
    for method in (method for method in study.methods if method.role == WITH_SIGMA):
        games = []
        for game, runs in method.runs.items():
            logged = [run.series[EXPLORATION_RATE].values for run in runs]
            rates = [values.mean() for values in logged if len(values)]
            if rates and np.mean(rates) < PAPER_BAND[0]:
                games.append(game)
        if games:
            found.append(f"{method.name} on {_games(games)}")
    if found:
        yield (
            f"σ changed almost no action (under {PAPER_BAND[0]:.0%}) for {listed(found, 4)}, which "
            "says little about whether σ can help. Try a larger explore.c."
        )


def _nothing_learned(study: Study) -> Iterator[str]:
    decided = {verdict.game for verdict in study.verdicts if verdict.word != "undecided"}
    games = [
        game
        for game in study.games
        if (groups := [method.runs[game] for method in study.methods if game in method.runs])
        and game not in decided
        and not any(map(_may_have_learned, groups))
    ]
    if games:
        yield (
            f"No method learned on {listed(games)} after its first evaluation. Unless the task was "
            "solved by then, train for longer or change the task's settings."
        )


def _may_have_learned(runs: Sequence[Run]) -> bool:
    """Whether one run, or their mean, rose above its first evaluation by more than the noise."""
    curves = [run.series[RETURN].values for run in runs]
    longest = max(map(len, curves))
    if longest < 2:
        return True
    firsts = np.array([values[0] for values in curves])
    later = np.array([max(run.score("final"), run.score("area")) for run in runs])
    gains = np.where(np.isclose(later, firsts, rtol=1e-6), 0, later - firsts)
    # The median change between evaluations is about the noise's deviation, and a few jumps do not
    # move it. In a very short curve, every change may be learning.
    noise = np.median(abs(np.concatenate(list(map(np.diff, curves))))) if longest >= 5 else 0
    return bool(gains.max() > 4.5 * noise or gains.mean() > 3.5 * noise / math.sqrt(len(runs)))


def _troubled_runs(study: Study) -> Iterator[str]:
    diverged = [
        f"{count} of {counted(len(runs), 'run')} of {method.name} on {game}"
        for method in study.methods
        for game, runs in method.runs.items()
        if (count := sum(run.diverged_at is not None for run in runs))
    ]
    if diverged:
        yield f"Q diverged in {listed(diverged, 4)}. Those runs count with the scores they had."
    if lost := sum(DIVERGED in omission.why for omission in study.omissions):
        yield f"Q diverged in {counted(lost, 'run')} that had to be left out; see left_out.csv."
    if short := sum(run.is_short for run in study.runs):
        yield f"These results include {counted(short, 'unfinished run')}."
