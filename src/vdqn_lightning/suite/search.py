"""Which points of a grid a tuning tries, and which of them wins."""

import itertools
import math
from collections import Counter

import pandas as pd

from vdqn_lightning.config.dotted import Settings
from vdqn_lightning.core.errors import InputError
from vdqn_lightning.suite.entries import Grid
from vdqn_lightning.suite.plan import MAX_RUNS


def spread(grid: Grid, count: int) -> list[Settings]:
    """Up to `count` points of `grid`. Each is the first whose values have been tried least."""
    if (size := math.prod(map(len, grid.values()))) > MAX_RUNS:
        raise InputError(f"A tune has {size:,} settings; the limit is {MAX_RUNS:,}.")
    left = list(itertools.product(*(range(len(values)) for values in grid.values())))
    uses: Counter[tuple[int, int]] = Counter()  # by the index of a key and that of its value
    points = []
    for _ in range(min(count, len(left))):
        indices = min(left, key=lambda own: sum(uses[pair] ** 2 for pair in enumerate(own)))
        left.remove(indices)
        uses.update(enumerate(indices))
        points.append({key: grid[key][index] for key, index in zip(grid, indices, strict=True)})
    return points


def choose(runs: pd.DataFrame) -> pd.DataFrame:
    """From each run's `label`, `settings`, `game` and `raw` score, a row for each setting, with its
    `score` and whether it is `chosen`.

    A run that failed has NaN, and counts as the worst on its game. Several games weigh the same,
    as each is scaled from its worst run, 0, to its best, 1.
    """
    worst, best = (runs.groupby("game")["raw"].transform(end) for end in ("min", "max"))
    score = runs["raw"].fillna(worst)
    if runs["game"].nunique() > 1:
        score = ((score - worst) / (best - worst)).fillna(0)
    runs = runs.assign(score=score, succeeded=runs["raw"].notna())
    settings = runs.groupby(["label", "settings"], sort=False)
    table = settings[["score", "succeeded"]].mean().reset_index()
    ranked = table.sort_values(["score", "succeeded"], ascending=False)
    return table.assign(chosen=~ranked.duplicated("label")).drop(columns="succeeded")


def edges(winner: Settings, tried: list[Settings]) -> list[str]:
    """A phrase for each key at which the winner has the lowest or the highest number tried.

    Of two numbers either is an edge, so such a key counts only if no key has more.
    """
    numbers = {
        key: {point[key] for point in tried if type(point[key]) in (int, float)} for key in winner
    }
    fewest = 3 if any(len(values) > 2 for values in numbers.values()) else 2
    return [
        f"{key} is the {word} value tried"
        for key, values in numbers.items()
        for word, end in (("lowest", min), ("highest", max))
        if len(values) >= fewest and winner[key] == end(values)
    ]
