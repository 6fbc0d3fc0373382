"""The decision rule against scipy, brute force and exact probabilities."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import pytest_modelcheck as mc
from pytest_modelcheck.simulation.decision import rule


def evidence(value, error, count=1000, to_judge=0.0, parameters=1):
    names, ones = tuple(f"p{k}" for k in range(parameters)), np.ones(parameters)
    return rule.normal_evidence(
        names, count, value * ones, error * ones, allowed=(-1, 1), ideal=0, to_judge=to_judge * ones
    )


@pytest.mark.parametrize(
    ("seen", "verdict"),
    [
        (evidence(0.7, 0.1), "passes"),
        (evidence(-0.7, 0.1), "passes"),
        (evidence(0.8, 0.1), None),
        (evidence(1.2, 0.1), None),
        (evidence(1.3, 0.1), "fails"),
        (evidence(-1.3, 0.1), "fails"),
        (evidence(3.9, 1), None),  # outside the range, but not 5 standard errors from the ideal
        (evidence(0, 0.38), None),  # inside the range, but not clear of 1.5 times it
        (evidence(0, 0.1, count=89), None),
        (evidence(0, 0.1, to_judge=1001), None),
        (evidence(9, 0.1, to_judge=1001), None),
        (evidence(5.1, 1), "fails"),
        (evidence(5.1, 1, parameters=500), None),
        (evidence(np.nan, 0.1), None),
        (evidence(0, np.nan), None),
    ],
)
def test_verdicts(seen, verdict):
    assert (seen.passes.any(), seen.fails.any()) == (verdict == "passes", verdict == "fails")


@pytest.mark.parametrize(("hits", "count"), [(0, 32), (3, 91), (700, 724), (128, 128)])
def test_bounds_on_a_share_are_scipys(hits, count):
    expected = stats.binomtest(hits, count).proportion_ci(1 - 2 * stats.norm.sf(2.6), "exact")
    assert rule.clopper_pearson(hits, count, 2.6) == pytest.approx(tuple(expected), abs=1e-9)


def test_student_quantiles_are_scipys():
    assert rule.student(3.2, 5) == pytest.approx(stats.t(4).isf(stats.norm.sf(3.2)))


@pytest.mark.parametrize("law", [stats.norm(), stats.laplace(), stats.uniform(-1, 2)])
def test_the_guard_on_tails_is_twenty_times_the_kurtosis(law):
    squares = law.rvs((200_000, 1), random_state=1) ** 2
    assert rule.count_to_trust(squares) == pytest.approx(20 * (law.stats("k") + 3), rel=0.05)


def chance_of_a_pass(share, allowed, ideal):
    """Exactly, by carrying the distribution of the count of events from each look to the next."""
    undecided, passed, before = np.ones(1), 0.0, 0
    for count in rule.LOOKS:
        undecided = np.convolve(undecided, stats.binom(count - before, share).pmf(range(count - before + 1)))
        before, alive = count, np.flatnonzero(undecided > 1e-12)
        if not alive.size:
            break
        seen = rule.tally_evidence(("",) * len(alive), alive, count, allowed=allowed, ideal=ideal)
        seen = replace(seen, names=("",))  # each column is one outcome of the same claim
        passed += undecided[alive[seen.passes]].sum()
        undecided[alive[seen.passes | seen.fails]] = 0
    return passed


@pytest.mark.parametrize(
    ("allowed", "ideal", "far_out"),
    [
        ((0.925, 0.975), 0.95, 0.9125),
        ((0.925, 0.975), 0.95, 0.9875),
        ((0, 0.075), 0.05, 0.0875),
        ((0.75, 1), 0.8, 0.725),
        ((0.77, 0.83), 0.8, 0.755),
    ],
)
def test_the_exact_error_rates_of_shares(allowed, ideal, far_out):
    assert 1 - chance_of_a_pass(ideal, allowed, ideal) < 1e-4
    assert chance_of_a_pass(far_out, allowed, ideal) < 3e-4


def test_many_truths_raise_the_bar_for_a_failure():
    assert not replace(evidence(5.1, 1), truths=40).fails.any()
    assert replace(evidence(5.8, 1), truths=40).fails.all()


def test_statistics_in_blocks_are_those_of_the_whole():
    table = np.random.default_rng(0).normal(size=(2000, 1100))
    means, spreads = rule.in_blocks(lambda block: (block.mean(axis=0), block.std(axis=0)), table)
    assert means == pytest.approx(table.mean(axis=0))
    assert spreads == pytest.approx(table.std(axis=0))


def test_rank_scores_share_ties():
    column = np.array([3.0, 1, 1, 7, 2])
    scores = rule.rank_scores(np.c_[column, np.ones(5)])
    assert scores[:, 0] == pytest.approx(stats.zscore(stats.rankdata(column)))
    assert not scores[:, 1].any()


def statistic_of(check, study, seeds=100):
    """The value and the standard error that the check reports, on each of many seeds."""
    runs = (mc.run(study, check, seed=seed, workers=1)[0] for seed in range(seeds))
    rows = [run.details["parameters"]["estimate"] for run in runs]
    return np.array([[row[part] for part in ("value", "low", "high")] for row in rows]).T


def skewed(rng, n):
    return (rng.exponential() - 0.5) / n**0.5, rng.standard_normal() / n**0.5


@pytest.mark.parametrize(
    ("check", "scale", "truth"),
    [
        (mc.unbiased(9, replicates=400), np.positive, 0.5),
        (mc.variance_rate(replicates=100), np.positive, -1),
        (mc.efficient(lambda pair: pair[1], ratio=9, replicates=400), np.log, np.log(1.25)),
    ],
    ids=["bias", "rate", "ratio"],
)
def test_a_standard_error_is_the_spread_over_seeds(check, scale, truth):
    value, low, high = scale(statistic_of(check, mc.Study(skewed, lambda pair: pair[0], truth=0)))
    assert np.mean(high - low) / (2 * 2.6) == pytest.approx(value.std(), rel=0.2)
    assert value.mean() == pytest.approx(truth, abs=0.35 * value.std())
