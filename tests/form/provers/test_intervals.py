"""The interval prover shows what is true of ordinary formulas, and nothing that is false."""

import math
from itertools import product

import numpy as np
import pytest
from scipy import special

import pytest_modelcheck as mc
from pytest_modelcheck.check import Settings
from pytest_modelcheck.form.checks.base import quietly
from pytest_modelcheck.form.context import CheckContext
from pytest_modelcheck.form.graph import floats, slopes
from pytest_modelcheck.form.graph.intervals import bounds_of_steps, is_safe
from pytest_modelcheck.form.graph.node import Graph, Node, make
from pytest_modelcheck.form.provers.goals import InRange, Monotone, Proved
from pytest_modelcheck.form.provers.intervals import prove

NONNEGATIVE, RISING = InRange(0, math.inf), Monotone([0], 1)


def is_proved(goal, function, where=None, **domains):
    model = mc.Model(function, **domains)
    with quietly():
        context = CheckContext(model.where(where) if where else model, Settings(seed=0))
        return isinstance(prove(context, goal), Proved)


def test_cutting_the_domain_closes_what_one_box_leaves_open():
    assert is_proved(NONNEGATIVE, lambda x: x * x - 2 * x + 1.01, x=(-5, 5))
    assert not is_proved(NONNEGATIVE, lambda x: x * x - 2 * x + 1 - 1e-12, x=(-5, 5))


def test_only_the_declared_values_of_a_discrete_argument_count():
    assert is_proved(NONNEGATIVE, lambda k: 1 / (k - 3) ** 2, k=mc.one_of(1, 2, 5))
    assert is_proved(NONNEGATIVE, lambda n: 1 / (n - 2.5) ** 2, n=mc.integers(0, 5000))
    for pole in (0, 2, 2500, 2501, 5000):
        assert not is_proved(NONNEGATIVE, lambda n, at=pole: 1 / (n - at) ** 2, n=mc.integers(0, 5000))


def test_a_where_settles_the_boxes_that_it_leaves_out_unless_its_trace_is_in_doubt():
    assert is_proved(NONNEGATIVE, lambda x: x - 1, lambda x: x > 2, x=(0, 9))
    assert not is_proved(NONNEGATIVE, lambda x: x - 1, lambda x: x > 2 or str(x) == "0.37", x=(0, 9))


@pytest.mark.parametrize(
    "function",
    [
        lambda x, a: a * np.sqrt(x) + x**a,
        lambda x, a: 1 - math.exp(-a * x),
        lambda x, a: x / (a + x),
        lambda x, a: special.expit(a * (x - 3)) + np.log1p(x),
        lambda x, a: max(0, x - a) + min(x, 4) + np.floor(a),
        lambda x, a: x - np.sin(x) / 2 if a > 1 else 2**x,
    ],
)
def test_a_rising_formula_is_proved(function):
    assert is_proved(RISING, function, x=(0, 10), a=(0.5, 2))
    assert not is_proved(Monotone([0], -1), function, x=(0, 10), a=(0.5, 2))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x - 1e-6 * (x > 5),
        lambda x: x if x < 5 else x - 1e-6,
        lambda x: x - 1e-6 * np.floor(x),
        lambda x: x - 1e-6 * np.tanh(1e9 * (x - 3.7)),
        lambda x: abs(x - 1e-9),
        lambda x: x + 1e-9 / (x - 3.7),
        lambda x: x + 0.0 ** max(x - 5, 0),
        lambda x: 0 * x,
    ],
)
def test_a_formula_that_falls_anywhere_or_never_moves_is_not_proved_to_rise(function):
    assert not is_proved(RISING, function, x=(0, 10))


def test_a_fall_inside_a_region_that_is_left_out_counts():
    assert not is_proved(
        RISING, lambda x: x - 3 * np.clip(x - 4, 0, 1), lambda x: abs(x - 4.5) > 1, x=(0, 10)
    )


@pytest.mark.parametrize("op", [*slopes._PARTIALS, "maximum", "minimum"])
def test_the_slope_of_each_operation_encloses_its_chords(op):
    arity = len(slopes._PARTIALS.get(op, "ab"))
    graph = Graph([make(op, *(Node("input", value=column) for column in range(arity)))])
    low = np.array(list(product([-3, -0.9, -0.2, 0, 0.3, 1, 2, 4.5], repeat=arity)), float)
    checked = 0
    for column, width in product(range(arity), [1e-3, 0.4, 3]):
        high = low + width * (np.arange(arity) == column)
        with np.errstate(all="ignore"):
            values = bounds_of_steps(graph, low, high, everything=True)
            (slope,) = slopes.enclose_slopes(graph, values, [column])
            chords = (floats.evaluate(graph, high) - floats.evaluate(graph, low))[:, 0] / width
        is_claimed = is_safe(graph.nodes, values) & ~np.isnan(slope.low)
        assert ((slope.low - 1e-9 <= chords) & (chords <= slope.high + 1e-9))[is_claimed].all()
        checked += is_claimed.sum()
    assert checked
