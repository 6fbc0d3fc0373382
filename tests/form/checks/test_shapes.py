from math import inf

import numpy as np
import pytest
from scipy import special, stats
from scipy.integrate import solve_ivp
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


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.float32(500_000 - 5 * x),
        lambda x: np.float32(2000) + np.float32(x - 5) * special.ndtr(np.float32(x - 5)),
        lambda x: 1e15 - 5 * x,
        lambda x: 1e4 + x - 1.2 * (100 * x % 1) / 100,
    ],
)
def test_a_fall_that_is_small_beside_the_output_is_found(function, fails, either_way):
    fails(mc.Model(either_way(function), x=(0, 10)), mc.increasing("x"), "falls with x")


def test_float32_inside_a_python_float_is_no_fault(passes, either_way):
    tail = mc.Model(either_way(lambda x: 100.3 * (1 - float(special.expit(np.float32(x))))), x=(0, 20))
    assert "forgiven as noise" in passes(tail, mc.convex("x").trials(3000)).message


def test_a_bisection_s_last_digits_are_no_fault(passes, untraceable):
    def root(y):
        low, high = 0, 10
        while high - low > 1e-9:
            middle = (low + high) / 2
            low, high = (middle, high) if middle * np.exp(middle) < y else (low, middle)
        return low

    passes(mc.Model(untraceable(root), y=(0, 100)), mc.concave("y").trials(2000))


def test_a_differential_equation_is_forgiven_its_tolerance_and_no_real_turn(passes, fails):
    def grown(t, loss):
        return solve_ivp(lambda _, y: y * (1 - y / 100), (0, t), [1.0]).y[0, -1] - loss * t

    passes(mc.Model(grown, t=(0.1, 30), loss=0), mc.increasing("t").trials(200))
    fails(mc.Model(grown, t=(0.1, 30), loss=0.1), mc.increasing("t").trials(200))


def test_atol_forgives_that_much_and_no_more(passes, fails):
    model = mc.Model(lambda x: x - 0.01 * (x > 5), x=(0, 10))
    passes(model, mc.increasing("x", atol=0.011), mc.continuous(atol=0.011))
    fails(model, mc.increasing("x", atol=0.009))
    fails(model, mc.continuous(atol=0.009))


@pytest.mark.parametrize("check", [mc.increasing, mc.decreasing, mc.convex, mc.concave])
@pytest.mark.parametrize("domain", [(1, 9), mc.integers(1, 9)])
def test_an_argument_that_moves_nothing_fails(check, domain, fails):
    model = mc.Model(lambda price, promo: (promo + price) - price, price=domain, promo=mc.one_of(0.1, 0.7))
    result = fails(model, check("price"), "ignores price")
    assert not result.proved


def test_an_argument_that_moves_the_output_a_little_or_in_one_place_passes(passes):
    passes(mc.Model(lambda x: 1e15 + 5 * x, x=(0, 10)), mc.increasing("x"))
    passes(mc.Model(lambda x, y: 1.0 * (x > 7) * (y > 0.99), x=(0, 10), y=(0, 1)), mc.increasing("x"))


def test_a_breakdown_is_placed_at_its_own_point(fails):
    result = fails(mc.Model(lambda x: np.log(x), x=(0, 10)), mc.increasing("x"), "it is at or near x = 0")
    assert result.details["share"] == 0


def test_the_reproduce_line_shows_both_points(fails):
    result = fails(mc.Model(hill, x=(0, 9), k=2, n=(1, 3)), mc.decreasing("x"))
    before, after = eval(result.message.rpartition("reproduce: ")[2])
    assert after > before
