import math
from dataclasses import dataclass

import numpy as np
from numpy import inf
from scipy import integrate, optimize, special

import pytest_modelcheck as mc


def test_infusion_reaches_steady_state(passes, fails):
    def level(t, rate, clearance, volume):
        return rate / clearance * (1 - math.exp(-clearance / volume * t))

    model = mc.Model(level, t=(0, inf), rate=(1, 100), clearance=(0.5, 20), volume=(5, 80))
    steady = mc.limit("t", inf, equals=lambda rate, clearance: rate / clearance, approach="below")
    passes(model, steady, mc.concave("t"), mc.decreasing("clearance"), mc.identifiable("clearance", "volume"))
    fails(model, mc.limit("t", inf, equals=lambda rate, volume: rate / volume))


def test_oral_dose_cannot_separate_bioavailability_from_volume(passes, fails):
    def level(t, dose, f, volume, ka, ke):
        return f * dose * ka / (volume * (ka - ke)) * (np.exp(-ke * t) - np.exp(-ka * t))

    model = mc.Model(level, t=(0, 48), dose=(50, 500), f=(0.2, 1), volume=(5, 80), ka=(1, 3), ke=(0.02, 0.5))
    passes(model, mc.nonnegative(), mc.identifiable("volume", "ka", "ke"))
    fails(model, mc.identifiable("f", "volume", "ka", "ke"), "f and volume are tangled")


def test_stopped_infusion_jumps_if_the_clock_is_not_reset(passes, fails):
    def level(t, stop, k, reset):
        if t <= stop:
            return 1 - math.exp(-k * t)
        return (1 - math.exp(-k * stop)) * math.exp(-k * (t - stop if reset else t))

    domains = {"t": (0, 48), "stop": (0.5, 4), "k": (0.05, 1)}
    passes(mc.Model(level, **domains, reset=True), mc.continuous(), mc.between(0, 1))
    fails(mc.Model(level, **domains, reset=False), mc.continuous(), "jumps")


def test_repeated_doses_accumulate(passes, fails):
    def trough(doses, k, tau):
        return sum(math.exp(-k * tau * (i + 1)) for i in range(doses))

    model = mc.Model(trough, doses=mc.integers(1, 30), k=(0.02, 0.5), tau=mc.one_of(6, 8, 12, 24))
    passes(model, mc.increasing("doses"), mc.between(0, lambda k, tau: 1 / math.expm1(k * tau)))
    fails(model, mc.increasing("tau"), "falls with tau")


def test_saturable_elimination_by_an_ode_solver(passes, fails):
    def level(t, c0, vmax, km):
        return integrate.odeint(lambda c, _: -vmax * c / (km + c), c0, [0, t])[-1, 0]

    model = mc.Model(level, t=(0.1, 4), c0=(10, 20), vmax=(0.5, 2), km=(1, 5))
    passes(model, mc.decreasing("t"), mc.positive(), mc.increasing("km"))
    fails(model, mc.increasing("vmax"))


def test_free_drug_by_a_root_finder(passes, fails):
    def free(total, sites, kd):
        return optimize.brentq(lambda f: f + sites * f / (kd + f) - total, 0, total)

    model = mc.Model(free, total=(0.1, 100), sites=(1, 50), kd=(0.1, 10))
    passes(model, mc.between(0, "total"), mc.convex("total"), mc.continuous())
    passes(model, mc.limit("sites", 0, equals="total"))
    fails(model, mc.concave("total"))


def test_quadratic_binding_cancels_at_low_totals(passes, fails):
    def bound(drug, target, kd):
        s = drug + target + kd
        return (s - np.sqrt(s * s - 4 * drug * target)) / 2

    def bound_stably(drug, target, kd):
        s = drug + target + kd
        return 2 * drug * target / (s + np.sqrt((drug - target) ** 2 + kd * (kd + 2 * drug + 2 * target)))

    domains = {"drug": (1e-9, 1e3), "target": (1e-9, 1e3), "kd": (1e-3, 1e3)}
    fails(mc.Model(bound, **domains), mc.accurate(), "loses its digits")
    passes(mc.Model(bound_stably, **domains), mc.accurate(), mc.limit("drug", inf, equals="target"))


def test_emax_of_a_dataclass(passes, fails):
    @dataclass
    class Emax:
        baseline: float
        top: float
        ec50: float
        hill: float

        def effect(self, dose):
            return self.baseline + self.top * special.expit(
                self.hill * (math.log(dose) - math.log(self.ec50))
            )

    parameters = mc.fields(Emax, baseline=(0, 5), top=(1, 10), ec50=(1, 100), hill=(0.5, 4))
    model = mc.Model(Emax.effect, self=parameters, dose=mc.above(0))
    passes(model, mc.limit("dose", 0, equals="baseline"), mc.increasing("dose"))
    passes(model, mc.reduces_to(lambda baseline, top: baseline + top / 2, when={"dose": "ec50"}))
    fails(mc.Model(Emax.effect, self=parameters, dose=(0, 1000)), mc.finite(), "ValueError")
