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


def test_the_interval_of_a_mean_over_two_games_is_welchs():
    first, second = np.random.default_rng(1).normal(0, [[1], [2]], (2, 4))
    estimate = bootstrap.summarize([first, second])
    assert estimate["resampled"] == "runs"
    welch = stats.ttest_ind(first / 2, -second / 2, equal_var=False).confidence_interval()
    assert_same_interval(estimate, "mean", welch)


NOISE = {
    "normal": lambda generator, shape: generator.normal(size=shape),
    "bimodal": lambda generator, shape: generator.normal(2 * (generator.random(shape) < 0.4), 0.1),
}


@pytest.mark.parametrize("noise", NOISE)
@pytest.mark.parametrize(("games", "runs"), [(3, 3), (8, 3), (1, 7)])
def test_an_interval_from_few_seeds_covers_the_true_value(monkeypatch, noise, games, runs):
    monkeypatch.setattr(bootstrap, "RESAMPLES", 200)
    generator, trials = np.random.default_rng(0), 200
    centres, spreads = generator.normal(size=(games, 1)), generator.lognormal(0, 0.5, (games, 1))

    def scores(count):
        return centres + spreads * NOISE[noise](generator, (games, count))

    truth = dict(zip(bootstrap.AGGREGATES, plain_aggregates(scores(20_000)), strict=True))
    rows = [bootstrap.summarize(scores(runs)) for _ in range(trials)]
    for name, value in truth.items():
        covered = sum(row[f"{name}_low"] <= value <= row[f"{name}_high"] for row in rows)
        assert covered >= stats.binom.ppf(0.001, trials, 0.95), name


@pytest.mark.parametrize("sizes", [[1], [3], [3, 3], [1] * 6, [1, 9, 9]])
def test_too_few_runs_have_no_interval(sizes):
    estimate = bootstrap.summarize([np.arange(size) for size in sizes])
    assert estimate["resampled"] == "nothing"
    assert np.isnan([estimate["iqm_low"], estimate["mean_high"]]).all()


def test_one_run_a_game_resamples_the_games():
    scores = np.random.default_rng(2).normal(size=(20, 1))
    estimate = bootstrap.summarize(scores)
    assert estimate["resampled"] == "games"
    assert_same_interval(estimate, "mean", stats.ttest_1samp(scores[:, 0], 0).confidence_interval())


def test_probability_of_improvement_is_the_mean_mann_whitney_statistic():
    ours, theirs = [[1, 2, 2], [5, 9], [0]], [[2, 0], [7, 9, 1, 3], [4, 4]]
    estimate = bootstrap.compare(ours, theirs)
    assert estimate["p_improvement"] == pytest.approx(plain_probability(ours, theirs))
    assert estimate["mean_gain"] == pytest.approx(plain_aggregates(ours)[1] - (1 + 5 + 4) / 3)


def test_compared_methods_resample_their_runs_independently():
    runs = sample(3, 1, 12)
    estimate = bootstrap.compare(runs, runs)
    welch = stats.ttest_ind(runs[0], runs[0], equal_var=False).confidence_interval()
    assert_same_interval(estimate, "mean_gain", welch)
    # The deviation of Mann and Whitney's statistic between two samples of one distribution.
    half = stats.t.ppf(0.975, 22) * np.sqrt((12 + 12 + 1) / (12 * 12 * 12))
    assert_same_interval(estimate, "p_improvement", (0.5 - half, 0.5 + half))


def test_compared_methods_resample_the_same_games():
    scores = sample(4, 10, 1)
    estimate = bootstrap.compare(scores + 5, scores)
    for end in ("_gain_low", "_gain_high"):
        ends = [value for name, value in estimate.items() if name.endswith(end)]
        assert ends == pytest.approx([5, 5, 5])


def test_a_clean_split_does_not_claim_that_improvement_is_certain():
    estimate = bootstrap.compare([np.arange(10.0, 18)], [np.arange(8.0)])
    assert estimate["p_improvement"] == 1
    assert np.isnan(estimate["p_improvement_low"])


def test_profile_is_the_share_of_runs_strictly_above():
    scores = [[0, 100, 200, 300], [50, 150] * 2]
    estimate = bootstrap.profile(scores, np.array([-1, 0, 100, 300]))
    assert estimate["mean"].tolist() == pytest.approx([1, (3 / 4 + 1) / 2, (2 / 4 + 1 / 2) / 2, 0])
    assert 0 <= estimate["low"][100] < 0.5 < estimate["high"][100] <= 1
