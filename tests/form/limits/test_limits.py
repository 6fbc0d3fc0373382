import math
from math import inf

import numpy as np
import pytest
from scipy.integrate import quad, solve_ivp
from scipy.special import gamma, ndtr

import pytest_modelcheck as mc

POSITIVE, REAL = mc.above(0), (-inf, inf)


def saturation(s, v, k):
    return v * s / (k + s)


SATURATION = mc.Model(saturation, s=POSITIVE, v=(1, 9), k=(0.1, 5))


def test_a_true_limit_is_proved_with_its_next_term(passes):
    result = passes(SATURATION.where(lambda s: s > 0), mc.limit("s", inf, equals="v"))
    assert "from below, with order 1" in result.message
    assert "set by v and k" in result.message


def test_a_false_limit_gives_the_other_arguments(fails):
    result = fails(SATURATION, mc.limit("s", inf, equals="k"), "saturation tends to")
    assert set(result.witness) == {"v", "k"}


def test_approach_order_and_leading_term(passes, fails, either_way):
    model = mc.Model(either_way(saturation), **SATURATION.domains)
    passes(model, mc.limit("s", inf, equals="v", approach="below", order=1))
    fails(model, mc.limit("s", inf, equals="v", approach="above"), "from below, not from above")
    fails(model, mc.limit("s", inf, equals="v", order=2), "not with order 2")
    passes(model, mc.limit("s", 0, like=lambda s, v, k: v * s / k))
    fails(model, mc.limit("s", 0, like=lambda s, v: v * s))


def test_each_side_that_the_domain_has_is_judged(passes, fails, either_way):
    model = mc.Model(either_way(lambda q: 2 * q if q <= 100 else 1.5 * q), q=(0, 500))
    passes(model, mc.limit("q", 100, equals=200, side="left"), mc.limit("q", 100, equals=150, side="right"))
    fails(model, mc.limit("q", 100, equals=200), "from the right")


def test_an_included_end_of_another_argument_counts(passes, fails, either_way):
    decay = either_way(lambda p, b: np.exp(-b * p))
    passes(mc.Model(decay, p=(0, inf), b=(0.01, 2)), mc.limit("p", inf, equals=0))
    assert fails(mc.Model(decay, p=(0, inf), b=(0, 2)), mc.limit("p", inf, equals=0)).witness == {"b": 0}


@pytest.mark.parametrize(
    ("function", "looks_like"),
    [
        (lambda x: np.exp(-1.75 * np.log(x) + 0.0467 * np.log(x) ** 2), 0),
        (lambda x: 1 + np.exp(-x) + 1e-20 * x, 1),
        (lambda x: 1 + 1 / x if x < 1e9 else 2, 1),
        (lambda x: 1 + 1 / x if x < 1e15 else 2, 1),
        (lambda x: 1 + np.sin(2 * np.pi * x), 1),
        (lambda x: 1 + 1e-6 + 1 / x, 1),
        (lambda x: 1 + np.exp(-x) + 1e-3 / (1 + np.exp(30 - x / 1e4)), 1),
    ],
)
def test_the_first_rungs_that_look_right_do_not_decide(function, looks_like, fails, either_way):
    fails(mc.Model(either_way(function), x=(1, inf)), mc.limit("x", inf, equals=looks_like))


