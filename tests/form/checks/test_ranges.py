import math
from math import inf

import numpy as np
import pytest
from hypothesis import strategies as st
from scipy import stats

import pytest_modelcheck as mc

UNIT = (0, 1)


def linear(p, a, b):
    return a - b * p


def test_a_wide_fault_is_reported_with_its_share_and_its_driver(fails, either_way):
    result = fails(mc.Model(either_way(linear), p=(0, 100), a=(50, 200), b=(0.1, 2)), mc.nonnegative())
    assert linear(**result.witness) < 0
    assert result.message.startswith("linear is negative\n")
    assert 0.07 < result.details["share"] < 0.25
    assert eval(result.message.rpartition("reproduce: ")[2]) < 0


def test_a_sound_range_is_proved_only_on_a_graph(passes, untraceable):
    domains = {"p": (0, 20), "a": (50, 200), "b": (0.1, 2)}
    assert passes(mc.Model(linear, **domains), mc.nonnegative()).proved
    on_floats = passes(mc.Model(untraceable(linear), **domains), mc.nonnegative())
    assert not on_floats.proved
    assert "checked on floats" in on_floats.message


@pytest.mark.parametrize(
    ("function", "saying"),
    [
        (lambda x: np.log(x), "gives -inf"),
        (lambda x: math.log(x), "raises ValueError"),
        (lambda x: (x - 0.5) ** 0.5, "a complex value"),
        (lambda x: np.sin(x) / x, "gives nan"),
        (lambda x: 1 / (2 * x * x - 1), "has a pole"),
        (lambda x: [x, np.sqrt(x - 0.1)], "in element 1"),
        (lambda x: x if x < 0.9 else None, "gives None"),
    ],
)
def test_every_kind_of_breakdown_fails_finite(function, saying, fails):
    fails(mc.Model(function, x=UNIT), mc.finite(), saying)


def test_a_report_tells_a_wrong_formula_from_its_evaluation(fails):
    logistic = mc.Model(lambda x: np.exp(x) / (1 + np.exp(x)), x=(0, 720))
    fails(logistic, mc.finite(), "only its floating-point evaluation breaks")
    fails(mc.Model(lambda x: np.sqrt(x), x=(-1, 1)), mc.finite(), "the formula itself has no value")


def test_an_excluded_end_is_approached_and_never_used(passes, fails):
    result = passes(mc.Model(lambda x: np.sin(x) / x, x=mc.above(0)), mc.finite())
    assert result.proved or "in to 1e-12" in result.message
    fails(mc.Model(lambda x: x - 1e-9, x=mc.above(0)), mc.nonnegative())


def test_a_tie_between_arguments_is_named(fails):
    model = mc.Model(lambda a, b: (a * a - b * b) / (a - b), a=(1.3, 7.7), b=(2.1, 9.9))
    assert "where a = b" in fails(model, mc.finite()).message


@pytest.mark.parametrize("seed", range(4))
def test_a_value_that_only_rounding_pushes_over_an_edge_is_found(seed, fails):
    def angle(a, b, turn):
        return math.acos(math.sin(a) * math.sin(b) + math.cos(a) * math.cos(b) * math.cos(turn))

    fails(mc.Model(angle, a=(-1.4, 1.4), b=(-1.4, 1.4), turn=(-3, 3)), mc.finite(), "ValueError")


def test_a_gap_between_two_thresholds_is_found(fails, either_way):
    def price(q):
        return -1 if 499.99 < q < 500 else q

    assert 499.99 < fails(mc.Model(either_way(price), q=(0, 1e5)), mc.nonnegative()).witness["q"] < 500


def test_positive_forgives_an_underflow_and_not_a_zero(passes, fails, either_way):
    passes(mc.Model(either_way(lambda x: np.exp(-x)), x=(0, inf)), mc.positive())
    fails(mc.Model(either_way(lambda x: max(1 - x, 0)), x=(0, 2)), mc.positive(), "is zero")
    fails(mc.Model(either_way(lambda x: 1 - np.tanh(x)), x=(0, 50)), mc.positive(), "is zero")


def test_between_forgives_rounding_but_judges_the_sign_strictly(passes, fails):
    def hill(x, top, k):
        return top * x**3 / (k**3 + x**3)

    model = mc.Model(hill, x=(0, 1e9), top=(1, 10), k=(0.1, 10))
    passes(model, mc.between(0, "top"))
    fails(model, mc.between(0, lambda top: top * (1 - 1e-10)), "exceeds its bound")
    fails(mc.Model(lambda x: x - 1e-300, x=UNIT), mc.between(0, 1), "is negative")


def test_float32_is_forgiven_its_own_rounding(passes):
    passes(mc.Model(lambda x: np.float32(x) / np.float32(7) * np.float32(7), x=UNIT), mc.between(0, "x"))


def test_where_narrows_the_model_or_one_check(passes, fails):
    model = mc.Model(linear, p=(0, 100), a=(50, 200), b=(0.1, 2))
    passes(model.where(lambda p, a, b: b * p <= a), mc.nonnegative())
    passes(model, mc.nonnegative().where(lambda output: output > -inf).where(lambda p: p < 25))
    assert fails(model, mc.nonnegative().where(lambda p: p < 40)).witness["p"] < 40


