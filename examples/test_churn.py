"""A churn classifier whose probabilities set the budget for retention, so they must mean what they say."""

import pytest
from sklearn.linear_model import LogisticRegression

import pytest_modelcheck as mc


def log_odds_of_leaving(tenure, spend):
    return -2 - 0.6 * tenure - 0.4 * spend


@pytest.fixture
def customers():
    features = {"tenure": (-2, 2), "spend": (-2, 2)}
    return mc.Simulator(log_odds_of_leaving, features=features, noise="bernoulli", link="logit")


@mc.calibrated_probabilities()
@mc.learns_teacher()
def test_logistic_regression(customers):
    return mc.Study(customers, LogisticRegression(), n=2000)


@mc.calibrated_probabilities().xfail("the weights rank customers as well, but multiply their odds by six")
def test_balanced_class_weights(customers):
    return mc.Study(customers, LogisticRegression(class_weight="balanced"), n=2000)
