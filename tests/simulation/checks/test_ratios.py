"""efficient and robust."""

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

import pytest_modelcheck as mc


def ratio_of(result, name="estimate"):
    return result.details["parameters"][name]["value"]


def test_the_median_against_the_mean(normal, judged):
    judged(normal(np.mean), mc.efficient(np.median), "passed")
    result = judged(normal(np.median, n=201), mc.efficient(np.mean, replicates=3000), "failed", "the rival's")
    assert ratio_of(result) == pytest.approx(np.pi / 2, rel=0.08)


def test_the_cramer_rao_bound(linear, judged):
    judged(linear(), mc.efficient(), "passed", "Cramér–Rao")
    result = judged(linear(rows=slice(50)), mc.efficient(replicates=1500), "failed", "go unused")
    assert ratio_of(result, "beta[0]") == pytest.approx(96 / 46, rel=0.15)
    judged(linear(penalty=30), mc.efficient(), "failed", "mc.unbiased() will say more")


def test_the_bound_for_counts(judged):
    data = mc.Simulator(lambda X, rate: np.full(len(X), rate), {"rate": 3.0}, features=1, noise="poisson")
    judged(mc.Study(data, lambda X, y: y.mean()), mc.efficient(), "passed")
    judged(mc.Study(data, lambda X, y: y.var(ddof=1)), mc.efficient(), "failed")


def test_an_infinite_mse_loses_to_a_finite_one(judged):
    def cauchy(fit):
        return mc.Study(lambda rng, n: rng.standard_cauchy(n), fit, truth=0)

    judged(cauchy(np.mean), mc.efficient(np.median), "failed", "is over", "at least")
    judged(cauchy(np.median), mc.efficient(np.mean), "passed", "ratio: at most")


@pytest.mark.parametrize("unit", [1e-170, 1e170])
def test_the_unit_does_not_matter(unit, normal, judged):
    mean, median = (lambda x, fit=fit: unit * fit(x) for fit in (np.mean, np.median))
    judged(normal(mean), mc.efficient(median), "passed")
    judged(normal(median), mc.efficient(mean), "failed")


def test_relative_variance_needs_no_truth(judged):
    def waits(fit):
        return mc.Study(lambda rng, n: rng.exponential(2, n), fit)

    judged(waits(lambda x: 50 * x.mean()), mc.efficient(np.median, measure="relative_variance"), "passed")
    judged(waits(np.median), mc.efficient(np.mean, measure="relative_variance"), "failed")


def test_predictors_are_compared_by_their_loss(judged):
    data = mc.Simulator(lambda X: X[:, 0], features=2, noise=1)
    judged(
        mc.Study(data, LinearRegression()),
        mc.efficient(DummyRegressor(), replicates=90),
        "passed",
        "prediction loss",
    )
    judged(mc.Study(data, KNeighborsRegressor()), mc.efficient(LinearRegression()), "failed")
    judged(mc.Study(data, LinearRegression()), mc.robust(mc.outliers(0.1, scale=10)), "failed", "prediction")


def test_a_fit_that_changes_its_data_harms_no_rival(normal, judged):
    def destructive(x):
        estimate = np.median(x)
        x += 100
        return estimate

    judged(normal(destructive), mc.efficient(np.mean), "failed")


def test_a_rival_that_crashes_is_no_finding(normal, judged):
    judged(normal(), mc.efficient(lambda x: 1 / 0), "inconclusive", "the rival raised ZeroDivisionError")


def test_outliers(normal, judged):
    judged(normal(np.median), mc.robust(mc.outliers(0.05, scale=10)), "passed")
    check = mc.robust(mc.outliers(0.05, scale=10), replicates=2000)
    result = judged(normal(np.mean), check, "failed", "under outliers(0.05, scale=10)")
    assert ratio_of(result) == pytest.approx(0.95 + 0.05 * 100, rel=0.15)


def test_a_fit_that_missing_values_break(normal, judged):
    judged(normal(np.mean), mc.robust(mc.missing(0.1)), "failed", "on contaminated data")
    judged(normal(np.nanmean), mc.robust(mc.missing(0.1)), "passed")
