"""A Poisson GLM of visits to a doctor, on the features of real people.

The table is from the RAND Health Insurance Experiment, as statsmodels ships it. Its rows supply the skew and
the correlations; the visits are simulated, so their true coefficients are known.
"""

import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.datasets import randhie

import pytest_modelcheck as mc


def log_visits(lncoins, disea, base, per_coinsurance, per_disease):
    return base + per_coinsurance * lncoins + per_disease * disea


def poisson_glm(X, y):
    return sm.GLM(y, sm.add_constant(X), family=sm.families.Poisson()).fit()


def logged_least_squares(X, y):
    """The usual shortcut for counts with zeros."""
    return sm.OLS(np.log1p(y), sm.add_constant(X)).fit()


@pytest.fixture(scope="module")
def visits():
    people = randhie.load_pandas().data[["lncoins", "disea"]]
    truth = {"base": 0.7, "per_coinsurance": -0.08, "per_disease": 0.04}
    return mc.Simulator(log_visits, truth, features=mc.resample(people), noise="poisson", link="log")


@mc.unbiased(0.25)
@mc.consistent()
@mc.variance_rate(-1)
def test_poisson_glm(visits):
    return mc.Study(visits, poisson_glm)


@mc.consistent().xfail("log(1 + y) flattens every effect")
def test_least_squares_on_logged_counts(visits):
    return mc.Study(visits, logged_least_squares)
