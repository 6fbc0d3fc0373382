"""Checks that between them need every required dependency and no extra."""

from math import inf

import numpy as np

import pytest_modelcheck as mc


def demand(price, a, b):
    return a * np.exp(-b * price)


@mc.limit("price", inf, equals=0)
@mc.units("item/week", price="USD", a="item/week", b="1/USD")
@mc.decreasing("price")
@mc.increasing("price").xfail("demand falls with price")
def test_form():
    return mc.Model(demand, price=(0, inf), a=(1, 1e4), b=(0.01, 2))


@mc.unbiased()
@mc.variance_rate(-1)
def test_simulation():
    return mc.Study(lambda rng, n: rng.normal(size=n), np.mean, truth=0)
