"""Two 95% intervals for a conversion rate. The textbook one is right only for common events."""

import numpy as np

import pytest_modelcheck as mc

Z = 1.96


def visits(rng, n, p):
    return rng.random(n) < p


def wald(bought):
    p = bought.mean()
    return mc.Fit(p, se=np.sqrt(p * (1 - p) / len(bought)))


def wilson(bought):
    n, hits = len(bought), bought.sum()
    middle = (hits + Z**2 / 2) / (n + Z**2)
    half = Z * np.sqrt(hits * (n - hits) / n + Z**2 / 4) / (n + Z**2)
    return mc.Fit(hits / n, interval=(middle - half, middle + half))


def study(fit, p):
    return mc.Study(visits, fit, truth={"p": p}, n=200)


# A count is a whole number, so coverage jumps about with p, and may well be above 95%.
covers = mc.coverage(0.95, conservative=True)


@covers
def test_wald_at_one_rate():
    return study(wald, 0.4)


@covers.xfail("with a few events, its standard error is too small just when the estimate is too low")
def test_wald_over_all_rates():
    return study(wald, mc.inside(0.01, 0.5))


@covers
def test_wilson_over_all_rates():
    return study(wilson, mc.inside(0.01, 0.5))
