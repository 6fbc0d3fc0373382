"""A fit that ignores its data is never green, and an exact fit that follows them is."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pytest_modelcheck as mc
from pytest_modelcheck.simulation.checks.response import disturbed


@pytest.mark.parametrize(
    "check",
    [
        mc.unbiased(0.5),
        mc.consistent(),
        mc.consistent(0.1),
        mc.recovers(atol=0.1),
        mc.efficient(np.mean),
        mc.robust(mc.outliers(0.05)),
        mc.coverage(conservative=True),
        mc.false_positive_rate(),
    ],
    ids=lambda check: check.id,
)
def test_a_fit_that_returns_its_start(check, normal, judged):
    study = normal(lambda x: mc.Fit(0.0, se=0.1, pvalue=1.0), n=4, max_n=1024)
    judged(study, check, "inconclusive", "could not have failed")


def test_a_sampler_that_never_reads_its_data(normal, judged):
    study = normal(lambda x, rng: mc.Fit(draws=rng.normal(0, 0.1, 50)))
    judged(study, mc.unbiased(0.5), "inconclusive", "only with the fit's own random numbers")


def test_a_constant_near_every_truth_of_a_range(judged):
    study = mc.Study(lambda rng, n, mean: rng.normal(mean, 1, n), lambda x: 2.0, truth=mc.one_of(1.9, 2, 2.1))
    judged(study, mc.recovers(rtol=0.1), "inconclusive", "could not have failed")


def test_an_estimate_of_the_wrong_column_is_no_forecast_of_a_parameter(judged):
    study = mc.Study(lambda rng, n, mean: rng.normal([mean, 0], 1, (n, 2)), np.mean, truth=stats.norm())
    judged(study.with_fit(lambda X: X[:, 1].mean()), mc.unbiased(0.5), "inconclusive", "follow its truth")
    judged(study.with_fit(lambda X: X[:, 0].mean()), mc.unbiased(0.5), "passed")


def test_one_parameter_that_stays_at_its_start(judged):
    study = mc.Study(lambda rng, n: rng.normal(2, 3, n), lambda x: [x.mean(), 3], truth={"mean": 2, "sd": 3})
    judged(study, mc.unbiased(0.5), "inconclusive", "sd is 3 in every fit")
    judged(study, mc.unbiased(0.5, parameters="mean"), "passed")


@pytest.mark.parametrize(
    ("simulate", "fit", "truth"),
    [
        (lambda rng, n: rng.integers(1, 4, n), np.max, 3),
        (lambda rng, n: (rng.random(n), np.zeros(n, bool)), lambda x, events: events.mean(), 0),
        (lambda rng, n: (x := rng.random(n), 2 * x), lambda x, y: x @ y / (x @ x), 2),
        (lambda rng, n: rng.normal([0, 50, 20], 1, (n, 3)), lambda X: X.mean(axis=0).argmax(), 1),
        (lambda rng, n: rng.choice(["a", "b", "c"], n), lambda labels: len(set(labels)), 3),
    ],
    ids=["discrete", "no events", "noiseless", "best arm", "labels"],
)
def test_an_exact_fit_that_follows_its_data(simulate, fit, truth, judged):
    judged(mc.Study(simulate, fit, truth=truth), mc.unbiased(), "passed")


def test_a_constant_predictor_is_not_called_robust(judged):
    data = mc.Simulator(lambda X: X[:, 0], features=1, noise=1)
    study = mc.Study(data, lambda X, y: lambda X: np.zeros(len(X)), n=500)
    judged(study, mc.robust(mc.outliers(0.05), replicates=90), "inconclusive", "could not have failed")


def test_disturbed_data_keep_their_types_and_ranges():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"price": rng.random(50), "sold": rng.poisson(3, 50), "shop": "a"})
    changed = disturbed(rng, frame)
    assert changed.dtypes.equals(frame.dtypes)
    for name in ("price", "sold"):
        assert changed[name].between(0, frame["sold"].max()).all()
        assert not changed[name].equals(frame[name])


def test_a_student_that_starts_at_its_teacher(judged):
    data = mc.Simulator(lambda X: X[:, 0], features=1, noise=1)
    study = mc.Study(data, lambda X, y: lambda X: X[:, 0].astype(np.float32))
    judged(study, mc.learns_teacher(replicates=10), "inconclusive", "could not have failed")


def test_the_interval_of_the_prior_shows_no_coverage(judged):
    def prior(x):
        return mc.Fit(draws={"mean": np.random.normal(size=50)})

    study = mc.Study(lambda rng, n, mean: rng.normal(mean, 1, n), prior, truth=stats.norm())
    judged(study, mc.coverage(tolerance=0.1), "inconclusive", "could not have failed")