@pytest.mark.parametrize(
    ("function", "to", "equals"),
    [
        (lambda x, a: (a**x - 1) / x, 0, lambda a: np.log(a)),
        (lambda x, a: (1 - np.cos(a * x)) / x**2, 0, lambda a: a * a / 2),
        (lambda x, a: (1 + a / x) ** x, inf, lambda a: np.exp(a)),
        (lambda x, a: (x**3 + a * x**2) ** (1 / 3) - x, inf, lambda a: a / 3),
        (lambda x, a: (0.9 * (a / 5) ** x + 0.1 * 0.01**x) ** (1 / x), inf, lambda a: a / 5),
        (lambda x, a: (1 - np.exp(-a * x)) / x, 0, "a"),
        (lambda x, a: a * x**-0.05, inf, 0),
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_cancellation_and_overflow_are_not_taken_for_the_limit(function, to, equals, seed, either_way):
    model = mc.Model(either_way(function), x=POSITIVE, a=(1.5, 4))
    right, wrong = mc.run(model, mc.limit("x", to, equals=equals), mc.limit("x", to, equals=0.125), seed=seed)
    assert (right.status, wrong.status) == ("passed", "failed"), (right, wrong)


@pytest.mark.parametrize("place", np.geomspace(3e7, 3e15, 25))
def test_a_branch_after_the_values_have_settled_is_not_taken_for_rounding(place, fails, untraceable):
    model = mc.Model(untraceable(lambda x: 3 + 1 / x**2 if x < place else 3.5), x=(1, inf))
    fails(model, mc.limit("x", inf, equals=3))


def test_growth_that_stops_at_the_last_digits_has_not_settled(passes, untraceable):
    model = mc.Model(untraceable(lambda x: -np.log(max(1 - x / (1 + x), 2.0**-53))), x=(1, inf))
    passes(model, mc.limit("x", inf, equals=inf))


def test_a_value_that_is_exact_until_it_collapses_is_the_limit(passes, untraceable):
    passes(mc.Model(untraceable(lambda x: (x**2 + x) ** 0.5 - x), x=POSITIVE), mc.limit("x", inf, equals=0.5))


def test_a_ladder_that_ends_early_shows_no_divergence(untraceable):
    def count(k, mu, r):
        return gamma(k + r) / (gamma(k + 1) * gamma(r)) * (r / (r + mu)) ** r * (mu / (r + mu)) ** k

    model = mc.Model(untraceable(count), k=100.0, mu=100.0, r=POSITIVE)
    assert mc.run(model, mc.limit("r", inf, equals=inf))[0].status == "inconclusive"


def test_growth_that_turns_down_very_late_tends_to_zero(passes, fails):
    model = mc.Model(lambda x: np.log(x) ** 5 / x**0.01, x=(2, inf))
    passes(model, mc.limit("x", inf, equals=0))
    fails(model, mc.limit("x", inf, equals=inf))


def test_an_option_at_expiry_is_judged_by_numbers_where_sympy_errs(passes):
    def call(s, k, v, t):
        d1 = (np.log(s / k) + v**2 * t / 2) / (v * np.sqrt(t))
        return s * ndtr(d1) - k * ndtr(d1 - v * np.sqrt(t))

    model = mc.Model(call, s=(1, 200), k=(50, 150), v=(0.1, 0.8), t=POSITIVE)
    passes(model, mc.limit("t", 0, equals=lambda s, k: max(s - k, 0)))


def test_a_long_decimal_beside_a_logarithm_does_not_send_sympy_into_huge_integers(passes):
    model = mc.Model(
        lambda x, z: np.arctan2(z, 0.5) / np.log(z) - 6.0415926 / max(np.pi, x), x=POSITIVE, z=0.6
    )
    passes(model, mc.limit("x", 0, equals=-3.63808, rtol=1e-5))


def test_a_limit_too_slow_for_floats_is_inconclusive(untraceable):
    (result,) = mc.run(
        mc.Model(untraceable(lambda x: 1 / np.log(x)), x=(2, inf)), mc.limit("x", inf, equals=0)
    )
    assert result.status == "inconclusive"


def test_quadrature_is_climbed_on_floats(passes):
    model = mc.Model(
        lambda t, rate: quad(lambda s: np.exp(-rate * s), 0, t)[0] / t, t=POSITIVE, rate=(0.5, 2)
    )
    assert "checked on floats" in passes(model, mc.limit("t", 0, equals=1)).message


def test_a_solver_whose_work_grows_with_the_argument_is_climbed_as_far_as_it_is_quick(fails):
    def population(t, capacity):
        growth = solve_ivp(lambda _, y: y * (1 - y / capacity), (0, t), [1.0], rtol=1e-7, atol=1e-9)
        return growth.y[0, -1]

    model = mc.Model(population, t=(0, inf), capacity=20.0)
    assert mc.run(model, mc.limit("t", inf, equals="capacity"))
    fails(model, mc.limit("t", inf, equals=21))


def test_a_nested_model_inside_the_domain_needs_the_code_to_give_it(passes, fails):
    def box_cox(x, power):
        return (x**power - 1) / power

    to_log = mc.reduces_to(lambda x: np.log(x), when={"power": 0})
    fails(mc.Model(box_cox, x=(0.1, 9), power=(-1, 1)), to_log, "ZeroDivisionError")
    passes(mc.Model(box_cox, x=(0.1, 9), power=(0.1, 1)), to_log)


def test_a_nested_model_at_infinity_and_at_a_tie(passes, fails, either_way):
    def logistic(t, start, rate, capacity):
        return capacity / (1 + (capacity / start - 1) * np.exp(-rate * t))

    model = mc.Model(either_way(logistic), t=(0, 3), start=(1, 50), rate=(0.1, 1), capacity=(1, 50))
    passes(model, mc.reduces_to(lambda t, start, rate: start * np.exp(rate * t), when={"capacity": inf}))
    fails(model, mc.reduces_to(lambda t, start, rate: start * (1 + rate * t), when={"capacity": inf}))
    passes(model, mc.reduces_to("start", when={"capacity": "start"}))
    fails(model, mc.reduces_to("start", when={"rate": 0.1}), "is not start when rate = 0.1")


def test_scipy_s_distributions_nest_with_no_wrapper(passes, fails):
    from scipy import stats

    model = mc.Model(stats.weibull_min.cdf, x=(0, 8), c=(0.5, 5), scale=(0.5, 3))
    passes(model, mc.reduces_to(stats.expon.cdf, when={"c": 1}))
    fails(model, mc.reduces_to(stats.rayleigh.cdf, when={"c": 2}))


@pytest.mark.parametrize("place", [3e4, 3.3e13, 1e15, 7.7e19, 1e40])
@pytest.mark.parametrize("late", [0, 1])
def test_a_late_branch_to_0_or_1_is_the_model_s(place, late, passes, fails, untraceable):
    model = mc.Model(untraceable(lambda x, a: 3 + a / x if x < a * place else late), x=(1, inf), a=(1, 2))
    fails(model, mc.limit("x", inf, equals=3))
    passes(model, mc.limit("x", inf, equals=late))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (1 + 1 / x) ** x if x < 3.21e10 else 5.0,
        lambda x: np.e + 1 / x if x < 1e6 else 1 / (1 + np.exp(x)),
    ],
)
def test_a_branch_among_noise_or_into_an_overflow_is_the_model_s(function, fails, untraceable):
    fails(mc.Model(untraceable(function), x=(1, inf)), mc.limit("x", inf, equals=np.e))


