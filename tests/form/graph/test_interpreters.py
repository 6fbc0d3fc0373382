"""On random expressions, every reading of the graph is the function, and every witness reproduces."""

import math
import random

import numpy as np
import pytest
from scipy import special

import pytest_modelcheck as mc
from pytest_modelcheck.check import Settings
from pytest_modelcheck.form.checks.base import quietly
from pytest_modelcheck.form.context import CheckContext
from pytest_modelcheck.form.graph import floats, intervals, symbolic

DOMAINS = {"x": (-3, 3), "y": (0.1, 5), "z": (0, 1)}
LEAVES = ["x", "y", "z", "x", "y", "z", "2", "0.5", "0.1", "(1 / 3)", "np.pi"]
UNARY = (
    "(-{}) abs({}) np.exp({}) np.log({}) np.sqrt({}) np.sin({}) np.cos({}) np.tanh({}) np.arctan({}) "
    "np.log1p({}) np.expm1({}) math.exp({}) math.erf({}) special.expit({}) special.ndtr({}) np.floor({}) "
    "np.sign({}) np.cbrt({}) np.cosh({}) np.arcsinh({}) np.square({}) ({})**3 np.clip({},0,1)"
)
BINARY = [
    *("({} + {})", "({} - {})", "({} * {})", "({} / {})") * 3,
    *(
        "max({}, {})",
        "np.minimum({}, {})",
        "np.power(abs({}), {})",
        "np.hypot({}, {})",
        "np.logaddexp({}, {})",
    ),
    *("({} if x < y else {})", "np.where(z > 0.4, {}, {})", "np.arctan2({}, {})"),
]


def expression(rng, depth):
    if depth == 0:
        return rng.choice(LEAVES)
    form = rng.choice(UNARY.split() if rng.random() < 0.4 else BINARY)
    return form.format(*(expression(rng, rng.randrange(depth // 2, depth)) for _ in range(form.count("{}"))))


def random_model(number):
    rng = random.Random(number)
    text = f"{expression(rng, rng.randint(2, 4))} + {rng.choice('xyz')}"
    print(text)
    return mc.Model(eval(f"lambda x, y, z: {text}", {"np": np, "math": math, "special": special}), **DOMAINS)


def value(function, *point, **named):
    try:
        with np.errstate(all="ignore"):
            return float(function(*point, **named))
    except ArithmeticError:
        return math.nan


@pytest.mark.parametrize("number", range(150))
def test_the_readings_agree_with_the_function(number):
    model, rng = random_model(number), np.random.default_rng(number)
    with quietly():
        context = CheckContext(model, Settings(seed=number))
        graph, points = context.subject.graph, context.box.ordinary(rng, 20)
        real = np.array([value(model.function, *point) for point in points.tolist()])
        if graph is None:
            assert not np.isfinite(real).any(), context.subject.why_untraced
            return
        fast = floats.evaluate(graph, points)[:, 0]
        noise = np.max(
            [abs(floats.evaluate(graph, points, jitter=rng)[:, 0] - fast) for _ in range(8)], axis=0
        )
        is_tame = np.isfinite(floats.evaluate(graph, points, graph.nodes)).all(axis=1) & (noise < 1e-10)
        exact = context.subject.values(points, "exact")[:, 0]
        rows = np.flatnonzero(is_tame & np.isfinite(exact))[:2]
        by_sympy = [
            symbolic.expressions(graph, [symbolic.number(x) for x in points[row].round(2)]) for row in rows
        ]
        at_short = context.subject.values(points[rows].round(2), "exact")[:, 0]

        low, high = (context.box.snap(points + side * rng.random(points.shape) ** 4) for side in (-1, 1))
        bounds = intervals.enclose(graph, low, high)
    np.testing.assert_allclose(fast[is_tame], real[is_tame], rtol=1e-9, atol=1e-9)
    known = is_tame & np.isfinite(exact)
    np.testing.assert_allclose(exact[known], real[known], rtol=1e-8, atol=1e-8)
    for (formula,), true in zip(by_sympy, at_short, strict=True):
        assert not math.isfinite(true) or complex(formula.evalf(30)) == pytest.approx(
            true, rel=1e-9, abs=1e-12
        )
    for row in np.flatnonzero(np.isfinite(bounds.low[:, 0]) & np.isfinite(bounds.high[:, 0])):
        for point in [low[row], high[row], *rng.uniform(low[row], high[row], (5, 3))]:
            assert bounds.low[row, 0] <= value(model.function, *point.tolist()) <= bounds.high[row, 0]


@pytest.mark.parametrize("number", range(1000, 1060))
def test_a_witness_reproduces_and_a_pass_survives_a_plain_search(number):
    model = random_model(number)
    (result,) = mc.run(model, mc.between(-4, 9), seed=number)
    if result.status == "failed":
        assert all(low <= result.witness[name] <= high for name, (low, high) in DOMAINS.items())
        assert not -4 <= value(model.function, **result.witness) <= 9
    else:
        assert result.status == "passed"
        points = np.random.default_rng(number).uniform(*np.transpose([*DOMAINS.values()]), (300, 3))
        assert all(-4 <= value(model.function, *point) <= 9 for point in points.tolist())
