"""A `Simulator` calls the model as it is written, and adds the noise that was asked for."""

import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import pytest_modelcheck as mc
from pytest_modelcheck.simulation.data.knowledge import knowledge_of

TABLE = {"price": np.array([1.0, 2.0, 3.0, 4.0]), "promo": np.array([0, 1, 0, 1])}
EXPECTED = 10 - 2 * TABLE["price"] + 3 * TABLE["promo"]


def draw(simulator, n=4):
    return simulator(np.random.default_rng(0), n)


def by_column(promo, price, a, *, b, lift=3):
    return a - b * price + lift * promo


def by_row(price, promo, a, b):
    return a - b * math.sqrt(price**2) + (3 if promo else 0)


def by_table(X, a, b, /):
    return a - b * X["price"] + 3 * X["promo"]


def by_record(a, b, row):
    return a - b * float(row["price"]) + 3 * int(row["promo"])


def in_place(price, promo, a, b):
    price *= -b
    return a + price + 3 * promo


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("model", [by_column, by_row, by_table, by_record, in_place])
def test_each_way_of_writing_a_model_on_each_table(model, kind):
    X, y = draw(mc.Simulator(model, {"b": 2, "a": 10}, features=mc.fixed(kind(TABLE)), noise=0))
    assert type(X) is kind and list(X["price"]) == [1, 2, 3, 4]
    assert y == pytest.approx(EXPECTED)


def overwrites(X, beta):
    X *= beta
    beta *= 0
    return X.sum(axis=1)


@pytest.mark.parametrize(
    "model",
    [
        lambda X, beta: X @ beta,
        lambda X, beta: X @ -beta[:, None] * -1,
        lambda x, beta: np.sum(x * beta),
        lambda x, beta: x[0] * beta[0] + x[1] * beta[1],
        lambda X, **named: X @ named["beta"],
        overwrites,
    ],
)
def test_each_way_of_writing_a_model_on_a_matrix(model):
    simulator = mc.Simulator(model, {"beta": [1.0, -2.0]}, features=2, noise=0)
    for n in (5, 9):
        X, y = draw(simulator, n)
        assert y == pytest.approx(X[:, 0] - 2 * X[:, 1])


@pytest.mark.parametrize("model", [lambda mu: mu, lambda X, mu: mu, lambda mu, scale=1: mu * scale])
def test_a_constant_model(model):
    assert list(draw(mc.Simulator(model, {"mu": 2}, features=1, noise=0))[1]) == [2] * 4


def test_settings_are_no_part_of_the_truth():
    parameters = {"kind": "log", "cap": math.inf, "clip": True, "b": 2, "a": 1}
    simulator = mc.Simulator(lambda x, a, b, cap, kind, clip: x, parameters, features=1, noise=1)
    assert list(simulator.truth.items()) == [("a", 1), ("b", 2)]


@pytest.mark.parametrize(
    ("noise", "link", "mean", "variance"),
    [
        (2, None, 0.3, 4),
        ("poisson", None, 0.3, 0.3),
        ("poisson", "log", math.exp(0.3), math.exp(0.3)),
        ("bernoulli", None, 0.3, 0.21),
        ("bernoulli", "logit", 0.5744, 0.2445),
        (lambda rng, mean: rng.exponential(mean), None, 0.3, 0.09),
    ],
)
def test_each_kind_of_noise(noise, link, mean, variance):
    _, y = draw(mc.Simulator(lambda X: 0.3, features=1, noise=noise, link=link), 200_000)
    assert y.mean() == pytest.approx(mean, abs=0.02) and y.var() == pytest.approx(variance, rel=0.03)


def test_the_users_noise_may_return_several_columns():
    def censored(rng, mean):
        times = rng.exponential(mean)
        return np.minimum(times, 3), times < 3

    data = mc.Simulator(lambda mean: mean, {"mean": 2}, features=1, noise=censored)
    assert mc.run(mc.Study(data, lambda X, y: y[0].sum() / y[1].sum()), mc.unbiased(0.5))


