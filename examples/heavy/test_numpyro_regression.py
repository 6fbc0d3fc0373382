"""Simulation-based calibration of a NumPyro regression, beside two twins with a slip that is easy to make.

The truth is drawn from the priors that the analyst means, and the data from the likelihood that they mean,
both written with scipy and numpy. A model that says something else gives posteriors in which that truth
ranks oddly.
"""

import jax
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS
from scipy import stats

import pytest_modelcheck as mc

NOISE = 0.5

sales = mc.Simulator(
    lambda spend, base, effect: base + effect * spend,
    {"base": stats.norm(0, 1), "effect": stats.expon(scale=0.25)},
    features=(-1, 1),
    noise=NOISE,
)


def model(spend, y, rate, sd):
    base = numpyro.sample("base", dist.Normal(0, 1))
    effect = numpyro.sample("effect", dist.Exponential(rate))
    numpyro.sample("y", dist.Normal(base + effect * spend, sd), obs=y)


# `MCMC.run` compiles its loop on every call. Inside `jax.jit` that happens once, for all the twins.
@jax.jit
def sample(seed, spend, y, rate, sd):
    mcmc = MCMC(NUTS(model), num_warmup=200, num_samples=400, progress_bar=False)
    mcmc.run(jax.random.key(seed), spend, y, rate, sd)
    return mcmc.get_samples()


def study(rate, sd):
    def fit(spend, y, seed=None):
        return mc.Fit(draws=sample(seed, spend, y, rate, sd))

    return mc.Study(sales, fit, n=10)


@mc.calibrated_posterior()
def test_the_model():
    return study(rate=4.0, sd=NOISE)


@mc.calibrated_posterior().xfail("NumPyro's Exponential takes a rate, where scipy's takes a scale")
def test_a_scale_for_the_rate_of_the_prior():
    return study(rate=0.25, sd=NOISE)


@mc.calibrated_posterior().xfail("Normal takes the sd, not the variance")
def test_a_variance_for_the_sd_of_the_likelihood():
    return study(rate=4.0, sd=NOISE**2)
