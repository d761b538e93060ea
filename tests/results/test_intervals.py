import itertools

import numpy as np
import pytest
from scipy import stats

from vdqn_lightning.results.stats import intervals

REPORTS = 10_000
# Indexes into DDQN, V-DQN, TD-DQN and the control.
TWO_METHODS = [(1, 0)]
FOUR_METHODS = [(1, 0), (2, 0), (3, 0), (1, 3), (2, 3)]


def normal(generator, seeds):
    return generator.normal(size=(REPORTS, seeds))


def humps(upper, noise):
    def draw(generator, seeds):
        return (generator.random((REPORTS, seeds)) < upper) + noise * normal(generator, seeds)

    return draw


SHAPES = {"normal": normal} | {
    f"humps {upper} {noise}": humps(upper, noise)
    for upper in (0.5, 0.2)
    for noise in (0, 0.01, 0.2)
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("pairs", [TWO_METHODS, FOUR_METHODS], ids=["two", "four"])
def test_about_one_report_in_twenty_or_fewer_holds_a_false_verdict(shape, pairs):
    generator = np.random.default_rng(0)
    for ours, theirs in [(2, 2), (3, 3), (5, 5), (10, 10), (3, 10), (5, 10)]:
        scores = [SHAPES[shape](generator, seeds) for seeds in (theirs, ours, ours, theirs)]
        found = [intervals.difference_interval(scores[a], scores[b], len(pairs)) for a, b in pairs]
        is_false = np.any([(low > 0) | (high < 0) for _, low, high in found], axis=0)
        assert is_false.mean() < (0.06 if ours == theirs else 0.065), (ours, theirs)


@pytest.mark.parametrize(
    ("seeds", "comparisons", "gain"), [(3, 1, 6), (5, 5, 4), (10, 5, 2), (10, 25, 2.5)]
)
def test_a_real_difference_is_found(seeds, comparisons, gain):
    generator = np.random.default_rng(0)
    ours, theirs = normal(generator, seeds) + gain, normal(generator, seeds)
    assert np.mean(intervals.difference_interval(ours, theirs, comparisons)[1] > 0) > 0.9


@pytest.mark.parametrize("noise", [0, 0.01])
def test_a_real_difference_in_two_humped_scores_is_found_and_covered(noise):
    generator = np.random.default_rng(0)
    ours, theirs = humps(0.9, noise)(generator, 10), humps(0.1, noise)(generator, 10)
    assert np.mean(intervals.difference_interval(ours, theirs, 5)[1] > 0) > 0.9
    _, low, high = intervals.difference_interval(ours, theirs)
    assert np.mean((low <= 0.8) & (high >= 0.8)) > 0.95


def test_the_interval_of_overlapping_scores_is_welchs_at_a_shared_level():
    ours, theirs = np.random.default_rng(0).normal([[0.5], [0]], [[1], [3]], (2, 8))
    welch = stats.ttest_ind(ours, theirs, equal_var=False).confidence_interval(1 - 0.05 / 4)
    assert intervals.difference_interval(ours, theirs, 4)[1:] == pytest.approx(welch)


def test_a_clean_split_is_bounded_by_the_chance_of_landing_on_two_humps():
    _, low, high = intervals.difference_interval(np.ones(10), np.zeros(10))
    assert (((1 + low) / 2) ** 20, high) == pytest.approx((0.025, 1))
    assert [intervals.fewest_seeds(count) for count in (1, 2, 5, 25, 26)] == [3, 4, 4, 5, 6]


def test_equal_scores_differ_by_exactly_nothing():
    assert intervals.difference_interval(np.full(7, 0.1), np.full(30, 0.1)) == (0, 0, 0)


@pytest.mark.parametrize(("gain", "comparisons"), [(0.7, 1), (1.2, 5)])
def test_the_seeds_needed_show_the_difference_four_times_in_five(gain, comparisons):
    sample = np.array([-1.0, 0, 1])  # Its deviation is 1.
    seeds = intervals.seeds_needed(sample + gain, sample, comparisons)
    generator = np.random.default_rng(0)
    ours, theirs = normal(generator, seeds) + gain, normal(generator, seeds)
    found = intervals.difference_interval(ours, theirs, comparisons)[1] > 0
    assert found.mean() == pytest.approx(0.81, abs=0.03)
    assert intervals.seeds_needed(sample + 0.001, sample, comparisons) is None


@pytest.mark.parametrize("their_settings", [1, 6])
def test_the_best_of_six_equal_settings_seldom_wins_a_verdict(their_settings):
    generator = np.random.default_rng(0)

    def best(settings):
        scores = generator.normal(size=(REPORTS, settings, 10))
        return scores[np.arange(REPORTS), scores.mean(axis=2).argmax(axis=1)]

    _, low, high = intervals.difference_interval(best(6), best(their_settings), 6)
    assert np.mean((low > 0) | (high < 0)) < 0.05


@pytest.mark.slow
@pytest.mark.parametrize(("seeds", "comparisons"), [(8, 1), (10, 2)])
def test_solved_or_unsolved_scores_pass_the_shuffles_at_most_at_the_level(seeds, comparisons):
    """By every count of solved runs on each side, with its binomial chance."""
    runs, false = [(np.arange(seeds) < k) * 1.0 for k in range(seeds + 1)], 0
    for more, fewer in itertools.combinations(range(seeds, -1, -1), 2):
        if intervals.difference_interval(runs[more], runs[fewer], comparisons)[1] > 0:
            is_chance = intervals.could_be_chance(runs[more], runs[fewer], comparisons)
            table = [[more, seeds - more], [fewer, seeds - fewer]]
            assert is_chance == (stats.fisher_exact(table).pvalue > 0.05 / comparisons)
            false += 2 * stats.binom.pmf([more, fewer], seeds, 0.5).prod() * (not is_chance)
    assert 0 < false < 0.05 / comparisons
