import numpy as np
from scipy.integrate import solve_ivp

import pytest_modelcheck as mc


def test_identifiable_names_only_the_tangled(passes, fails, either_way):
    domains = {"t": (0, 3), "a": (1, 2), "k": (0.2, 2), "scale": (0.5, 2)}
    check = mc.identifiable("a", "k", "scale")
    fails(
        mc.Model(either_way(lambda t, a, k, scale: a * np.exp(-k * scale * t)), **domains),
        check,
        "k and scale are tangled",
    )
    passes(mc.Model(either_way(lambda t, a, k, scale: a * np.exp(-k * t**scale)), **domains), check)
    fails(
        mc.Model(either_way(lambda t, a, k, scale: a * np.exp(-k * t)), **domains),
        check,
        "not depend on scale",
    )


def test_a_solver_s_error_is_no_signal(passes, fails):
    def level(t, share, clearance, volume):
        def rates(_, y):
            return [-y[0], share * y[0] - clearance / volume * y[1]]

        return solve_ivp(rates, (0, t), [100, 0]).y[1, -1] / volume

    model = mc.Model(level, t=(0.1, 8), share=(0.3, 1), clearance=(2, 10), volume=(10, 50))
    fails(model, mc.identifiable("share", "clearance", "volume"), "to within its solver's error")
    passes(model, mc.identifiable("clearance", "volume"))


def test_rounding_to_float32_is_no_signal(passes, fails, untraceable):
    decay = untraceable(lambda t, a, k, scale: 1.1 * float(np.float32(a * np.exp(-k * scale * t))))
    model = mc.Model(decay, t=(0, 3), a=(1, 2), k=(0.2, 2), scale=(0.5, 2))
    fails(model, mc.identifiable("a", "k", "scale"), "k and scale are tangled")
    passes(model, mc.identifiable("a", "k"))
