from scipy.optimize import newton

import pytest_modelcheck as mc


def test_known_value_holds_for_all_the_other_arguments(passes, fails):
    model = mc.Model(lambda t, start, rate: start * (1 + rate) ** t, t=(0, 30), start=(1, 9), rate=(0, 0.2))
    passes(
        model,
        mc.known_value("start", at={"t": 0}),
        mc.known_value(121, at={"t": 2, "start": 100, "rate": 0.1}),
    )
    fails(model, mc.known_value("start", at={"t": 1}), "does not give start at t = 1")
    passes(model, mc.known_value(1.63, at={"t": 10, "start": 1, "rate": 0.05}, rtol=1e-3))
    fails(model, mc.known_value(1.63, at={"t": 10, "start": 1, "rate": 0.05}))


def test_a_root_is_forgiven_its_solver_s_tolerance_and_no_more(passes, fails):
    model = mc.Model(lambda y: newton(lambda x: x**3 + x - y, 1.0), y=(-2, 2))
    passes(model, mc.known_value(0, at={"y": 0}))
    fails(model, mc.known_value(1.000001, at={"y": 2}))


def test_an_expected_value_with_a_mistake_in_it_is_refused(refused):
    model = mc.Model(lambda t, tier: t + tier, t=(0, 1), tier=mc.integers(1, 3))
    refused(
        lambda: (model, mc.known_value(lambda tier: {1: 1, 2: 2}[tier], at={"t": 0})), "KeyError", "tier = 3"
    )
