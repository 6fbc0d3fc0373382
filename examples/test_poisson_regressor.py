"""scikit-learn's `PoissonRegressor()` does not converge to the truth with its default settings.

Its default penalty, `alpha=1`, is added to the mean deviance, so it weighs as much on a million rows as on a
hundred. That is documented, and easy to miss: `Ridge` adds its penalty to the sum, and does converge.
"""

import pytest
from sklearn.linear_model import PoissonRegressor

import pytest_modelcheck as mc


@pytest.fixture
def counts():
    def log_mean(x, intercept, slope):
        return intercept + slope * x

    truth = {"intercept": 0.2, "slope": 0.5}
    return mc.Simulator(log_mean, truth, features=(-2, 2), noise="poisson", link="log")


@mc.consistent().xfail("the default penalty never fades")
def test_with_the_defaults(counts):
    return mc.Study(counts, PoissonRegressor())


@mc.consistent()
def test_without_the_penalty(counts):
    return mc.Study(counts, PoissonRegressor(alpha=0))