def test_the_ideal_error_of_a_linear_model_is_that_of_least_squares():
    simulator = mc.Simulator(lambda X, beta: X @ beta, {"beta": [1, 0, -2]}, features=3, noise=2)
    X, y = draw(simulator, 50)
    assert knowledge_of(simulator).ideal_error(X, y) == pytest.approx(
        np.linalg.lstsq(X, y)[0] - [1, 0, -2], abs=1e-6
    )


def test_a_simulator_of_plain_functions_can_be_pickled():
    simulator = mc.Simulator(by_column, {"a": 10, "b": 2}, features=mc.resample(TABLE), noise=1)
    assert list(draw(pickle.loads(pickle.dumps(simulator)))[1]) == list(draw(simulator)[1])


def demand(price, a, b):
    return a * np.exp(-b * price)


GAPS = pd.DataFrame({"price": [1, np.nan]})
RANGE = (1, 5)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"model": 3}, "must be a function"),
        ({"parameters": [1, 2]}, "must be a dict"),
        ({"parameters": {"a": 1, "bb": 2}}, "'bb' is not an argument.*Did you mean 'b'"),
        ({"parameters": {"a": 1}}, "'b' is neither a parameter nor a column"),
        ({"parameters": {"a": 1, "b": math.nan}}, "b=nan holds NaN"),
        ({"features": {"prize": RANGE}}, "'price' names no column.*Did you mean 'prize'"),
        ({"features": mc.resample(pd.DataFrame({"prize": [1], "promo": [0]}))}, "every cell.*'prize'"),
        ({"model": by_column, "features": {"price": RANGE, "promos": RANGE}}, "Did you mean 'promos'"),
        ({"features": GAPS}, r"cannot be a DataFrame.*mc\.resample"),
        ({"features": {"price": [1, 5]}}, r"features\['price'\] cannot be \[1, 5\]"),
        ({"features": {"price": (5, 1)}}, "high end"),
        ({"features": {"price": lambda rng, n: rng.random()}}, "a value a row"),
        ({"features": {"price": lambda n: n}}, r"must take \(rng, n\)"),
        ({"features": lambda rng, n: rng.random(100)}, "ignores n"),
        ({"features": 0}, "features=0"),
        ({"features": 10**6}, "to 100,000"),
        ({"features": mc.resample(GAPS)}, "missing value in 'price'"),
        ({"noise": -1}, "noise=-1"),
        ({"noise": "poison"}, "Did you mean 'poisson'"),
        ({"noise": stats.t(5)}, r"a function \(rng, mean\)"),
        ({"noise": lambda rng, mean: rng.normal()}, "Return the response itself"),
        ({"noise": lambda rng, mean: rng.standard_t(5, mean.shape)}, "ignores the mean"),
        ({"noise": "bernoulli"}, 'impossible with noise=.bernoulli.*link="logit"'),
        ({"noise": "poisson", "parameters": {"a": -1, "b": 1}}, 'impossible.*link="log"'),
        ({"link": "probit"}, "link='probit' is unknown"),
        ({"parameters": {"a": 1, "b": -1e4}}, "mean of inf"),
        ({"model": lambda price, a, b: None}, "NoneType"),
        ({"model": lambda price, a, b: price[:5]}, r"shape \(5,\) for 100 rows"),
        ({"model": lambda price, a, b: price + price[:, None]}, "broadcast"),
        ({"model": lambda price, a, b: math.log(price - 2)}, "domain|positive"),
        ({"model": lambda price, a, b: price + np.random.rand()}, "is random"),
    ],
)
def test_mistakes(changes, words):
    given = {"model": demand, "parameters": {"a": 90, "b": 0.4}, "features": {"price": RANGE}, "noise": 1}
    with pytest.raises(mc.DeclarationError, match=words):
        mc.run(mc.Study(mc.Simulator(**given | changes), lambda X, y: y[:2]), mc.unbiased())
