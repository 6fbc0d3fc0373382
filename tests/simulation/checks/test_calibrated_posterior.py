"""Simulation-based calibration, on exact posteriors and on ones with a planted fault."""

import numpy as np
import pytest
from scipy import signal, stats

import pytest_modelcheck as mc

CHECK = mc.calibrated_posterior()


def of_a_mean(rows=20, width=1, shift=0, draws=lambda rng: rng.standard_normal(200), truth=None):
    def fit(x, rng):
        sd = (1 + rows) ** -0.5
        return mc.Fit(draws={"mean": x[:rows].sum() * sd**2 + sd * (shift + width * draws(rng))})

    truth = {"mean": stats.norm()} if truth is None else truth
    return mc.Study(lambda rng, n, mean: rng.normal(mean, 1, n), fit, truth=truth, n=20)


def log_likelihood(x, mean):
    return -((x - mean) ** 2) / 2


def regression(change):
    def fit(X, y, rng):
        covariance = np.linalg.inv(X.T @ X + np.eye(3))
        spread = rng.standard_normal((100, 3)) @ np.linalg.cholesky(change(covariance)).T
        return mc.Fit(draws={"beta": covariance @ X.T @ y + spread})

    features = mc.correlated(0.1 * np.eye(3) + 0.9)
    data = mc.Simulator(lambda X, beta: X @ beta, {"beta": [stats.norm()] * 3}, features=features, noise=1)
    return mc.Study(data, fit, n=30)


def test_an_exact_posterior_passes(judged):
    result = judged(of_a_mean(), CHECK, "passed", "log_likelihood= would show")
    assert result.fits <= 512
    assert sum(result.picture.series[0].y) == pytest.approx(1)


@pytest.mark.parametrize(
    ("fault", "saying"),
    [
        ({"width": 0.5}, "mean is too narrow"),
        ({"width": 2}, "mean is too wide"),
        ({"shift": 0.7}, "off centre, too high"),
        ({"shift": -0.7}, "off centre, too low"),
        ({"rows": 0}, "not using the data"),
    ],
)
def test_a_failure_says_how(fault, saying, judged):
    judged(of_a_mean(**fault), CHECK, "failed", saying)


def of_noisy_data(noise, prior_precision):
    def fit(x, rng):
        precision = prior_precision + len(x) / noise**2
        return mc.Fit(draws={"mean": rng.normal(x.sum() / noise**2 / precision, precision**-0.5, 50)})

    return mc.Study(lambda rng, n, mean: rng.normal(mean, noise, n), fit, truth={"mean": stats.norm()}, n=2)


def test_a_posterior_that_forgets_its_prior_has_uniform_ranks_and_fails(judged):
    judged(of_noisy_data(1, prior_precision=0), CHECK, "failed", "too far from its prior")
    judged(of_noisy_data(1, prior_precision=1), CHECK, "passed")


def test_an_exact_posterior_of_weak_data_is_not_failed(judged):
    judged(of_noisy_data(50, prior_precision=1), CHECK, "inconclusive", "barely move it")


def test_one_parameter_that_is_left_at_its_prior(judged):
    def fit(x, rng):
        return mc.Fit(draws={"a": rng.normal(x[:, 0].sum() / 3, 3**-0.5, 50), "b": rng.normal(size=50)})

    priors = {"a": stats.norm(), "b": stats.norm()}
    study = mc.Study(lambda rng, n, a, b: rng.normal([a, b], 1, (n, 2)), fit, truth=priors, n=2)
    judged(study, CHECK, "inconclusive", "b is not using the data")
    judged(study, mc.calibrated_posterior(parameters="a"), "passed")


def test_half_the_width_is_red_within_100_fits(judged):
    assert judged(regression(lambda covariance: covariance / 4), CHECK, "failed", "too narrow").fits < 100


def test_only_the_log_likelihood_shows_unused_rows(judged):
    judged(of_a_mean(rows=8), CHECK, "passed")
    check = mc.calibrated_posterior(log_likelihood=log_likelihood)
    judged(of_a_mean(rows=8), check, "failed", "not using the data in full")
    judged(of_a_mean(), check, "passed")


def test_a_simulator_knows_its_log_likelihood(judged):
    judged(regression(np.asarray), CHECK, "passed")
    judged(regression(lambda covariance: np.diag(np.diag(covariance))), CHECK, "failed", "lost correlation")


def chain(lag):
    def draws(rng):
        steps = rng.standard_normal(300) * np.r_[1, np.full(299, (1 - lag**2) ** 0.5)]
        return signal.lfilter([1], [1, -lag], steps)

    return draws


def test_few_or_correlated_draws(judged):
    judged(of_a_mean(draws=lambda rng: rng.standard_normal(20)), CHECK, "passed")
    judged(of_a_mean(draws=lambda rng: rng.standard_normal(20), width=0.5), CHECK, "failed")
    judged(of_a_mean(draws=chain(0.85)), CHECK, "passed")
    judged(of_a_mean(draws=chain(0.999)), CHECK, "failed", "run longer chains")


@pytest.mark.parametrize(("weight", "status"), [(1, "passed"), (8, "failed")])
def test_a_discrete_parameter_ties_with_its_draws(weight, status, judged):
    def fit(x, rng):
        return mc.Fit(draws={"on": rng.random(100) < 1 / (1 + np.exp(weight * (0.5 - x[0])))})

    study = mc.Study(lambda rng, n, on: rng.normal(on, 1, n), fit, truth={"on": stats.bernoulli(0.5)}, n=2)
    judged(study, mc.calibrated_posterior(0.1), status)


@pytest.mark.parametrize(
    ("study", "check", "saying"),
    [
        (of_a_mean(truth={"mean": 0.3}), CHECK, "the same in every replicate"),
        (of_a_mean().with_fit(np.mean), CHECK, "needs posterior draws"),
        (of_a_mean(draws=lambda rng: rng.standard_normal(5)), CHECK, "20 draws or more"),
        (of_a_mean(), mc.calibrated_posterior(log_likelihood=lambda x, mu: 0), "log_likelihood raised"),
    ],
)
def test_a_study_that_does_not_suit(study, check, saying):
    with pytest.raises(mc.DeclarationError, match=saying):
        mc.run(study, check, workers=1)


def test_draws_that_are_not_finite_are_a_failed_fit(judged):
    judged(of_a_mean(shift=np.nan), CHECK, "failed", "nan")
