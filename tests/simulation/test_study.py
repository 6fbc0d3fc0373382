"""How `simulate` and `fit` are called, and each way of getting them wrong."""

import itertools
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression, SGDRegressor

import pytest_modelcheck as mc
from pytest_modelcheck.defaults import standard_checks


def normal(rng, n):
    return rng.normal(size=n)


def pair(rng, n):
    x = rng.normal(size=(n, 1))
    return x, 2 * x[:, 0]


class Slope:
    """An estimator that is not scikit-learn's, and whose `fit` returns nothing."""

    def fit(self, X, y):
        self.slope_ = y[0] / X[0, 0]


@pytest.mark.parametrize(
    "fit",
    [
        lambda X, y: y[0] / X[0, 0],
        lambda data: data[1][0] / data[0][0, 0],
        lambda data, row=0: data[1][row] / data[0][row, 0],
        lambda X, y=None: y[0] / X[0, 0],
        lambda *parts: parts[1][0] / parts[0][0, 0],
        lambda X, y, rng: y[row := rng.integers(9)] / X[row, 0],
        lambda rng, X, y: y[row := rng.integers(9)] / X[row, 0],
        lambda data, *, rng: data[1][row := rng.integers(9)] / data[0][row, 0],
        partial(lambda X, y, row: y[row] / X[row, 0], row=3),
        Slope(),
    ],
)
def test_each_way_of_taking_the_data(fit, recovered):
    assert recovered(mc.Study(pair, fit, truth={"slope": 2})) == ["slope"]


@pytest.mark.parametrize(
    "fit",
    [
        lambda x, rng: rng.random(),
        lambda x, seed=None: np.random.default_rng(seed).random(),
        lambda x, random_state=None: np.random.RandomState(random_state).rand(),
        lambda x: np.random.rand(),
    ],
)
def test_a_random_fit_repeats_within_a_replicate_only(fit):
    study = mc.Study(normal, fit)
    assert study.replay(10, 0) == study.replay(10, 0) != study.replay(10, 1)


def test_a_replicates_data_can_be_fetched():
    def fit(x):
        if x.mean() > 0.15:
            raise RuntimeError("did not converge")
        return x.mean()

    study = mc.Study(normal, fit, truth=0)
    (result,) = mc.run(study, mc.unbiased(), seed=3)
    assert study.data(**result.witness).mean() > 0.15
    with pytest.raises(RuntimeError, match="did not converge"):
        study.replay(**result.witness)


def test_a_fit_may_write_to_data_that_simulate_shares():
    design = pd.DataFrame({"x": np.arange(20.0)})

    def fit(table, y):
        table["x"] *= 2
        return y.mean()

    study = mc.Study(lambda rng, n: (design, rng.normal(size=20)), fit, truth=0, max_n=20)
    assert mc.run(study, mc.unbiased(0.5))
    assert design.x.max() == 19


def test_the_standard_set_follows_what_the_fit_gives():
    def ids(parameters, fit):
        data = mc.Simulator(lambda X, b=1: b * X[:, 0], parameters, features=1, noise=1)
        return [check.id for check in standard_checks(mc.Study(data, fit))]

    assert ids({"b": 1}, LinearRegression()) == ["unbiased-0.5", "variance_rate", "consistent"]
    assert ids({"b": 1}, lambda X, y: np.tanh) == ids(None, LinearRegression()) == ["improves_with_data"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"simulate": np.zeros(9)}, r"mc\.resample\(table\)"),
        ({"simulate": lambda n: 0}, r"must take \(rng, n\).*it takes \(n\)"),
        ({"simulate": lambda n, rng: 0}, r"it takes \(n, rng\)"),
        ({"simulate": stats.gamma}, r"write gamma\(a\)"),
        ({"fit": 3}, "fit=3 must be a function"),
        ({"fit": LinearRegression}, r"write LinearRegression\(\)"),
        ({"fit": Slope}, r"write Slope\(\)"),
        ({"fit": mc.Simulator(np.sin, features=1, noise=1)}, "in the place of the fit"),
        ({"truth": "0.5"}, "must be a number"),
        ({"truth": {"a": 1, "b": None}}, "not a number"),
        ({"truth": {"a": [1, np.nan]}}, r"a\[1\] is nan"),
        ({"truth": np.zeros(10_001)}, "at most 10,000"),
        ({"n": 0}, "n=0 must be a whole number"),
        ({"n": 10.5}, "n=10.5 must be a whole number"),
        ({"n": [10, 100]}, "must be a whole number"),
        ({"n": 10**9}, "to 100,000,000"),
        ({"n": 200, "max_n": 100}, "capped at 100"),
        ({"max_failure_rate": 5}, "It is a share"),
    ],
)
def test_a_mistake_that_shows_at_once(arguments, words):
    with pytest.raises(mc.DeclarationError, match=words):
        mc.Study(**{"simulate": normal, "fit": np.mean, **arguments})


