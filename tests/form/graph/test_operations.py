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
from pytest_modelcheck.form.graph.operations import OPERATIONS, TRUTHS, numeric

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
# At extremes it is scipy that is wrong: jv(1, 1e17) has no correct digit.
ONLY_MODERATE = ("jv", "hyp2f1")


@pytest.fixture(autouse=True)
def _no_warnings():
    with np.errstate(all="ignore"):
        yield


def graph_of(op, dtype="float64"):
    inputs = [Node("input", value=column, dtype=dtype) for column in range(ARITY.get(op, 1))]
    return Graph([make(op, *inputs, dtype="bool" if op in TRUTHS else dtype)])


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
    formula = symbolic.expressions(graph, [sympy.Rational(x) for x in point])[0]
    try:
        value = formula.evalf(20)
    except ValueError:  # mpmath cannot sum a series to a relative accuracy where its value is 0
        return math.nan
    return float(value) if value.is_Number and value.is_finite else math.nan


def escapes(op, dtype="float64"):
    """The boxes whose enclosure misses a value that the function takes in them."""
    graph, rng = graph_of(op, dtype), np.random.default_rng(0)
    values = np.sort(in_reach(op, [*ORDINARY, *SPECIAL, *EXTREME, *ONLY_FLOATS])).astype(dtype).astype(float)
    first = rng.integers(len(values), size=(6000, ARITY.get(op, 1)))
    last = np.minimum(first + rng.choice([0, 0, 1, 2, 3, 4, 8, 20], first.shape), len(values) - 1)
    low, high = values[first], values[last]
    bounds = intervals.enclose(graph, low, high, list(graph.outputs))
    missed = []
    for _ in range(12):
        listed = values[rng.integers(first, last + 1)]
        between = np.clip(low + (high - low) * rng.random(low.shape), low, high)
        points = np.where(np.isnan(between) | (rng.random(low.shape) < 0.7), listed, between)
        real = numeric(op)(*points.T.astype(dtype)).astype(float)[:, None]
        is_enclosed = (bounds.low <= real) & (real <= bounds.high)
        is_missed = ~(is_enclosed | np.isnan(bounds.low) | np.isnan(bounds.high))[:, 0]
        missed += [
            (points[row].tolist(), real[row, 0], bounds.low[row, 0], bounds.high[row, 0])
            for row in np.flatnonzero(is_missed)[:3]
        ]
    return missed


@pytest.mark.parametrize("op", OPERATIONS)
def test_the_ball_is_the_function(op):
    extreme = [] if op in ONLY_MODERATE else EXTREME
    points = [points_of(op, ORDINARY + SPECIAL, 200), points_of(op, ORDINARY + SPECIAL + extreme, 200)]
    wrong, compared = wrong_values(op, np.concatenate(points), by_balls)
    assert not wrong, wrong[:4]
    assert compared >= 5


@pytest.mark.parametrize("op", OPERATIONS)
def test_the_sympy_expression_is_the_function(op):
    values = ORDINARY + SPECIAL if op not in ARITY else [-1.75, -1.0, 0.0, 0.5, 1.0, 2.5]
    wrong, compared = wrong_values(op, points_of(op, values, 36), by_sympy)
    assert not wrong, wrong[:4]
    assert compared >= 2


@pytest.mark.parametrize("op", OPERATIONS)
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_the_interval_encloses_the_function(op, dtype):
    assert not (missed := escapes(op, dtype)), missed[:3]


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


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
@pytest.mark.parametrize("op", ["add", "subtract", "multiply", "floor_divide", "remainder", "absolute"])
def test_integers_wrap_as_in_numpy_and_are_enclosed_only_where_they_cannot(op, dtype):
    graph, limits = graph_of(op, dtype), np.iinfo(dtype)
    values = [x for x in (limits.min, -100, -7, -1, 1, 2, 3, 7, 16, 100, limits.max) if x >= limits.min and x]
    points = points_of(op, values, 200).astype(float)
    real = numeric(op)(*points.T.astype(dtype))
    bounds = intervals.enclose(graph, points, points)
    wraps = real != numeric(op)(*points.T)
    assert floats.evaluate(graph, points)[:, 0].tolist() == real.tolist()
    assert np.isnan(bounds.low[wraps]).all()
    assert not ((bounds.low[:, 0] > real) | (bounds.high[:, 0] < real)).any()
    assert np.isfinite(bounds.low[~wraps]).mean() > 0.9
