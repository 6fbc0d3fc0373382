"""Posterior draws, and the samplers that hold them, against what each library itself reports."""

import arviz
import emcee
import jax
import numpy as np
import numpyro
import pandas as pd
import pytest
import xarray
from scipy import stats

import pytest_modelcheck as mc
from pytest_modelcheck.simulation.engine.job import Job

RNG = np.random.default_rng(0)
CHAINS = {"mean": RNG.normal(3, 1, (4, 200)), "w": RNG.normal([1, 2], 0.1, (4, 200, 2))}
POOLED = {name: chains.reshape(800, *chains.shape[2:]) for name, chains in CHAINS.items()}
TRUTH = {"w": [1, 2], "mean": 3}


def read(output, truth=TRUTH, level=0.95):
    """The record of a fit that returns this, with the draws that a check would see."""
    study = mc.Study(stats.norm(), lambda x: output, truth=truth)
    (record,) = Job(study, level=level, measure=lambda trial: trial.fit.draws).run_many(10, [0])
    if record.failure:
        raise mc.DeclarationError(record.failure)
    return record


def inference_data(chains=CHAINS, **groups):
    return arviz.from_dict(posterior=chains, **groups)


@pytest.mark.parametrize(
    "make",
    [
        lambda: mc.Fit(draws=POOLED),
        lambda: mc.Fit(draws={**CHAINS, "unused": np.full((4, 200), np.nan)}),
        lambda: mc.Fit(draws=np.column_stack([POOLED["w"], POOLED["mean"]])),
        inference_data,
        lambda: inference_data().posterior.transpose("w_dim_0", "draw", "chain"),
        lambda: xarray.DataTree.from_dict({"posterior": inference_data().posterior}),
        lambda: arviz.extract(inference_data()),
    ],
    ids=["pooled", "chains", "matrix", "inference_data", "transposed", "tree", "extracted"],
)
def test_draws_give_the_estimate_and_intervals(make):
    record, columns = read(make(), level=0.8), np.column_stack([POOLED["w"], POOLED["mean"]])
    assert (record.names, record.warnings) == (("w[0]", "w[1]", "mean"), ())
    assert record.estimate == pytest.approx(columns.mean(axis=0))
    assert record.se == pytest.approx(columns.std(axis=0, ddof=1))
    assert list(((record.low < columns) & (columns < record.high)).sum(axis=0)) == [640] * 3
    assert all(np.array_equal(record.measured[name], POOLED[name]) for name in TRUTH)


def test_a_table_of_draws_and_an_estimate_of_the_fits_own():
    record = read(mc.Fit({"b": 7, "a": 5}, draws=pd.DataFrame({"a": [0, 2], "b": [0, 4]})), {"a": 1, "b": 2})
    assert (list(record.estimate), list(record.measured["b"])) == ([5, 7], [0, 4])
    assert record.se == pytest.approx([2**0.5, 8**0.5])


def test_divergences_and_poor_mixing_are_warnings():
    diverging = np.zeros((4, 200), bool)
    assert read(inference_data(sample_stats={"diverging": diverging})).warnings == ()
    diverging[2, 50] = True
    assert "divergent" in read(inference_data(sample_stats={"diverging": diverging})).warnings[0]
    apart = {**CHAINS, "mean": CHAINS["mean"] + np.arange(4)[:, None]}
    drifting = {"mean": CHAINS["mean"][:1] + np.linspace(0, 3, 200)}
    assert "mixed poorly" in read(inference_data(apart)).warnings[0]
    assert "mixed poorly" in read(inference_data(drifting), {"mean": 3}).warnings[0]


def test_numpyro():
    def model():
        scale = numpyro.sample("scale", numpyro.distributions.LogNormal(0, 3))
        numpyro.sample("w", numpyro.distributions.Normal(np.zeros(2), scale))

    kernel = numpyro.infer.NUTS(model, step_size=3.0, adapt_step_size=False)
    mcmc = numpyro.infer.MCMC(kernel, num_warmup=0, num_samples=50, progress_bar=False)
    with pytest.raises(mc.DeclarationError, match="has not run"):
        read(mcmc)
    mcmc.run(jax.random.key(0))
    record = read(mcmc, {"w": [0, 0]})
    assert np.array_equal(record.measured["w"], mcmc.get_samples()["w"])
    assert mcmc.get_extra_fields()["diverging"].any() and "divergent" in record.warnings[0]


@pytest.mark.parametrize("names", [None, ["b", "a"]])
def test_emcee_leaves_out_its_burn_in(names):
    def log_density(point):
        b, a = point.values() if names else point
        return -((a - 1) ** 2 + (b - 2) ** 2) / 2

    sampler = emcee.EnsembleSampler(8, 2, log_density, parameter_names=names)
    with pytest.raises(mc.DeclarationError, match="has not run"):
        read(sampler)
    start = emcee.State(
        np.random.default_rng(0).normal(50, 1, (8, 2)), random_state=np.random.RandomState(0).get_state()
    )
    state = sampler.run_mcmc(start, 600)
    record = read(sampler, {"b": 2, "a": 1})
    assert record.estimate == pytest.approx(sampler.get_chain(discard=300, flat=True).mean(axis=0))
    assert record.estimate == pytest.approx([2, 1], abs=0.5)
    with pytest.raises(mc.DeclarationError, match="Return the sampler"):
        read(state)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: POOLED, r"mc\.Fit\(draws="),
        (lambda: mc.Fit(draws={"w": POOLED["w"], "mean": POOLED["mean"][:9]}), "9 and 800 draws"),
        (lambda: mc.Fit(draws={"w": [[1, 2]], "mean": 3}), "at least 2"),
        (lambda: mc.Fit(draws={"w": POOLED["w"], "mean": POOLED["w"]}), r"'mean' has shape \(\)"),
        (lambda: mc.Fit(draws={"w": POOLED["w"], "means": POOLED["mean"]}), "Did you mean 'means'"),
        (lambda: mc.Fit(draws="draws.csv"), "cannot be read"),
        (lambda: arviz.from_dict(prior=CHAINS), "without a posterior"),
    ],
)
def test_mistakes(make, words):
    with pytest.raises(mc.DeclarationError, match=words):
        read(make())