def seeds_globally(rng, n):
    np.random.seed(0)
    return np.random.normal(size=n)


COUNTER = itertools.count()


@pytest.mark.parametrize(
    ("simulate", "words"),
    [
        (lambda rng, n: None, "simulate returned None"),
        (lambda rng, n: rng.randn(n), "AttributeError.*Generator"),
        (lambda rng, n: np.random.default_rng(0).normal(size=n), "seeds itself"),
        (seeds_globally, "seeds itself"),
        (lambda rng, n: np.random.default_rng(rng.integers(5)).normal(size=n), "from a few values"),
        (lambda rng, n: np.random.default_rng().normal(size=n), "generator of its own"),
        (lambda rng, n: rng.normal(size=n) + next(COUNTER), "keeps state"),
        (lambda rng, n: rng.normal(size=100), "ignores n"),
    ],
)
def test_a_mistake_in_simulate(simulate, words):
    with pytest.raises(mc.DeclarationError, match=words):
        mc.run(mc.Study(simulate, np.mean, truth=0), mc.unbiased())


@pytest.mark.parametrize(
    ("simulate", "truth"),
    [
        (lambda rng, n: np.random.normal(size=n), 0),
        (lambda rng, n: rng.random(n) < 0.003, 0.003),
        (lambda rng, n: rng.binomial(n, 0.5) / n, 0.5),
        (lambda rng, n: rng.normal(size=n).tolist(), 0),
        (mc.resample(np.array([0.25, 1.5, 2.75])), 1.5),
        (stats.expon(), 1),
    ],
)
def test_a_sound_simulate_is_not_refused(simulate, truth):
    assert mc.run(mc.Study(simulate, np.mean, truth=truth), mc.unbiased(0.5))


def test_a_fit_with_the_wrong_arguments_is_a_mistake():
    with pytest.raises(mc.DeclarationError, match=r"TypeError.*It gets what simulate returns"):
        mc.run(mc.Study(normal, lambda X, y: 0, truth=0), mc.unbiased())


def test_a_model_that_learns_on_across_replicates_is_a_mistake():
    model = SGDRegressor(warm_start=True)
    with pytest.raises(mc.DeclarationError, match="the same SGDRegressor in every replicate"):
        mc.run(mc.Study(pair, lambda X, y: model.fit(X, y), truth=2), mc.unbiased())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [({}, "is empty"), ({"se": 1}, "needs its estimate"), ({"predict": np.ones(3)}, "without calling it")],
)
def test_a_mistake_in_a_fit_object(arguments, words):
    with pytest.raises(mc.DeclarationError, match=words):
        mc.Fit(**arguments)


def test_on_a_fixed_design_the_standard_set_names_what_it_left_out():
    weeks = mc.fixed({"week": np.arange(156.0)})
    data = mc.Simulator(lambda week, a, b: a + b * week, {"a": 1, "b": 2}, features=weeks, noise=1)
    (result,) = mc.run(mc.Study(data, LinearRegression()), workers=1)
    assert (result.check, result.status) == ("unbiased-0.5", "passed")
    assert "variance_rate and consistent" in result.message and "fixed design" in result.message
    assert mc.run(mc.Study(data, lambda X, y: [1.5, y[-1] / 155]), workers=1)[0].status == "failed"
