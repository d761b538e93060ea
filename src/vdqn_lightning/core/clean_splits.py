"""How many seeds a verdict needs, even if every run of one method beats every run of the other.

Reports and `vdqn compare` both ask, the latter before it trains, so nothing slow is imported here.
"""

import itertools
import math

ALPHA = 0.05  # The chance of a false verdict, which all comparisons of a report share.


def certain_share(n: int, m: int, comparisons: int) -> float:
    """The least true difference that could show as a clean split, as a share of the split.

    Scores are often bimodal. If one method's n runs land on the upper mode with chance p and the
    other's m runs on the lower with chance q, all do so with chance pⁿqᵐ, and the true difference
    is p + q − 1 of the gap between the modes. This is the least p + q − 1 for which pⁿqᵐ reaches
    one tail of the level; there p : q = n : m.
    """
    tail = ALPHA / 2 / comparisons
    return (n + m) * math.exp((math.log(tail) - n * math.log(n) - m * math.log(m)) / (n + m)) - 1


def fewest_seeds(comparisons: int) -> int:
    """With fewer seeds a method than this, every verdict of a report is undecided."""
    return next(n for n in itertools.count(2) if certain_share(n, n, max(comparisons, 1)) > 0)
