"""A student is not blamed when its predictions and the teacher's mean are of different things."""

import pytest
import torch
from sklearn.linear_model import LinearRegression

import pytest_modelcheck as mc
from pytest_modelcheck.simulation.checks.scales import require_same_scale
from pytest_modelcheck.simulation.engine.job import Job


def with_noise(noise):
    return Job(mc.Study(mc.Simulator(lambda x: 2 * x, features=(-1, 1), noise=noise), LinearRegression()))


@pytest.mark.parametrize(
    "noise",
    [
        lambda rng, mean: mean * rng.lognormal(0, 0.5, len(mean)),
        lambda rng, mean: mean + rng.random(len(mean)),
    ],
)
def test_noise_that_moves_the_mean_is_refused(noise):
    with pytest.raises(mc.DeclarationError, match="does not keep the mean"):
        require_same_scale(with_noise(noise), 100)


@pytest.mark.parametrize(
    "noise",
    [
        1.0,
        lambda rng, mean: mean + rng.standard_cauchy(len(mean)),
        lambda rng, mean: mean * rng.lognormal(-0.5, 1, len(mean)),
        lambda rng, mean: mean + rng.normal(size=len(mean)).cumsum(),
    ],
)
def test_noise_around_the_mean_is_not(noise):
    assert require_same_scale(with_noise(noise), 100) is None


def test_a_module_that_returns_logits_is_refused():
    def student(slope, *ending):
        layer = torch.nn.Linear(1, 1, bias=False)
        torch.nn.init.constant_(layer.weight, slope)
        data = mc.Simulator(lambda X: 2 * X[:, 0], features=1, noise="bernoulli", link="logit")
        return Job(mc.Study(data, lambda X, y: torch.nn.Sequential(layer, *ending)))

    assert require_same_scale(student(0.5, torch.nn.Sigmoid()), 100) is None
    with pytest.raises(mc.DeclarationError, match="nearer to the teacher after sigmoid"):
        require_same_scale(student(1.9), 100)
