"""A model that is built outside the fit may be used, but may not go on learning."""

# ruff: noqa: B008

import copy
from functools import partial

import pytest
import torch
from sklearn.base import clone
from sklearn.linear_model import Ridge, SGDRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pytest_modelcheck as mc

DATA = mc.Simulator(lambda X, beta: X @ beta, {"beta": [1.5, -2]}, features=2, noise=1)


def warm():
    return make_pipeline(
        StandardScaler(), SGDRegressor(max_iter=1, tol=None, warm_start=True, random_state=0)
    )


def step(layer, X, y):
    layer.zero_grad()
    ((layer(torch.tensor(X).float())[:, 0] - torch.tensor(y)) ** 2).mean().backward()
    torch.optim.SGD(layer.parameters(), lr=0.1).step()
    return layer.weight


def through_a_helper(model):
    def train(X, y):
        return model.fit(X, y)

    return lambda X, y: train(X, y)


def reloading(layer):
    start = copy.deepcopy(layer.state_dict())

    def fit(X, y):
        layer.load_state_dict(start)
        return step(layer, X, y)

    return fit


@pytest.mark.parametrize(
    "make",
    [
        lambda: lambda X, y, model=warm(): model.fit(X, y),
        lambda: lambda X, y, models={"sgd": warm()}: models["sgd"].fit(X, y)[-1].coef_,
        lambda: lambda X, y, model=SGDRegressor(): model.partial_fit(X, y),
        lambda: through_a_helper(warm()),
        lambda: partial(step, torch.nn.Linear(2, 1)),
    ],
    ids=["pipeline", "coefficients", "partial_fit", "helper", "torch"],
)
def test_a_model_that_keeps_learning_is_refused(make):
    with pytest.raises(mc.DeclarationError, match="Build the model inside fit"):
        mc.run(mc.Study(DATA, make()), mc.unbiased(), workers=1)


@pytest.mark.parametrize(
    "make",
    [
        warm,
        lambda: lambda X, y, template=warm(): clone(template).fit(X, y),
        lambda: lambda X, y, model=Ridge(): model.fit(X, y),
        lambda: lambda X, y, layer=torch.nn.Linear(2, 1): step(copy.deepcopy(layer), X, y),
        lambda: reloading(torch.nn.Linear(2, 1)),
    ],
    ids=["object", "clone", "refit", "copy", "reloaded"],
)
def test_a_model_that_starts_afresh_is_not(make, record):
    study = mc.Study(DATA, make())
    assert list(record(study).estimate) == list(record(study).estimate)


def test_other_objects_that_a_fit_names_are_left_alone(record):
    class Settings:
        def __getattr__(self, name):
            raise KeyError(name)

    study = mc.Study(DATA, lambda X, y, held={"settings": Settings()}: Ridge().fit(X, y))
    assert record(study).names == ("beta[0]", "beta[1]")