def test_a_small_discrete_domain_is_checked_at_every_point(passes, fails):
    def fee(items, tier):
        return {"basic": 3, "plus": 2}[tier] * items - 2

    assert passes(
        mc.Model(fee, items=mc.integers(1, 9), tier=mc.one_of("basic", "plus")), mc.nonnegative()
    ).proved
    result = fails(mc.Model(fee, items=mc.integers(1, 9), tier=mc.one_of("basic", "plus")), mc.positive())
    assert result.witness == {"items": 1, "tier": "plus"}


def test_a_witness_from_a_strategy_is_shrunk(fails):
    model = mc.Model(lambda basket: 100 - sum(basket), basket=st.lists(st.integers(0, 200), max_size=12))
    assert sum(fails(model, mc.nonnegative()).witness["basket"]) <= 110


def test_a_corner_of_many_inputs_is_found(fails):
    signs = np.resize([1, -1, -1], 200)
    fails(mc.Model(lambda x: 199.9 - x @ signs, x=mc.array(200, (-1, 1))), mc.nonnegative())


def test_the_standard_set_is_finite_with_the_table_of_ends():
    (result,) = mc.run(mc.Model(stats.norm.cdf, x=(-inf, inf)))
    assert (result.check, result.status) == ("finite", "passed")
    assert result.table.rows == [("x", "-inf", "0"), ("x", "inf", "1")]


def test_explore_says_what_happens_at_each_end():
    table = mc.explore(mc.Model(lambda s, v, k: v * s / (k + s), s=(0, inf), v=(1, 5), k=mc.above(0)))
    seen = {(argument, end): outcome for argument, end, outcome in table.rows}
    assert [seen["s", "0"], seen["s", "inf"], seen["k", "0"], seen["k", "inf"]] == ["0", "v", "v", "0"]


def test_the_same_seed_gives_the_same_witness():
    model = mc.Model(linear, p=(0, 100), a=(50, 200), b=(0.1, 2))
    alone, after_another = (
        mc.run(model, mc.nonnegative(), seed=3),
        mc.run(model, mc.finite(), mc.nonnegative(), seed=3),
    )
    assert alone[0].message == after_another[1].message


FACTORIALS = {n: float(math.factorial(n)) for n in range(41)} | {5: -120.0}


@pytest.mark.parametrize(
    ("function", "domain", "low", "high"),
    [
        (lambda x: FACTORIALS[x], mc.integers(0, 40), 1, inf),
        (lambda x: FACTORIALS[int(x)], (0, 40), 1, inf),
        (lambda x: np.float32(x**9 if x > 1 else -3), (0, 100), 1, inf),
        (lambda x: np.float16(x), (0, 1.02), 0, 1),
        (lambda x: {"p": x, "spare": np.float16(0.5)}, (0, 1.0001), 0, 1),
        (lambda x: 1e15 + x, (0, 50), 0, 1e15),
        (lambda x: (1 - np.exp(-x)) / x, mc.inside(0, 5), 0, 1),
    ],
)
def test_a_breach_beyond_the_noise_where_it_is_fails(function, domain, low, high, fails):
    fails(mc.Model(function, x=domain), mc.between(low, high))


def test_a_pass_says_how_much_noise_was_forgiven(passes, either_way):
    def total(a, b):
        parts = np.array([a, b, 0.3], np.float32)
        return float((parts / parts.sum()).sum())

    result = passes(mc.Model(either_way(total), a=UNIT, b=UNIT), mc.between(0, 1))
    assert "forgiven as noise" in result.message
    assert 1e-7 < result.details["forgiven"] < 4e-7


@pytest.mark.parametrize("check", [mc.nonnegative, mc.positive, lambda atol: mc.between(0, 1, atol=atol)])
def test_atol_forgives_that_much_and_no_more(check, passes, fails, refused):
    model = mc.Model(lambda x: x - 1e-6, x=UNIT)
    assert "to atol=2e-06" in passes(model, check(atol=2e-6)).message
    fails(model, check(atol=5e-7))
    refused(lambda: (model, check(atol=-1)), "atol=-1")


@pytest.mark.parametrize(
    ("bound", "saying"),
    [
        (lambda tier: {1: 5.0, 2: 5.0}[tier], "raises KeyError"),
        (lambda tier: 9 + np.sqrt(2 - tier), "gives nan"),
    ],
)
def test_a_bound_without_a_value_is_refused(bound, saying, refused):
    model = mc.Model(lambda tier: 1.0 * tier, tier=mc.integers(1, 3))
    refused(lambda: (model, mc.between(0, bound)), saying, "tier = 3")


def test_a_step_that_is_narrow_beside_a_vast_range_is_no_pole(passes):
    model = mc.Model(lambda dose, half: dose / (dose + half), dose=(0, 1e40), half=(1e-3, 1e40))
    passes(model, mc.between(0, 1))


@pytest.mark.parametrize("pole", [np.tan, lambda x: 1 / (x * x - 2), lambda x: float(abs(np.tan(x)))])
def test_a_pole_in_float32_is_found(pole, fails, either_way):
    fails(mc.Model(either_way(lambda x: pole(np.float32(x))), x=(0, 3)), mc.finite(), "has a pole")


def test_a_sharp_peak_in_float32_is_no_pole(passes, either_way):
    passes(mc.Model(either_way(lambda x: 1 / (1e-8 + (np.float32(x) - 1.3) ** 2)), x=(0, 3)), mc.finite())