@pytest.mark.parametrize(
    ("function", "equals", "saturated"),
    [
        (lambda x, a: np.arctan2(np.exp(x), a * np.exp(x)), lambda a: np.arctan2(1, a), np.pi / 4),
        (lambda x, a: a * np.exp(x) / np.sqrt(1 + np.exp(2 * x)), "a", 0),
        (lambda x, a: math.pow(math.exp(-a * x) + math.exp(-9 * x), 1 / x), lambda a: np.exp(-a), 0),
        (lambda x, a: (1 + np.float32(a) / np.float32(x)) ** np.float32(x), lambda a: np.exp(a), 1),
        (lambda x, a: float((1 + np.float32(a) / np.float32(x)) ** np.float32(x)), lambda a: np.exp(a), 1),
    ],
)
def test_the_value_at_which_floats_saturate_is_no_limit(
    function, equals, saturated, passes, fails, either_way
):
    model = mc.Model(either_way(function), x=(1, inf), a=(1.5, 3))
    passes(model, mc.limit("x", inf, equals=equals))
    fails(model, mc.limit("x", inf, equals=saturated))


def test_a_solver_settles_to_within_its_own_error(passes, fails):
    def infected(t, beta):
        def rates(_, y):
            return [-beta * y[0] * y[1], (beta * y[0] - 0.2) * y[1]]

        return solve_ivp(rates, (0, t), [0.99, 0.01]).y[1, -1]

    model = mc.Model(infected, t=(0, 200), beta=mc.one_of(0.5, 1.0))
    assert "to within" in passes(model, mc.limit("t", inf, equals=0)).message
    fails(model, mc.limit("t", inf, equals=0.01))


def test_atol_allows_a_gap_from_zero(passes, fails, refused, either_way):
    model = mc.Model(either_way(lambda x, b: 1e-6 + b / x), x=(1, inf), b=(0, 1))
    fails(model, mc.limit("x", inf, equals=0, atol=1e-7))
    passes(model, mc.limit("x", inf, equals=0, atol=1e-5), mc.reduces_to(0, when={"b": 0}, atol=1e-5))
    passes(model, mc.reduces_to(0, when={"x": inf}, atol=1e-5))
    refused(lambda: (model, mc.limit("x", inf, equals=0, atol=-1)), "atol")


def test_a_limit_is_tried_on_the_surfaces_where_it_may_change(fails):
    def share(t, r, d, m):
        return ((r - d * m) ** 2 * t + 1) / ((r - d * m) ** 2 * t + 2)

    fails(
        mc.Model(share, t=(0, inf), r=(2, 7), d=(1.5, 2.5), m=(1.2, 3)), mc.limit("t", inf, equals=1), "0.5"
    )
