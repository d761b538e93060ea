import numpy as np
import pytest
from scipy import stats

from vdqn_lightning.results.stats import bootstrap


def sample(seed, games, runs):
    generator = np.random.default_rng(seed)
    return generator.lognormal(4, 1, (games, 1)) + generator.normal(0, 20, (games, runs))


def plain_aggregates(scores):
    means = [np.mean(runs) for runs in scores]
    return [np.median(means), np.mean(means), stats.trim_mean(np.concatenate(scores), 0.25)]


def plain_probability(scores, baseline):
    pairs = zip(scores, baseline, strict=True)
    return np.mean([stats.mannwhitneyu(x, y).statistic / (len(x) * len(y)) for x, y in pairs])


def scipy_interval(samples, statistic, paired=False):
    found = stats.bootstrap(
        samples, statistic, paired=paired, method="percentile", n_resamples=20_000, rng=1
    )
    return np.array(found.confidence_interval)


def aggregates(scores):
    row = bootstrap.summarize(scores)
    return [row[name] for name in bootstrap.AGGREGATES]


def assert_same_interval(estimate, name, expected):
    found = [estimate[f"{name}_low"], estimate[f"{name}_high"]]
    assert found == pytest.approx(expected, abs=0.04 * (expected[1] - expected[0]))


@pytest.mark.parametrize(("games", "runs"), [(1, 1), (1, 3), (2, 1), (5, 3), (55, 1), (8, 5)])
def test_aggregates_equal_numpy_and_scipy(games, runs):
    scores = sample(0, games, runs)
    assert aggregates(scores) == pytest.approx(plain_aggregates(scores))


def test_a_game_with_more_runs_weighs_no_more():
    unequal = [[1, 2, 3, 50], [10, 30], [20], [100]]
    repeated = [[1, 2, 3, 50], [10, 10, 30, 30], [20] * 4, [100] * 4]
    assert aggregates(unequal) == pytest.approx(plain_aggregates(repeated))


def test_stratified_intervals_agree_with_scipy():
    scores = sample(1, 6, 5)
    estimate = bootstrap.summarize(scores)
    assert estimate["resampled"] == "runs"

    def means(games, axis):
        return np.stack([runs.mean(axis) for runs in games], axis)

    plain = [
        lambda *games, axis: np.median(means(games, axis), axis),
        lambda *games, axis: np.mean(means(games, axis), axis),
        lambda *games, axis: stats.trim_mean(np.concatenate(games, axis), 0.25, axis=axis),
    ]
    for name, statistic in zip(bootstrap.AGGREGATES, plain, strict=True):
        assert_same_interval(estimate, name, scipy_interval(tuple(scores), statistic))


def test_one_run_a_game_resamples_the_games():
    scores = sample(2, 20, 1)
    estimate = bootstrap.summarize(scores)
    assert estimate["resampled"] == "games"
    assert_same_interval(estimate, "mean", scipy_interval((scores[:, 0],), np.mean))
    iqm = scipy_interval((scores[:, 0],), lambda x, axis: stats.trim_mean(x, 0.25, axis=axis))
    assert_same_interval(estimate, "iqm", iqm)


def test_a_single_run_has_no_interval():
    estimate = bootstrap.summarize([[7.0]])
    assert np.isnan([estimate["mean_low"], estimate["mean_high"]]).all()


def test_probability_of_improvement_is_the_mean_mann_whitney_statistic():
    ours, theirs = [[1, 2, 2], [5, 9], [0]], [[2, 0], [7, 9, 1, 3], [4, 4]]
    estimate = bootstrap.compare(ours, theirs)
    assert estimate["p_improvement"] == pytest.approx(plain_probability(ours, theirs))
    assert estimate["mean_gain"] == pytest.approx(plain_aggregates(ours)[1] - (1 + 5 + 4) / 3)


def test_compared_methods_resample_their_runs_independently():
    runs = sample(3, 1, 12)
    estimate = bootstrap.compare(runs, runs)

    def chance(x, y, axis):
        return stats.mannwhitneyu(x, y, axis=axis, method="asymptotic").statistic / 144

    assert_same_interval(estimate, "p_improvement", scipy_interval((runs[0], runs[0]), chance))


def test_compared_methods_resample_the_same_games():
    scores = sample(4, 10, 1)
    estimate = bootstrap.compare(scores + 5, scores)
    for end in ("_low", "_high"):
        ends = [value for name, value in estimate.items() if name.endswith(end)]
        assert ends == pytest.approx([1, 5, 5, 5])


def test_profile_is_the_share_of_runs_strictly_above():
    estimate = bootstrap.profile([[0, 100, 200, 300], [50, 150]], np.array([-1, 0, 100, 300]))
    assert estimate["mean"].tolist() == pytest.approx([1, (3 / 4 + 1) / 2, (2 / 4 + 1 / 2) / 2, 0])
    assert estimate["low"][100] < 0.5 < estimate["high"][100]
