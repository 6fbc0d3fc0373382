import math

import numpy as np
from numpy import inf
from scipy import special

import pytest_modelcheck as mc


def test_logistic_growth_overflows_in_its_textbook_form(passes, fails):
    def size(t, n0, r, k):
        return k * n0 * np.exp(r * t) / (k + n0 * (np.exp(r * t) - 1))

    model = mc.Model(size, t=(0, inf), n0=(1, 50), r=(0.01, 2), k=(100, 1e4))
    passes(
        model,
        mc.limit("t", inf, equals="k"),
        mc.reduces_to(lambda t, n0, r: n0 * np.exp(r * t), when={"k": inf}),
    )
    fails(model, mc.finite(), "only its floating-point evaluation")


def test_richards_curve_becomes_gompertz(passes, fails):
    def richards(t, top, rate, mid, nu):
        return top * (1 + nu * np.exp(-rate * (t - mid))) ** (-1 / nu)

    def gompertz(t, top, rate, mid):
        return top * np.exp(-np.exp(-rate * (t - mid)))

    model = mc.Model(richards, t=(0, 30), top=(1, 100), rate=(0.05, 1), mid=(1, 10), nu=(0.05, 3))
    passes(model, mc.reduces_to(gompertz, when={"nu": 0}), mc.identifiable("top", "rate", "mid", "nu"))
    fails(model, mc.reduces_to(gompertz, when={"nu": 1}))


def test_ricker_recruitment_is_humped(passes, fails):
    model = mc.Model(lambda s, a, b: a * s * math.exp(-b * s), s=(0, inf), a=(1, 10), b=(1e-5, 1e-2))
    passes(model, mc.limit("s", 0, like=lambda s, a: a * s), mc.between(0, lambda a, b: a / (b * math.e)))
    passes(model, mc.increasing("s").where(lambda s, b: s <= 1 / b))
    fails(model, mc.increasing("s"))


def test_shannon_diversity_with_an_absent_species(passes, fails):
    def shannon(counts):
        p = counts / counts.sum()
        return -(p * np.log(p)).sum()

    def safe_shannon(counts):
        return special.entr(counts / counts.sum()).sum()

    counts = mc.array(5, mc.integers(0, 200))
    fails(mc.Model(shannon, counts=counts).where(lambda counts: counts.sum() > 0), mc.finite())
    model = mc.Model(safe_shannon, counts=counts).where(lambda counts: counts.sum() > 0)
    passes(model, mc.between(0, math.log(5)), mc.invariant(lambda counts: {"counts": counts[::-1]}))


def test_thermal_performance_above_the_lethal_temperature(passes, fails):
    def briere(t, low, high):
        return 1e-4 * t * (t - low) * (high - t) ** 0.5

    def clipped(t, low, high):
        return briere(t, low, high) if low < t < high else 0.0

    domains = {"t": (0, 40), "low": (5, 12), "high": (35, 42)}
    fails(mc.Model(briere, **domains), mc.finite(), "complex")
    passes(mc.Model(clipped, **domains), mc.nonnegative(), mc.continuous())


def test_random_predator_by_lambert_w(passes, fails):
    def eaten(prey, attack, handling):
        x = attack * handling * prey * np.exp(-attack * (1 - handling * prey))
        return prey - special.lambertw(x).real / (attack * handling)

    model = mc.Model(eaten, prey=(1, 100), attack=(0.1, 2), handling=(0.01, 0.5))
    passes(model, mc.increasing("prey"), mc.between(0, "prey"))
    passes(model, mc.limit("handling", 0, equals=lambda prey, attack: prey * (1 - np.exp(-attack))))
    fails(mc.Model(eaten, prey=(1, 1000), attack=(0.1, 2), handling=(0.01, 0.5)), mc.finite())


def test_occupancy_needs_repeat_visits(passes, fails):
    def seen(visits, occupied, detected):
        return occupied * (1 - (1 - detected) ** visits)

    domains = {"occupied": (0.05, 0.95), "detected": (0.05, 0.95)}
    fails(mc.Model(seen, visits=1, **domains), mc.identifiable("occupied", "detected"))
    passes(mc.Model(seen, visits=mc.integers(1, 5), **domains), mc.identifiable("occupied", "detected"))


def test_light_response_without_curvature(passes, fails):
    def assimilation(light, phi, top, theta):
        s = phi * light + top
        return (s - math.sqrt(s * s - 4 * theta * phi * light * top)) / (2 * theta)

    model = mc.Model(assimilation, light=(0, 2500), phi=(0.01, 0.1), top=(5, 40), theta=(0.05, 0.99))
    hyperbola = mc.reduces_to(
        lambda light, phi, top: phi * light * top / (phi * light + top), when={"theta": 0}
    )
    passes(model, hyperbola, mc.limit("light", inf, equals="top", order=1))
    passes(model, mc.reduces_to(lambda light, phi, top: min(phi * light, top), when={"theta": 1}))
    fails(model, mc.limit("light", 0, like=lambda light, phi, theta: phi * light * theta))
