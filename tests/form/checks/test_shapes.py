from math import inf

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import brentq

import pytest_modelcheck as mc


def hill(x, k, n):
    return x**n / (k**n + x**n)


@pytest.mark.parametrize(
    ("check", "sound", "faulty", "saying"),
    [
        (mc.increasing, lambda x: min(x, 3), lambda x: x * np.exp(-x / 9), "falls with x"),
        (mc.decreasing, lambda x: np.exp(-x), lambda x: (x - 9.5) ** 2, "rises with x"),
        (mc.convex, lambda x: abs(x - 2), lambda x: x**2 - x**3 / 28, "bends downward"),
        (mc.concave, lambda x: np.sqrt(x), lambda x: hill(x, 2, 1.2), "bends upward"),
    ],
)
def test_each_shape(check, sound, faulty, saying, passes, fails, either_way):
    passes(mc.Model(either_way(sound), x=(0, 10)), check("x"))
    fails(mc.Model(either_way(faulty), x=(0, 10)), check("x"), saying)


def test_a_straight_line_has_both_curvatures(passes, either_way):
    model = mc.Model(either_way(lambda x, a: a * x + 1e6), x=(-inf, inf), a=(0.1, 3))
    passes(model, mc.convex("x"), mc.concave("x"), mc.increasing("x"))


def test_a_small_step_against_the_trend_is_found(fails, either_way):
    model = mc.Model(either_way(lambda q: 2 * q if q < 1000 else 1.999 * q), q=(0, 1e5))
    fails(model, mc.increasing("q"))


def test_rounding_is_no_fault(passes, either_way):
    passes(mc.Model(either_way(hill), x=(0, 1e4), k=(0.1, 10), n=(0.5, 8)), mc.increasing("x"))


def test_what_cancellation_leaves_in_a_tail_is_no_fault(passes):
    passes(mc.Model(stats.argus(1).cdf, x=(-inf, inf)), mc.increasing("x"))


def test_a_solver_s_own_error_is_no_fault(passes):
    model = mc.Model(lambda y: brentq(lambda x: x * np.exp(x) - y, -1, 10), y=(0, 100))
    passes(model, mc.increasing("y"), mc.concave("y"), mc.continuous())


def test_rtol_forgives_a_loose_solver_and_no_real_turn(passes, fails):
    def wobbling(t, decline):
        return 1 - np.exp(-t) + 1e-7 * np.sin(5 * t) - decline * t

    fails(mc.Model(wobbling, t=(0, 60), decline=0), mc.increasing("t"))
    passes(mc.Model(wobbling, t=(0, 60), decline=0), mc.increasing("t", rtol=1e-6))
    fails(mc.Model(wobbling, t=(0, 60), decline=1e-6), mc.increasing("t", rtol=1e-6))


def test_an_array_is_varied_one_element_at_a_time(passes, fails):
    model = mc.Model(lambda spend: spend @ np.array([3, 2, -0.01, 4]), spend=mc.array(4, (0, 9)))
    fails(model, mc.increasing("spend"), "falls with spend[2]")
    passes(model, mc.increasing("spend[3]"), mc.decreasing("spend[2]"))


def test_whole_numbers_are_stepped_through(passes, fails):
    passes(mc.Model(lambda n: n * (n - 1) // 2, n=mc.integers(1, 500)), mc.increasing("n"), mc.convex("n"))
    fails(mc.Model(lambda n: n - 2 * (n == 77), n=mc.integers(1, 5000)), mc.increasing("n"))
