"""Weekly demand for a grocery item: its form before any data, and then its fit."""

from math import inf

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

import pytest_modelcheck as mc


# In your project, these two are imported from production code.
def demand(price, a, b):
    return a * np.exp(-b * price)


def fit_demand(shelf, sold):
    return curve_fit(demand, shelf["price"], sold, p0=[100, 0.5])


@mc.limit("price", inf, equals=0)
@mc.nonnegative()
@mc.decreasing("price")
@mc.reduces_to(lambda a: a, when={"b": 0})
@mc.units("item/week", price="USD", a="item/week", b="1/USD")
def test_demand_form():
    return mc.Model(demand, price=(0, inf), a=(1, 1e4), b=(0.01, 2))


@pytest.fixture
def prices():
    """Stands for a real table: two years of shelf prices, on promotion one week in four."""
    return pd.DataFrame({"price": np.resize([3.49, 3.49, 3.79, 1.99, 3.99, 3.79, 3.49, 2.49], 104)})


@mc.unbiased()
@mc.consistent()
@mc.variance_rate(-1)
def test_demand_fit(prices):
    data = mc.Simulator(demand, {"a": 120, "b": 0.4}, features=mc.resample(prices), noise=5.0)
    return mc.Study(data, fit_demand)


# Faulty twins. Remove an .xfail(...) to see the whole failure.
def curved_demand(price, a, elasticity, curvature):
    return a * np.exp(-elasticity * np.log(price) + curvature * np.log(price) ** 2)


@mc.decreasing("price").xfail("the squared term turns demand up again")
@mc.limit("price", inf, equals=0).xfail("and then without bound")
def test_curved_demand():
    return mc.Model(curved_demand, price=(0.5, 50), a=(50, 200), elasticity=(1, 3), curvature=(0, 0.2))


@mc.units("item/week", price="USD", a="item/week", b="").xfail("b has to cancel the currency")
def test_demand_with_a_unitless_slope():
    return mc.Model(demand, price=(0, inf), a=(1, 1e4), b=(0.01, 2))


def fit_in_logs(shelf, sold):
    slope, intercept = np.polyfit(shelf["price"], np.log(sold + 1), 1)
    return {"a": np.exp(intercept), "b": -slope}


@mc.consistent().xfail("log(sales + 1) flattens the curve, however much data there is")
def test_demand_fit_in_logs(prices):
    data = mc.Simulator(demand, {"a": 12, "b": 0.4}, features=mc.resample(prices), noise="poisson")
    return mc.Study(data, fit_in_logs)
