"""On each game: which methods are better or worse than which, and how a method's settings rank."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from vdqn_lightning.results.intervals import difference_interval
from vdqn_lightning.results.methods import Method
from vdqn_lightning.results.runs import CONTROL, NO_SIGMA, WITH_SIGMA
from vdqn_lightning.results.wording import decimals


class Verdict(NamedTuple):
    """The difference of two methods' mean raw scores. The ends are NaN if either has one run."""

    game: str
    method: Method
    baseline: Method
    difference: float
    low: float
    high: float

    @property
    def has_interval(self) -> bool:
        return not math.isnan(self.low)

    @property
    def decimals(self) -> int:
        """Enough decimal places to show on which side of 0 a decided interval's nearer end lies."""
        nearer = min(abs(self.low), abs(self.high)) if self.word != "undecided" else 1
        return max(decimals(self.difference, self.low, self.high), decimals(nearer) - 2)

    @property
    def word(self) -> str:
        return "better" if self.low > 0 else "worse" if self.high < 0 else "undecided"


def find_verdicts(
    methods: Sequence[Method], games: Sequence[str], chosen_baseline: str | None
) -> list[Verdict]:
    """Every method against its baseline, and every σ method against its control too."""
    pairs: list[tuple[str, Method, Method]] = []
    for game in games:
        played = [method for method in methods if game in method.raw]
        controls = [method for method in played if method.role == CONTROL]
        for method in played:
            others = [baseline_of(method, played, chosen_baseline)]
            if method.role == WITH_SIGMA and controls:
                others.append(_closest(method, controls))
            pairs += [(game, method, other) for other in dict.fromkeys(others) if other]
    tested = sum(min(len(ours.raw[g]), len(theirs.raw[g])) > 1 for g, ours, theirs in pairs)
    return [
        Verdict(
            g, ours, theirs, *map(float, difference_interval(ours.raw[g], theirs.raw[g], tested))
        )
        for g, ours, theirs in pairs
    ]


def baseline_of(method: Method, methods: Sequence[Method], chosen: str | None) -> Method | None:
    """The user's choice; else DDQN, another method without σ, a control, or the first method.

    A published method is compared with a published one where there is one. Of a baseline's several
    settings, the one closest to the method's is taken.
    """
    if chosen is not None:
        return next((m for m in methods if m.name == chosen and m is not method), None)
    first = min(
        methods,
        key=lambda m: (
            m.label != "DDQN",
            m.is_published != method.is_published,
            m.role != NO_SIGMA,
            m.role != CONTROL,
        ),
    )
    if first.label == method.label:
        return None if first is method else first
    alike = (first.label, first.role, first.is_published)
    return _closest(method, [m for m in methods if (m.label, m.role, m.is_published) == alike])


def rank_settings(methods: Sequence[Method]) -> dict[tuple[str, str], list[Method]]:
    """By game and label, where a label has several settings: its methods, the best mean first."""
    groups = defaultdict(list)
    for method in methods:
        for game in method.runs:
            groups[game, method.label].append(method)
    return {
        (game, label): sorted(group, key=lambda method: -method.raw[game].mean())
        for (game, label), group in sorted(groups.items(), key=lambda item: item[0][0])
        if len(group) > 1
    }


def _closest(method: Method, others: Sequence[Method]) -> Method:
    """By the settings in their names. Choosing by score would bias the verdict."""
    return max(others, key=lambda m: (len(m.settings & method.settings), m.label == method.label))
