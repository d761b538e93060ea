import re

import numpy as np
from scipy import stats

from vdqn_lightning.tabular.curves import Curves, summarize


def test_intervals_match_scipys_t_tests():
    rng = np.random.default_rng(0)
    a, b = rng.normal(0, 1e4, 9), rng.normal(3e4, 5e4, 9)
    one = stats.ttest_1samp(a, 0).confidence_interval()
    two = stats.ttest_ind(a, b, equal_var=False).confidence_interval()
    returns = {"epsilon_greedy": b[:, None, None], "warmup": a[:, None, None]}
    row = summarize(Curves([1], (0.0,), returns)).splitlines()[-1]
    assert re.findall(r"± (\d+)", row)[:2] == [f"{(i.high - i.low) / 2:.0f}" for i in (one, two)]


def test_summary_gives_means_and_gains_over_all_and_over_the_last_evaluations():
    baseline = np.full((2, 20, 1), 100.0)
    warmup = baseline.copy()
    warmup[0, 10:], warmup[1, 10:] = 138, 142
    curves = Curves(list(range(20)), (0.05,), {"epsilon_greedy": baseline, "warmup": warmup})
    rows = [" ".join(line.split()) for line in summarize(curves).splitlines()[2:]]
    # With one degree of freedom t is 12.7, and the standard errors are 1 and 2.
    assert rows == [
        "epsilon_greedy 0.05 100 ± 0 100 ± 0",
        "warmup 0.05 120 ± 13 +20 ± 13 140 ± 25 +40 ± 25",
    ]


def test_one_run_without_a_baseline_has_no_interval_and_no_gain():
    summary = summarize(Curves([1], (0.0,), {"warmup": np.full((1, 1, 1), 9.0)}))
    assert summary.splitlines()[-1].split() == ["warmup", "0", "9", "9"]
