"""Plain outputs meet the truth by name where both have names, else in order, and never by accident."""

from collections import namedtuple
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest

import pytest_modelcheck as mc


def normal(rng, n):
    return rng.normal(size=n)


def giving(output, truth):
    return mc.Study(normal, lambda x: output, truth=truth)


@dataclass
class Pair:
    b: float
    a: float


@pytest.mark.parametrize(
    "output",
    [
        {"b": 2.0, "a": 1.0},
        {"b": 2, "message": "converged", "a": np.float32(1), "steps": 7},
        pd.Series({"b": 2.0, "a": 1.0}),
        pd.DataFrame({"b": [2.0], "a": [1.0]}),
        pd.DataFrame({"coef": [2.0, 1.0]}, index=["b", "a"]),
        pl.DataFrame({"b": [2.0], "a": [1.0]}),
        namedtuple("Result", "b a")(2.0, 1.0),
        Pair(2.0, 1.0),
        SimpleNamespace(b=2.0, a=1.0),
        type("Result", (), {"b": 2.0, "a": 1.0})(),
        mc.Fit({"b": 2.0, "a": 1.0}),
        (1.0, 2.0),
        [1, 2],
        np.array([[1.0], [2.0]]),
        pd.Series([1.0, 2.0]),
        pl.Series([1.0, 2.0]),
    ],
    ids=lambda output: type(output).__name__,
)
def test_each_kind_of_output(output, recovered):
    assert recovered(giving(output, {"a": 1, "b": 2})) == ["a", "b"]


@pytest.mark.parametrize(
    ("truth", "output", "names"),
    [
        (1, np.array([1.0]), ["estimate[0]"]),
        ([1, 2], {"a": 1, "b": 2}, ["a", "b"]),
        (pd.Series({"a": 1, "b": 2}), {"b": 2, "a": 1}, ["a", "b"]),
        (Pair(b=2, a=1), {"a": 1, "b": 2}, ["b", "a"]),
        ({"w": [1, 2], "b": 3}, (3.0, np.array([1.0, 2.0])), ["w[0]", "w[1]", "b"]),
        ({"b": 3, "w": [1, 2]}, (np.array([1.0, 2.0]), 3.0), ["b", "w[0]", "w[1]"]),
        ([3, 1, 2], (3.0, np.array([1.0, 2.0])), ["estimate[0]", "estimate[1]", "estimate[2]"]),
        ({"north": {"a": 1}, "b": 2}, {"b": 2, "north": {"a": 1}}, ["north.a", "b"]),
    ],
)
def test_each_kind_of_truth(truth, output, names, recovered):
    assert recovered(giving(output, truth)) == names


def test_a_mean_and_a_covariance_are_not_taken_for_a_curve_fit(recovered):
    truth = {"mean": np.array([1.0, 2.0]), "cov": np.eye(2)}
    assert len(recovered(giving(tuple(truth.values()), truth))) == 6


def test_the_truth_may_depend_on_the_data():
    def simulate(rng, n):
        centre = rng.normal(0, 10)
        return rng.normal(centre, 1, n), centre

    def study(shift):
        return mc.Study(simulate, lambda x, centre: x.mean() + shift, truth=lambda x, centre: centre)

    assert mc.run(study(0), mc.unbiased(0.5))
    assert mc.run(study(0.2), mc.unbiased(0.5))[0].status == "failed"


def test_errors_and_intervals_follow_their_estimates(record):
    fit = mc.Fit({"b": 2, "a": 1}, se={"a": 0.1, "b": 0.2}, interval={"b": (1, 3), "a": (0, 2)})
    found = record(giving(fit, {"a": 1, "b": 2}))
    assert [list(each) for each in (found.se, found.low, found.high)] == [[0.1, 0.2], [0, 1], [2, 3]]


def line(x, a, b):
    return a + b * x


def test_a_simulators_truth_is_in_the_order_of_the_signature(recovered):
    data = mc.Simulator(line, {"b": 2, "a": 1}, features=(0, 1), noise=1)
    assert recovered(mc.Study(data, lambda x, y: [1, 2])) == ["a", "b"]


def test_a_fit_may_estimate_only_some_of_a_simulators_parameters(recovered):
    data = mc.Simulator(line, {"a": 1, "b": 2}, features=(0, 1), noise=1)
    assert recovered(mc.Study(data, lambda x, y: {"b": 2})) == ["b"]


@pytest.mark.parametrize("holder", [dict, pd.Series])
def test_parameters_in_one_dict_go_by_their_own_names(holder, recovered):
    data = mc.Simulator(
        lambda x, p: p["a"] + p["b"] * x, {"p": holder({"a": 1, "b": 2})}, features=(0, 1), noise=1
    )
    assert recovered(mc.Study(data, lambda x, y: {"b": 2, "a": 1})) == ["a", "b"]


@pytest.mark.parametrize(
    ("truth", "output", "words"),
    [
        ([1, 2], [1, 2, 3], r"truth has 2 numbers.*fit gives 3 numbers"),
        (1, (1.0, 0.1), r"mc\.Fit\(estimate, se="),
        (np.ones((2, 3)), np.ones((3, 2)), r"\(2, 3\).*\(3, 2\)"),
        ({"slop": 1}, {"slope": 1}, r"'slop'.*Did you mean 'slope'"),
        ({"w": [1, 2]}, {"w": [1, 2, 3]}, r"'w' has shape \(2,\).*\(3,\)"),
        (1, None, "fit returned None"),
        (1, "1.0", "returned a str"),
        (1, 1j, "returned a complex"),
        (1, [], "it is empty"),
        (1, {"status": "ok"}, "none of its entries is a number"),
    ],
)
def test_a_mismatch_is_a_mistake(truth, output, words):
    with pytest.raises(mc.DeclarationError, match=words):
        mc.run(giving(output, truth), mc.unbiased())


def test_blocks_with_other_names_are_not_paired_in_order():
    data = mc.Simulator(lambda X, w, b: X @ w + b, {"w": [1, 2], "b": 3}, features=2, noise=1)
    with pytest.raises(mc.DeclarationError, match="Simulator has the parameter 'w'"):
        mc.run(mc.Study(data, lambda X, y: {"offset": 3, "slopes": [1, 2]}), mc.unbiased())
