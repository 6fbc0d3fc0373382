"""Least squares on three features: right on average, converging, and as precise as any estimator can be."""

import numpy as np
import pytest

import pytest_modelcheck as mc


def linear(X, beta):
    return X @ beta


def least_squares(X, y):
    return np.linalg.solve(X.T @ X, X.T @ y)


def ridge_on_the_mean_loss(X, y):
    """The penalty is added to the mean loss, not the sum, so no amount of data outweighs it."""
    return np.linalg.solve(X.T @ X / len(y) + 0.05 * np.eye(3), X.T @ y / len(y))


@pytest.fixture
def data():
    return mc.Simulator(linear, {"beta": [1.5, -2.0, 0.5]}, features=3, noise=1.0)


@mc.unbiased()
@mc.consistent()
@mc.variance_rate(-1)
@mc.efficient()
def test_least_squares(data):
    return mc.Study(data, least_squares)


@mc.unbiased().xfail("the penalty pulls every coefficient towards 0")
@mc.consistent().xfail("the penalty grows with n")
@mc.variance_rate(-1)  # its variance falls as it should, which is why the checks are separate
def test_a_penalty_that_grows_with_n(data):
    return mc.Study(data, ridge_on_the_mean_loss)
