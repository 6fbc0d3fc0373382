"""Code as people write it is traced, and code that cannot be is still checked."""

import functools
import math
import random
import time
from dataclasses import dataclass
from math import exp, inf

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from scipy.integrate import quad

import pytest_modelcheck as mc


@functools.cache
def helper(z):
    return exp(-z)


class Curve:
    def __init__(self, rate):
        self.rate = rate

    def __call__(self, x):
        return math.exp(-self.rate * float(x))


@dataclass
class Demand:
    a: float
    b: float

    def at(self, price):
        return self.a - self.b * price


def masked(x):
    values = np.atleast_1d(np.asarray(x, dtype=float))
    result = 1 / (1 + values)
    result[values > 50] = 0
    return result[0]


def guarded(x):
    if x < 0:
        raise ValueError("x must not be negative")
    return 1 / (1 + x) if np.isscalar(x) else 7


def looped(x):
    total = 0
    for power in range(1, 5):
        total += 1 / (1 + x) ** power
    return total


TRACED = {
    "math": lambda x: math.log(1 + 1 / (1 + x)),
    "imported name": lambda x: exp(-x),
    "cached helper": lambda x: helper(x),
    "instance": Curve(0.3),
    "partial": functools.partial(lambda x, rate: np.exp(-rate * x), rate=2),
    "max and min": lambda x: max(0, min(1, 3 - x)),
    "clip": lambda x: np.clip(3 - x, 0, 1),
    "select": lambda x: np.select([x < 1, x < 2], [2, 1], 0),
    "interp": lambda x: np.interp(x, [0, 1, 5], [3, 1, 0]),
    "mask": masked,
    "guard": guarded,
    "loop": looped,
    "vectorize": np.vectorize(lambda x: 1 if x < 1 else 1 / x),
    "special": lambda x: special.expit(-x) + special.erfc(x),
    "logsumexp": lambda x: special.logsumexp([2, -x]) - 2,
    "stats": lambda x: stats.norm.sf(x, loc=1, scale=2),
    "frozen": stats.gamma(2.5).sf,
    "matrix": lambda x: (np.array([[1, 2], [3, 4]]) @ np.array([exp(-x), 1 / (1 + x)])).mean(),
}


@pytest.mark.parametrize("function", TRACED.values(), ids=TRACED)
def test_an_idiom_is_traced(function, passes, fails):
    model = mc.Model(function, x=(0, inf))
    assert passes(model, mc.decreasing("x")).details["traced"]
    fails(model, mc.limit("x", inf, equals=1), "tends to 0")


def test_the_user_s_module_is_left_as_it_was(passes):
    passes(mc.Model(lambda x: helper(x) + math.sqrt(x), x=(0, 1)), mc.finite())
    assert (exp, helper(0.0)) == (math.exp, 1.0)
    assert type(helper(0.5)) is float


def swallowing(x):
    try:
        return quad(np.exp, 0, x)[0]
    except:  # noqa: E722
        return 1.0


@pytest.mark.parametrize(
    "function",
    [
        lambda x: quad(np.exp, 0, x)[0],
        swallowing,
        lambda x: pd.Series([x, x]).rolling(2).mean().iloc[-1],
        lambda x: x if type(x) is float else 1.0,
    ],
)
def test_untraceable_code_is_judged_on_floats_and_says_so(function, fails):
    result = fails(mc.Model(function, x=(-1, 1)), mc.nonnegative(), "checked on floats")
    assert function(**result.witness) < 0


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (
            lambda X, p: p["a"] - p["b"] * X["price"],
            lambda a, b, price: {"X": mc.table(price=price), "p": mc.fields(a=a, b=b)},
        ),
        (Demand.at, lambda a, b, price: {"self": mc.fields(Demand, a=a, b=b), "price": price}),
        (
            lambda v, price: v[0] - v[1] * price,
            lambda a, b, price: {"v": mc.fields(tuple, a=a, b=b), "price": price},
        ),
    ],
)
def test_structured_arguments_need_no_wrapper(function, arguments, passes, fails):
    passes(
        mc.Model(function, **arguments((50, 200), (0.1, 2), (0, 20))),
        mc.nonnegative(),
        mc.decreasing("price"),
    )
    result = fails(mc.Model(function, **arguments((50, 200), (0.1, 2), (0, 100))), mc.nonnegative())
    assert np.all(function(**result.witness) < 0)


def test_a_model_that_prints_and_warns_does_so_in_silence(passes, capsys, recwarn):
    def chatty(x):
        print("called with", x)
        return 1 / (1 + np.exp(1000 * x))

    passes(mc.Model(chatty, x=(0, 1)), mc.finite())
    assert (capsys.readouterr().out, recwarn.list) == ("", [])


def test_a_model_that_changes_its_input_gets_a_fresh_one(passes):
    def in_place(x, weights):
        x *= 2
        weights *= 2
        return x @ weights

    weights = np.ones(3)
    model = mc.Model(in_place, x=mc.array(3, (0, 1)), weights=weights)
    passes(model, mc.holds(lambda output, x: abs(output - 4 * x.sum()) < 1e-9))
    assert weights.tolist() == [1, 1, 1]


def test_a_random_model_is_named(refused):
    refused(lambda: (mc.Model(lambda x: x + random.random(), x=(0, 1)),), "it is random")


@pytest.mark.parametrize("wait", [lambda: None, lambda: time.sleep(60)], ids=["spinning", "asleep"])
def test_a_hang_in_the_model_ends_at_the_time_limit(wait):
    def hangs(x):
        while x > 0.5:
            wait()
        return x

    (result,) = mc.run(mc.Model(hangs, x=(0, 1)), mc.finite().timeout(0.3))
    assert result.status == "inconclusive"
    assert "time limit of 0.3 s" in result.message


def test_a_hang_in_sympy_costs_only_the_proof(passes, monkeypatch):
    def hang(*_):
        while True:
            pass

    monkeypatch.setattr("sympy.sign", hang)
    assert not passes(mc.Model(lambda x: 1 / (1 + x), x=(0, inf)), mc.limit("x", inf, equals=0)).proved


def test_a_trace_over_its_limit_falls_back_to_floats(fails):
    def long(x):
        for _ in range(10_100):
            x = x * 0.999 + 1e-9
        return x - 1

    fails(mc.Model(long, x=(0, 1)), mc.nonnegative(), "over 20,000 operations")
