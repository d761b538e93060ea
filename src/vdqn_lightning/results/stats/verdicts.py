"""On each game: which methods are better or worse than which.

`played` has a row for each method of a game, in the report's order.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from vdqn_lightning.config.algorithms import CONTROL_LABEL
from vdqn_lightning.results.options import Options
from vdqn_lightning.results.read.settings import CONTROL, NO_SIGMA, RIVAL, WITH_SIGMA
from vdqn_lightning.results.stats.intervals import could_be_chance, difference_interval

PUBLISHED = "published"  # The role of the paper's rows.
COLUMNS = ["game", "label", "baseline", "difference", "low", "high", "verdict"]
_OF_EACH_SIDE = ["raw", "runs", "failed", "role"]


def find_verdicts(cells: pd.DataFrame, games: list[str], options: Options) -> pd.DataFrame:
    """`COLUMNS`, what the sentences need of each side, and a row's share of the `comparisons`.

    The ends are NaN if either method has one run. A winner among k settings has had k chances, so
    its verdict takes k shares of the level.
    """
    judged = [pair for game in games for pair in _judged(cells[cells["game"] == game], options)]
    shares = [max(a.tried, b.tried) * (min(a.runs, b.runs) > 1) for a, b in judged]
    rows = []
    for (ours, theirs), share in zip(judged, shares, strict=True):
        difference, low, high = map(float, difference_interval(ours.raw, theirs.raw, sum(shares)))
        if low * high > 0 and could_be_chance(ours.raw, theirs.raw, sum(shares)):
            low, high = min(low, 0.0), max(high, 0.0)
        word = "better" if low > 0 else "worse" if high < 0 else "undecided"
        names = _name(ours), _name(theirs)
        marks = "".join(sorted({*ours.marks, *theirs.marks}))
        sides = [getattr(method, key) for method in (ours, theirs) for key in _OF_EACH_SIDE]
        verdict = ours.game, ours.label, theirs.label, difference, low, high, word
        rows.append((*verdict, share, names, " − ".join(names), marks, *sides))
    more = ["comparisons", "names", "pair", "marks", *_OF_EACH_SIDE]
    return pd.DataFrame(rows, columns=[*COLUMNS, *more, *(f"baseline_{k}" for k in _OF_EACH_SIDE)])


def pairs(played: pd.DataFrame, options: Options) -> list[tuple[Any, Any]]:
    """Each method with its baseline: the user's, DDQN, one without σ, a control, or the first.

    The best of a method's settings stands for it, and `tried` counts them. One that the user
    names stands for itself, as each does where a game has the settings of only one method.
    """
    chosen = options.baseline or next(iter(options.methods), None)
    label, family, role = played["label"], played["family"], played["role"]
    group, is_published = family + "\n" + role, role == PUBLISHED
    alone = label.isin([chosen, *options.methods]) | (group[~is_published].nunique() == 1)
    means = played["mean"].groupby(group.mask(alone, label))
    rows: Any = played.assign(tried=means.transform("size")).itertuples()
    methods = {row.Index: row for row in rows}
    best = [methods[index] for index in means.transform("idxmax")]

    def baseline(of_published: bool) -> Any:
        keys = [role != CONTROL, role != NO_SIGMA, is_published != of_published, family != "DDQN"]
        if chosen:
            keys = [role == CONTROL, is_published, family != chosen, label != chosen]
        return best[np.lexsort(keys)[0]]

    if chosen and chosen not in {*label, *family}:
        return []
    baselines = {kind: baseline(kind) for kind in (False, True)}
    leaders = [method for method, own in zip(methods.values(), best, strict=True) if method is own]
    found = [(m, other) for m in leaders if m is not (other := baselines[m.role == PUBLISHED])]
    return [(b, a) for a, b in found] if options.methods and not options.baseline else found


def _judged(played: pd.DataFrame, options: Options) -> Iterator[tuple[Any, Any]]:
    """The `pairs` and, unless the user has listed the methods, each σ method with its control."""
    found = pairs(played, options)
    baselines = {ours.label: theirs for ours, theirs in found}
    methods = {method.label: method for pair in found for method in pair}
    if options.methods:
        yield from found
        return
    for label in played["label"][played["label"].isin(list(methods))]:
        method = methods[label]
        if label in baselines:
            yield method, baselines[label]
        if controls := [other for other in methods.values() if _is_control(other, method)]:
            control = max(controls, key=lambda other: _likeness(method, other))
            if baselines.get(label) is not control and baselines.get(control.label) is not method:
                yield method, control


def _name(method: Any) -> str:
    """One name for all games, on each of which another setting may be the best."""
    is_greedy = method.role in (CONTROL, RIVAL) and method.family != CONTROL_LABEL
    return (
        f"the best {method.family}{' at c = 0' * is_greedy}" if method.tried > 1 else method.label
    )


def _is_control(other: Any, method: Any) -> bool:
    is_alike = other.other_exploration in ("", method.other_exploration)
    are_roles_right = (method.role, other.role) == (WITH_SIGMA, CONTROL)
    return are_roles_right and (is_alike or other.family == CONTROL_LABEL)


def _likeness(method: Any, other: Any) -> tuple[bool, bool]:
    return method.other_exploration == other.other_exploration, method.family == other.family
