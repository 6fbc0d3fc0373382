import cmath
import math

import numpy as np
from numpy import inf
from scipy import special

import pytest_modelcheck as mc


def test_log_mean_temperature_difference(passes, fails):
    def log_mean(hot, cold):
        return (hot - cold) / math.log(hot / cold)

    def guarded(hot, cold):
        return (hot + cold) / 2 if math.isclose(hot, cold, rel_tol=1e-6) else log_mean(hot, cold)

    domains = {"hot": (1, 200), "cold": (3, 150)}
    fails(mc.Model(log_mean, **domains), mc.finite(), "hot = cold")
    within = mc.between(lambda hot, cold: min(hot, cold), lambda hot, cold: max(hot, cold))
    passes(mc.Model(guarded, **domains), within, mc.continuous(), mc.accurate(), mc.increasing("hot"))


def test_friction_factor_jumps_at_transition(passes, fails):
    def friction(re, roughness):
        if re < 2300:
            return 64 / re
        return (-1.8 * math.log10((roughness / 3.7) ** 1.11 + 6.9 / re)) ** -2

    model = mc.Model(friction, re=(100, 1e8), roughness=(1e-6, 0.05))
    fails(model, mc.continuous(), "re = 2300")
    fails(model, mc.decreasing("re"))
    fully_rough = mc.limit(
        "re", inf, equals=lambda roughness: (1.8 * 1.11 * math.log10(roughness / 3.7)) ** -2
    )
    passes(model, mc.decreasing("re").where(lambda re: re >= 2300), fully_rough)


def test_undamped_resonance(passes, fails):
    def gain(omega, stiffness, mass, damping):
        return 1 / abs(complex(stiffness - mass * omega**2, damping * omega))

    domains = {"omega": (0.1, 50), "stiffness": (10, 1000), "mass": (1.5, 7)}
    fails(mc.Model(gain, **domains, damping=(0, 5)), mc.finite())
    model = mc.Model(gain, **domains, damping=(0.1, 5))
    passes(model, mc.positive(), mc.limit("omega", inf, like=lambda omega, mass: 1 / (mass * omega**2)))


def test_phase_wraps(passes, fails):
    def phase(omega, tau, order):
        return cmath.phase(1 / (1 + 1j * omega * tau) ** order)

    passes(mc.Model(phase, omega=(0, 100), tau=(0.1, 1), order=1), mc.continuous(), mc.decreasing("omega"))
    fails(mc.Model(phase, omega=(0, 100), tau=(0.1, 1), order=3), mc.continuous())


def test_fin_efficiency_of_a_short_fin(passes, fails):
    def efficiency(length, h, k):
        m = np.sqrt(h / k)
        return np.tanh(m * length) / (m * length)

    domains = {"h": (5, 500), "k": (0.01, 2)}
    fails(mc.Model(efficiency, length=(0, 0.5), **domains), mc.between(0, 1), "nan")
    model = mc.Model(efficiency, length=mc.inside(0, 0.5), **domains)
    passes(model, mc.between(0, 1), mc.limit("length", 0, equals=1, order=2, approach="below"))


def test_well_drawdown_grows_without_bound(passes, fails):
    def drawdown(t, r, storage, transmissivity):
        return special.exp1(r * r * storage / (4 * transmissivity * t)) / (4 * math.pi * transmissivity)

    model = mc.Model(drawdown, t=mc.above(0), r=(1, 500), storage=(1e-5, 0.2), transmissivity=(1, 1e3))
    passes(model, mc.limit("t", inf, equals=inf), mc.limit("t", 0, equals=0), mc.increasing("t"))
    passes(
        model, mc.limit("t", inf, like=lambda t, transmissivity: np.log(t) / (4 * math.pi * transmissivity))
    )
    fails(model, mc.limit("t", inf, equals=lambda transmissivity: 10 / transmissivity))


def test_erlang_blocking_by_factorials(passes, fails):
    def textbook(load, lines):
        return (
            load**lines / math.factorial(lines) / sum(load**k / math.factorial(k) for k in range(lines + 1))
        )

    def recursive(load, lines):
        blocked = 1.0
        for k in range(1, lines + 1):
            blocked = load * blocked / (k + load * blocked)
        return blocked

    domains = {"load": (0.1, 150), "lines": mc.integers(1, 200)}
    fails(mc.Model(textbook, **domains), mc.between(0, 1), "OverflowError")
    passes(
        mc.Model(recursive, **domains),
        mc.between(0, 1),
        mc.decreasing("lines"),
        mc.limit("load", inf, equals=1),
    )


def test_great_circle_distance_between_near_points(passes, fails):
    def by_cosines(lat1, lat2, dlon):
        a, b, c = map(math.radians, (lat1, lat2, dlon))
        return 6371 * math.acos(math.sin(a) * math.sin(b) + math.cos(a) * math.cos(b) * math.cos(c))

    def by_haversine(lat1, lat2, dlon):
        a, b, c = map(math.radians, (lat1, lat2, dlon))
        h = math.sin((a - b) / 2) ** 2 + math.cos(a) * math.cos(b) * math.sin(c / 2) ** 2
        return 2 * 6371 * math.asin(min(1.0, math.sqrt(h)))

    domains = {"lat1": (-80, 80), "lat2": (-80, 80), "dlon": (-170, 170)}
    fails(mc.Model(by_cosines, **domains), mc.finite(), "ValueError")
    swapped = mc.invariant(lambda lat1, lat2: {"lat1": lat2, "lat2": lat1})
    passes(mc.Model(by_haversine, **domains), mc.nonnegative(), mc.accurate(), swapped)
