"""The prover alone, with no ladder before it to catch its mistakes."""

from math import inf

import numpy as np
import pytest
from scipy.special import expit, ndtr

import pytest_modelcheck as mc
from pytest_modelcheck.check import Settings
from pytest_modelcheck.form.checks.base import quietly
from pytest_modelcheck.form.context import CheckContext
from pytest_modelcheck.form.limits.paths import Move, Path
from pytest_modelcheck.form.limits.proof import proves

TRUE = {
    "decay": (lambda x, a, b: a * np.exp(-b * x), inf, 0),
    "hill": (lambda x, a, b: a * x**b / (3**b + x**b), inf, "a"),
    "logistic": (lambda x, a, b: a * expit(b * (x - a)), inf, "a"),
    "probit": (lambda x, a, b: a * ndtr(-b * x), inf, 0),
    "gompertz": (lambda x, a, b: a * np.exp(-a * np.exp(-b * x)), inf, "a"),
    "compound": (lambda x, a, b: (1 + a / x) ** x, inf, lambda a: np.exp(a)),
    "box_cox": (lambda x, a, b: (a**x - 1) / x, 0, lambda a: np.log(a)),
    "geometric": (lambda x, a, b: (1 - (1 / b) ** x) / (1 - 1 / b), inf, lambda b: b / (b - 1)),
    "damped": (lambda x, a, b: np.exp(-a * x) * np.cos(b * x), inf, 0),
    "entropy": (lambda x, a, b: a * x * np.log(x), 0, 0),
    "capped": (lambda x, a, b: np.clip(a * x, b, inf) / x, inf, "a"),
    "branch": (lambda x, a, b: np.log(a - x) if x < 0.5 else b, inf, "b"),
    "growth": (lambda x, a, b: a - b * x, inf, -inf),
    "power_tail": (lambda x, a, b: a * x ** (1 - b), inf, 0),
}
# Each is false only on a surface, at an included end, or in a narrow band.
FALSE = {
    "surface": (lambda x, a, b: ((a - b) ** 2 * x + 1) / ((a - b) ** 2 * x + 2), inf, 1),
    "growth_on_a_surface": (lambda x, a, b: (a - b) ** 2 * x, inf, inf),
    "lower_end": (lambda x, a, b: np.exp(-(a - 1) * x), inf, 0),
    "upper_end": (lambda x, a, b: x ** (b - 3), inf, 0),
    "half_to_even": (lambda x, a, b: np.rint(b) + 1 / x, inf, lambda b: np.floor(b + 0.5)),
    "band": (lambda x, a, b: np.tanh(x * (abs(a - 1.3) - 1e-9)), inf, 1),
    "hole": (lambda x, a, b: (a - b) / (a - b) + 1 / x, inf, 1),
    "step_from_below": (lambda x, a, b: np.floor(2 - 1 / x), inf, 2),
    "swings": (lambda x, a, b: a + np.sin(x), inf, "a"),
    "second_order": (lambda x, a, b: (1 - np.cos(x)) / x**2, 0, 0),
    "two_fast_terms": (lambda x, a, b: np.exp(a * x) / np.exp(b * x), inf, 0),
}


@pytest.mark.parametrize("name", TRUE | FALSE)
def test_a_limit_is_proved_only_if_it_holds_for_all_other_arguments(name):
    function, to, equals = (TRUE | FALSE)[name]
    with quietly():
        context = CheckContext(mc.Model(function, x=mc.above(0), a=(1, 2), b=(1.5, 3)), Settings())
        path = Path(context, context.ordinary(1)[0], [Move([0], context.expected(to, "to"), side=1)])
        assert proves(context.subject.graph, context.expected(equals, "equals").graph, path) == (name in TRUE)


def test_a_pass_says_whether_it_is_a_proof(passes):
    model = mc.Model(lambda x, y, a: a + 1 / x + 1 / y, x=(1, inf), y=(1, inf), a=(1, 2))
    assert passes(model, mc.limit("x", inf, equals=lambda y, a: a + 1 / y)).proved
    assert not passes(model, mc.reduces_to("a", when={"x": inf, "y": inf})).proved
