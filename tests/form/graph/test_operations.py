"""Each reading of each operation is held to the real function, at ordinary, special and extreme values."""

import dataclasses
import itertools
import math

import numpy as np
import pytest
import sympy
from flint import fmpq

from pytest_modelcheck.form.graph import balls, floats, intervals, symbolic
from pytest_modelcheck.form.graph.interval_rules import Interval
from pytest_modelcheck.form.graph.node import Graph, Node, make
from pytest_modelcheck.form.graph.operations import OPERATIONS

ORDINARY = [-7.25, -1.75, -0.375, 0.125, 0.75, 1.25, 3.625, 11.5]
SPECIAL = [-3.0, -2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0]
EXTREME = [side * size for side in (-1, 1) for size in (1e-200, 1e-17, 87.0, 100.0, 720.0, 1e17, 1e200)]
# These have no exact counterpart, so only intervals are held to them.
ONLY_FLOATS = [-math.inf, -0.0, 5e-324, 0.1, math.pi / 2, math.pi, 1.7e308, math.inf]

BINARY = (
    "add subtract multiply divide power hypot remainder floor_divide maximum minimum less equal selects "
    "less_equal logical_and logical_or logaddexp arctan2 xlogy xlog1py boxcox beta betaln binom gammainc "
    "gammaincc jv iv kv ive kve"
)
ARITY = dict.fromkeys(BINARY.split(), 2) | {"where": 3, "betainc": 3, "hyp1f1": 3, "hyp2f1": 4}
# scipy sums these term by term, which takes minutes at a huge argument.
SERIES = ("hyp1f1", "hyp2f1")
UNSOUND = {
    "ball": "betainc hyp2f1 jv",
    "interval": "multiply hypot remainder floor_divide arctan2 xlogy xlog1py boxcox psi beta",
    "sympy": "rint gammainc betainc hyp1f1",
}


def rows_of(reading):
    unsound = pytest.mark.xfail(reason="this reading is unsound")
    return [pytest.param(op, marks=[unsound] if op in UNSOUND[reading].split() else []) for op in OPERATIONS]


@pytest.fixture(autouse=True)
def _no_warnings():
    with np.errstate(all="ignore"):
        yield


def graph_of(op):
    return Graph([make(op, *(Node("input", value=i) for i in range(ARITY.get(op, 1))))])


def in_reach(op, values):
    return [x for x in values if op not in SERIES or abs(x) < 1000]


def points_of(op, values, most):
    points = np.array(list(itertools.product(in_reach(op, values), repeat=ARITY.get(op, 1))))
    return np.random.default_rng(0).permutation(points)[:most]


def wrong_values(op, points, read):
    """The points at which `read` gives a number that is not the function's, and how many were compared."""
    graph, wrong, compared = graph_of(op), [], 0
    for point, real in zip(points.tolist(), floats.evaluate(graph, points)[:, 0], strict=True):
        if math.isfinite(real) and not math.isnan(found := read(graph, point)):
            compared += 1
            if found != pytest.approx(real, rel=1e-9, abs=1e-14):
                wrong.append((point, found, real))
    return wrong, compared


def by_balls(graph, point):
    inputs = [fmpq(*x.as_integer_ratio()) for x in point]
    return balls.to_float(balls.sharpen(lambda: balls.evaluate(graph, inputs), (128, 1024))[0])


def by_sympy(graph, point):
    value = symbolic.expressions(graph, [sympy.Rational(x) for x in point])[0].evalf(20)
    return float(value) if value.is_Number and value.is_finite else math.nan


def escapes(op):
    """The boxes whose enclosure misses a value that the function takes in them."""
    graph, rng = graph_of(op), np.random.default_rng(0)
    values = np.sort(in_reach(op, [*ORDINARY, *SPECIAL, *EXTREME, *ONLY_FLOATS]))
    first = rng.integers(len(values), size=(6000, ARITY.get(op, 1)))
    last = np.minimum(first + rng.choice([0, 0, 1, 2, 3, 4, 8, 20], first.shape), len(values) - 1)
    low, high = values[first], values[last]
    bounds = intervals.enclose(graph, low, high, list(graph.outputs))
    missed = []
    for _ in range(12):
        listed = values[rng.integers(first, last + 1)]
        between = np.clip(low + (high - low) * rng.random(low.shape), low, high)
        points = np.where(np.isnan(between) | (rng.random(low.shape) < 0.7), listed, between)
        real = floats.evaluate(graph, points)
        is_enclosed = (bounds.low <= real) & (real <= bounds.high)
        is_missed = ~(is_enclosed | np.isnan(bounds.low) | np.isnan(bounds.high))[:, 0]
        missed += [
            (points[row].tolist(), real[row, 0], bounds.low[row, 0], bounds.high[row, 0])
            for row in np.flatnonzero(is_missed)[:3]
        ]
    return missed


@pytest.mark.parametrize("op", rows_of("ball"))
def test_the_ball_is_the_function(op):
    points = [points_of(op, ORDINARY + SPECIAL, 200), points_of(op, ORDINARY + SPECIAL + EXTREME, 200)]
    wrong, compared = wrong_values(op, np.concatenate(points), by_balls)
    assert not wrong, wrong[:4]
    assert compared >= 5


@pytest.mark.parametrize("op", rows_of("sympy"))
def test_the_sympy_expression_is_the_function(op):
    values = ORDINARY + SPECIAL if op not in ARITY else [-1.75, -1.0, 0.0, 0.5, 1.0, 2.5]
    wrong, compared = wrong_values(op, points_of(op, values, 36), by_sympy)
    assert not wrong, wrong[:4]
    assert compared >= 2


@pytest.mark.parametrize("op", rows_of("interval"))
def test_the_interval_encloses_the_function(op):
    assert not (missed := escapes(op)), missed[:3]


def test_an_enclosure_that_misses_the_dip_of_gamma_is_noticed(monkeypatch):
    sound = OPERATIONS["gamma"].interval

    def corrupted(f, x):
        is_dip = (x.low == 1) & (x.high == 2)
        return Interval(*(np.where(is_dip, 1.0, end) for end in sound(f, x)))

    monkeypatch.setitem(OPERATIONS, "gamma", dataclasses.replace(OPERATIONS["gamma"], interval=corrupted))
    assert {(low, high) for _, _, low, high in escapes("gamma")} == {(1, 1)}


@pytest.mark.parametrize(
    ("corruption", "read"), [({"ball": "cosh"}, by_balls), ({"symbolic": "cosh"}, by_sympy)]
)
def test_a_wrong_exact_reading_is_noticed(corruption, read, monkeypatch):
    monkeypatch.setitem(OPERATIONS, "sinh", dataclasses.replace(OPERATIONS["sinh"], **corruption))
    assert wrong_values("sinh", points_of("sinh", ORDINARY, 8), read)[0]
