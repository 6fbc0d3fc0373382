"""The plasma concentration of a drug after an oral dose, in one compartment."""

import math

from scipy.special import exprel

import pytest_modelcheck as mc

DOMAINS = {"t": (0, 72), "dose": (1, 1000), "volume": (5, 100), "ka": (0.2, 3), "ke": (0.02, 0.5)}
UNITS = {"t": "hour", "dose": "mg", "volume": "L", "ka": "1/hour", "ke": "1/hour"}


def concentration(t, dose, volume, ka, ke):
    return dose / volume * ka * t * math.exp(-ke * t) * exprel((ke - ka) * t)


def injected(t, dose, volume, ke):
    return dose / volume * math.exp(-ke * t)


@mc.between(0, lambda dose, volume: dose / volume)
@mc.known_value(0, at={"t": 0})
@mc.limit("t", math.inf, equals=0)
@mc.reduces_to(injected, when={"ka": math.inf}).where(lambda t: t > 0)
@mc.invariant(lambda dose, volume: {"dose": 2 * dose, "volume": 2 * volume})
@mc.accurate()
@mc.units("mg/L", **UNITS)
def test_concentration():
    return mc.Model(concentration, **DOMAINS)


def textbook(t, dose, volume, ka, ke):
    return dose / volume * ka / (ka - ke) * (math.exp(-ke * t) - math.exp(-ka * t))


@mc.finite().xfail("0/0 where the two rates are equal")
@mc.finite().where(lambda ka, ke: ka > 1.1 * ke)
@mc.units("mg/L", **{**UNITS, "t": "minute"}).xfail("the rates are per hour")
def test_textbook_formula():
    return mc.Model(textbook, **DOMAINS)
