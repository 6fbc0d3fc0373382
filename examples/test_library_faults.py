"""Faults that these checks find in published libraries, on their untouched functions.

Each is confirmed by one plain call beside an independent answer. A fault is expected only while that call
still shows it, so a release that mends it keeps this file green.
"""

import math

import numpy as np
from lmfit.lineshapes import expgaussian, skewed_gaussian
from pvlib.atmosphere import get_relative_airmass
from scipy import stats

import pytest_modelcheck as mc

PEAK = {"x": (-50, 50), "amplitude": (0.1, 10), "center": (-5, 5), "sigma": (0.1, 5)}


def unless_mended(check, reason, *, gives, should_give):
    return check if math.isclose(gives, should_give, rel_tol=0.1) else check.xfail(reason)


with np.errstate(all="ignore"):
    PEAK_AT_ITS_CENTRE = expgaussian(0.0, sigma=4, gamma=10)


@unless_mended(
    mc.finite(),
    "exp overflows while erfc underflows, so a wide peak with a fast decay is NaN",
    gives=PEAK_AT_ITS_CENTRE,
    should_give=stats.exponnorm.pdf(0, 1 / (4 * 10), scale=4),
)
def test_lmfit_exponential_gaussian():
    return mc.Model(expgaussian, **PEAK, gamma=(0.1, 20))


@unless_mended(
    mc.accurate(),
    "1 + erf(z) cancels, so the short tail is 0 and has no log-likelihood",
    gives=skewed_gaussian(-3.0, gamma=4),
    should_give=stats.skewnorm.pdf(-3, 4),
)
def test_lmfit_skewed_gaussian():
    return mc.Model(skewed_gaussian, **PEAK, gamma=(-5, 5))


@unless_mended(
    mc.positive(),
    "the published formula, which pvlib follows, turns negative near the horizon",
    gives=get_relative_airmass(89.0, "youngirvine1967"),
    should_give=get_relative_airmass(89.0, "kastenyoung1989"),
)
def test_pvlib_air_mass():
    return mc.Model(get_relative_airmass, zenith=(0, 89), model="youngirvine1967")


@unless_mended(
    mc.between(0, 1),
    "its terms cancel at the left end, and leave a negative probability",
    gives=stats.semicircular.cdf(-0.999999999997),
    should_give=stats.beta.cdf((1 - 0.999999999997) / 2, 1.5, 1.5),
)
def test_scipy_semicircular_cdf():
    return mc.Model(stats.semicircular.cdf, x=(-1, 1))
