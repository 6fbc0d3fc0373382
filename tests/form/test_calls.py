"""Every `reproduce:` line, pasted, shows the fault."""

import enum
import inspect
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from sklearn.linear_model import LinearRegression

import pytest_modelcheck as mc
from pytest_modelcheck.form.checks.base import FormCheck

X = pd.DataFrame(
    {"x": np.linspace(1, 9, 30), "store": pd.Categorical(list("abc") * 10)}, index=range(100, 130)
)
DOMAINS = {
    "number": ((1, 9), lambda x: x),
    "columns": (mc.table(x=(1, 9), store=mc.one_of("a", "b")), lambda X: X["x"]),
    "table": (mc.table(X), lambda X: X["x"]),
    "rows": (mc.rows(X, vary="x"), lambda X: X["x"]),
}

# By check: a faulty function of x, the check, and what the numbers from the pasted calls have to show.
FAULTS = {
    "finite": (lambda x: np.sqrt(x - 2), mc.finite(), np.isnan),
    "nonnegative": (lambda x: x - 2, mc.nonnegative(), lambda y: y < 0),
    "positive": (lambda x: np.maximum(x - 2, 0), mc.positive(), lambda y: y <= 0),
    "between": (lambda x: x, mc.between(0, 8), lambda y: y > 8),
    "increasing": (np.sin, mc.increasing("x"), lambda a, b: a > b),
    "decreasing": (np.sin, mc.decreasing("x"), lambda a, b: a < b),
    "convex": (np.sqrt, mc.convex("x"), lambda a, b, c: b > (a + c) / 2),
    "concave": (np.exp, mc.concave("x"), lambda a, b, c: b < (a + c) / 2),
    "elasticity": (lambda x: 1 / x, mc.elasticity("x", 0, 1), lambda a, b: b < a),
    "continuous": (lambda x: x + (x > 5), mc.continuous(), lambda a, b: 0.99 < b - a < 1.01),
    "holds": (lambda x: x, mc.holds(lambda output: output < 8), lambda y: y >= 8),
    "known_value": (lambda x: x, mc.known_value(3, at={"x": 2}), lambda y: y == 2),
    "reduces_to": (lambda x: x, mc.reduces_to(3, when={"x": 2}), lambda y: y == 2),
    "agrees_with": (lambda x: np.maximum(x, 2), mc.agrees_with(lambda x: x), lambda y: y == 2),
    "invariant": (lambda x: x, mc.invariant(lambda x: {"x": 2 * x}), lambda a, b: b == 2 * a),
    "limit": (lambda x: 1 + 1 / x, mc.limit("x", np.inf, equals=0), lambda y: 1 <= y < 1.01),
    "identifiable": (lambda x: 0 * x + 4, mc.identifiable("x"), lambda *ys: set(ys) == {4}),
    "elementwise": (lambda x: x / np.max(x), mc.elementwise("x"), lambda *ys: min(ys) < 1 == ys[-1]),
}
ON_NUMBERS = {
    "accurate": (lambda x: (x + 1e17) - 1e17, mc.accurate(), lambda y: y in (0, 16)),
    "density": (lambda x: 0 * x + 0.25, mc.density("x"), lambda total: total == pytest.approx(2)),
    "differentiable": (np.square, mc.differentiable("x", gradient=lambda x: x), lambda *ys: min(ys) >= 1),
}
ON_TABLES = {
    "no_lookahead": (lambda x: x / x.sum(), mc.no_lookahead(), lambda *ys: ys[0] not in ys[-len(ys) // 3 :])
}


def pasted(result, **names):
    (line,) = [line for line in result.message.splitlines() if line.startswith("reproduce: ")]
    with np.errstate(all="ignore"):
        return eval(
            line.removeprefix("reproduce: "),
            {"np": np, "pd": pd, "quad": quad, "pairwise": pairwise, **names},
        )


@pytest.mark.parametrize(
    ("name", "domain"),
    [
        *((name, domain) for name in FAULTS for domain in DOMAINS),
        *((name, "number") for name in ON_NUMBERS),
        *((name, domain) for name in ON_TABLES for domain in ("columns", "table", "rows")),
    ],
)
def test_the_line_shows_the_fault(name, domain, fails):
    function, check, shows = (FAULTS | ON_NUMBERS | ON_TABLES)[name]
    declared, column = DOMAINS[domain]
    model = (lambda x: function(x)) if domain == "number" else (lambda X: function(column(X)))
    result = fails(mc.Model(model, **{"x" if domain == "number" else "X": declared}), check)
    outputs = pasted(result, model=model, X=X)
    assert shows(*np.hstack(outputs if isinstance(outputs, tuple) else [outputs]).tolist()), result


def test_every_check_of_form_is_covered():
    checks = {
        n for n in mc.__all__ if inspect.isclass(kind := getattr(mc, n)) and issubclass(kind, FormCheck)
    }
    # A failure of units gives its two calls as evidence, where it has any.
    assert checks - {"units"} == {*FAULTS, *ON_NUMBERS, *ON_TABLES}


class Plan(enum.Enum):
    FREE = 0


@dataclass
class Bounds:
    low: float
    high: float


FITTED = LinearRegression().fit([[0], [1]], [0, -1])


def fee(base, x, plan=None, cap=1.0, bounds=None, link=np.abs, estimator=None, weights=(1.0,)):
    assert plan in (None, Plan.FREE)
    slope = 1 if estimator is None else estimator.coef_[0]
    return base + slope * link(x) * np.sum(weights) - (cap == np.inf) * 9 - (bounds.low if bounds else 0)


@pytest.mark.parametrize(
    ("function", "domains"),
    [
        (partial(fee, -9), {}),
        (partial(fee, base=0, cap=np.inf), {}),
        (fee, {"base": -9, "plan": Plan.FREE}),
        (fee, {"base": 0, "bounds": Bounds(9, np.inf)}),
        (fee, {"base": 0, "link": mc.one_of(np.abs, np.negative)}),
        (fee, {"base": 0, "estimator": FITTED}),
        (fee, {"base": 0, "weights": mc.array(300, (-1, 0))}),
        (fee, {"base": 0, "weights": -np.ones(9000, "float32")}),
    ],
)
def test_arguments_of_every_kind(function, domains, fails):
    result = fails(mc.Model(function, x=(1, 2), **domains), mc.nonnegative())
    names = {
        "fee": fee,
        "Plan": Plan,
        "Bounds": Bounds,
        "estimator": FITTED,
        "weights": domains.get("weights"),
    }
    assert pasted(result, **names) < 0


def test_a_table_whose_rows_affect_each_other(fails):
    def model(X):
        return 100 - X["x"].cumsum()

    for domain in (DOMAINS["columns"][0], mc.table(X), mc.rows(X), mc.rows(X, vary="x", time="x")):
        assert pasted(fails(mc.Model(model, X=domain), mc.nonnegative()), model=model, X=X).min() < 0
