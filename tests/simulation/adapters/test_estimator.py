"""Fits that start at random: `best_of`, and torch training loops."""

from importlib import import_module

import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.neural_network import MLPRegressor

import pytest_modelcheck as mc


def one_start(x, rng):
    """Two wells, of which the deeper is at the mean."""
    centre = x.mean()
    return optimize.minimize_scalar(
        lambda m: min((m - centre) ** 2, 1 + (m - 9) ** 2), bounds=(start := rng.choice([-3, 6]), start + 6)
    )


def test_best_of_escapes_a_local_minimum():
    def verdict(fit):
        return mc.run(mc.Study(stats.norm(), fit, truth=0), mc.unbiased(0.5), workers=1)[0].status

    assert (verdict(one_start), verdict(mc.best_of(16, one_start))) == ("failed", "passed")


@pytest.mark.filterwarnings("ignore:.*onverge")
def test_best_of_varies_a_fixed_seed_and_keeps_the_lowest_training_loss():
    student = MLPRegressor(hidden_layer_sizes=(3,), max_iter=3, random_state=0)
    data = mc.Simulator(mc.Network((2, 4, 1)), features=2, noise=0.1)
    X, y = mc.Study(data, student).data(50, 0)
    scores = [mc.Study(data, mc.best_of(k, student)).replay(50, 0).score(X, y) for k in (1, 3, 12)]
    assert scores[0] <= scores[1] <= scores[2] > scores[0]


def test_best_of_takes_a_loss_and_never_keeps_a_nan():
    def fit(x, rng):
        return rng.choice([np.nan, 1.0, 2.0])

    assert mc.Study(stats.norm(), mc.best_of(20, fit, loss=lambda output, x: -output)).replay(5, 0) == 2
    with pytest.raises(mc.DeclarationError, match="cannot tell the training loss"):
        mc.run(mc.Study(stats.norm(), mc.best_of(2, fit), truth=0), mc.unbiased())


@pytest.fixture
def torch():
    return import_module("torch")


def plane():
    return mc.Simulator(lambda X, c, w: c + X @ w, {"c": 1, "w": [2, -1]}, features=2, noise=0.5)


def trainer(torch, build, steps=25):
    def train(X, y):
        model, inputs, response = build(), torch.tensor(X).float(), torch.tensor(y).float()
        optimiser = torch.optim.SGD(model.parameters(), lr=0.2)
        for _ in range(steps):
            optimiser.zero_grad()
            torch.nn.functional.mse_loss(model(inputs)[:, 0], response).backward()
            optimiser.step()
        return model

    return train


def test_a_training_loop_is_judged_on_its_predictions(torch):
    def verdict(steps):
        fit = trainer(
            torch, lambda: torch.nn.Sequential(torch.nn.Linear(2, 1), torch.nn.Dropout(1e-3)), steps
        )
        return mc.run(mc.Study(plane(), fit), mc.learns_teacher(1.2, at=200), workers=1)[0].status

    assert (verdict(25), verdict(2)) == ("passed", "failed")


def test_the_weights_of_a_module_are_estimates(torch, recovered):
    layer = trainer(torch, lambda: torch.nn.Linear(2, 1))
    stack = trainer(torch, lambda: torch.nn.Sequential(torch.nn.Linear(2, 1)))
    assert recovered(mc.Study(plane(), layer), atol=0.2) == ["c", "w[0]", "w[1]"]
    assert recovered(mc.Study(plane(), stack, truth={"0.weight": [2, -1], "0.bias": 1}), atol=0.2)
    assert recovered(mc.Study(plane(), lambda X, y: tuple(layer(X, y).parameters())), atol=0.2)


def test_torch_is_seeded_for_each_replicate(torch):
    study = mc.Study(plane(), lambda X, y: torch.nn.Linear(2, 1).bias.item())
    assert study.replay(10, 0) == study.replay(10, 0) != study.replay(10, 1)


def test_a_module_that_is_built_once_is_a_mistake(torch):
    model = torch.nn.Linear(2, 1)

    def fit(X, y):
        return trainer(torch, lambda: model, steps=1)(X, y)

    with pytest.raises(mc.DeclarationError, match="Build the model inside fit"):
        mc.run(mc.Study(plane(), fit), mc.learns_teacher(), workers=1)
    with pytest.raises(mc.DeclarationError, match="fit is a torch module"):
        mc.Study(plane(), model)


def test_a_module_as_the_teacher(torch):
    teacher = torch.nn.Linear(2, 1)
    X, y = mc.Simulator(teacher, features=2, noise=0)(np.random.default_rng(0), 5)
    assert y == pytest.approx(X @ teacher.weight.detach().numpy()[0] + teacher.bias.item(), abs=1e-6)
