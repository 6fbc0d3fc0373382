"""Densities: a sound zero-inflated count, and a sampler of scipy's that does not follow its density."""

from math import inf, pi

import numpy as np
from scipy import stats

import pytest_modelcheck as mc


def zero_inflated(k, rate, extra):
    return extra * (k == 0) + (1 - extra) * stats.poisson.pmf(k, rate)


def draw_zero_inflated(rng, n, rate, extra):
    return np.where(rng.random(n) < extra, 0, rng.poisson(rate, n))


@mc.density("k", sampler=draw_zero_inflated)
def test_zero_inflated_counts():
    return mc.Model(zero_inflated, k=mc.integers(0, inf), rate=(0.1, 30), extra=(0, 0.5))


def draw_von_mises_line(rng, n, kappa, loc):
    return stats.vonmises_line.rvs(kappa, loc=loc, size=n, random_state=rng)


@mc.density("x")
@mc.density("x", sampler=draw_von_mises_line).xfail("its draws are wrapped into [-π, π] whatever loc is")
def test_von_mises_on_a_line():
    """The support is loc ± π, so a draw below loc - π is impossible."""
    return mc.Model(stats.vonmises_line.pdf, x=(-2 * pi, 2 * pi), kappa=(1, 5), loc=(-3, 3))
