"""The fits that each check forecasts for a pass, against the median that sound estimators then take.

Run `python benchmarks/forecast.py`. It takes about a minute.
"""

import statistics
import time

import numpy as np
from scipy import stats

import pytest_modelcheck as mc

SEEDS = range(15)
BETA = np.array([1.5, -2.0, 0.5])


def mean(x):
    se = x.std(ddof=1) / np.sqrt(len(x))
    return mc.Fit(x.mean(), se=se, pvalue=2 * stats.norm.sf(abs(x.mean()) / se))


def ols(X, y):
    inverse = np.linalg.inv(X.T @ X)
    return mc.Fit({"beta": inverse @ X.T @ y}, se={"beta": np.sqrt(inverse.diagonal())})


def regression(rng, n):
    X = rng.standard_normal((n, 3))
    return X, X @ BETA + rng.standard_normal(n)


STUDIES = {
    "mean": mc.Study(lambda rng, n: rng.normal(size=n), mean, truth=0),
    "median of t(5)": mc.Study(lambda rng, n: rng.standard_t(5, n), np.median, truth=0),
    "OLS, 3 slopes": mc.Study(regression, ols, truth={"beta": BETA}),
    "OLS, `Simulator`": mc.Study(
        mc.Simulator(lambda X, beta: X @ beta, {"beta": BETA}, features=3, noise=1), ols
    ),
}
CASES = [
    *((name, check) for name in STUDIES for check in (mc.unbiased(), mc.variance_rate(), mc.consistent())),
    *((name, check) for name in ("mean", "OLS, 3 slopes") for check in (mc.coverage(), mc.coverage(0.8))),
    ("mean", mc.unbiased(0.25)),
    ("mean", mc.false_positive_rate()),
]


def forecast(study, check):
    """As a user meets it: from a fit too slow for the time limit."""

    def slow(data):
        time.sleep(0.1)
        return study.estimator(data, None)

    (result,) = mc.run(study.with_fit(slow), check, workers=1, timeout=2)
    return result.details["forecast"]["fits"], result.fits


if __name__ == "__main__":
    print("| study | check | forecast | after | median to a pass | ratio |\n|---|---|---|---|---|---|")
    for name, check in CASES:
        fits, after = forecast(STUDIES[name], check)
        results = [mc.run(STUDIES[name], check, seed=seed, workers=1)[0] for seed in SEEDS]
        taken = statistics.median(result.fits for result in results if result)
        print(
            f"| {name} | `{check.id}` | {fits:,} | {after} fits | {taken:,.0f} | {fits / taken:.2f} |",
            flush=True,
        )
