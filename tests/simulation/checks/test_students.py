"""learns_teacher and improves_with_data."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.tree import DecisionTreeClassifier

import pytest_modelcheck as mc
from pytest_modelcheck.simulation.decision import looks

LINE = mc.Simulator(lambda X: X @ [1, -2, 0.5], features=3, noise=2)
CURVE = mc.Simulator(lambda X: np.sin(2 * X[:, 0]), features=1, noise=0.5)
COUNTS = mc.Simulator(lambda X: X @ [0.5, -0.3], features=2, noise="poisson", link="log")
LABELS = mc.Simulator(lambda X: X @ [1.5, -2], features=2, noise="bernoulli", link="logit")


def more_bins_with_more_data(X, y):
    edges = np.quantile(X[:, 0], np.linspace(0, 1, round(2 * len(y) ** 0.4))[1:-1])
    bins = np.searchsorted(edges, X[:, 0])
    means = np.bincount(bins, y) / np.bincount(bins)
    return lambda X: means[np.searchsorted(edges, X[:, 0])]


@pytest.mark.parametrize("kind", [mc.learns_teacher, mc.improves_with_data])
@pytest.mark.parametrize(
    ("data", "sound", "faulty"),
    [
        (CURVE, more_bins_with_more_data, LinearRegression()),
        (COUNTS, PoissonRegressor(alpha=0), PoissonRegressor()),
        (LABELS, LogisticRegression(), DecisionTreeClassifier(max_depth=1)),
    ],
    ids=["curve", "counts", "labels"],
)
def test_students(kind, data, sound, faulty, judged):
    check = kind() if data is CURVE else kind(replicates=60)
    judged(mc.Study(data, sound, n=340), check, "passed")
    judged(mc.Study(data, faulty), check, "failed", "too strong a penalty")


def test_the_ratio_is_that_of_theory(judged):
    study = mc.Study(LINE, LinearRegression(fit_intercept=False))
    result = judged(study, mc.learns_teacher(1.05, at=20, replicates=300), "failed", "at n = 20")
    assert result.details["ratios"] == pytest.approx([1 + 3 / (20 - 3 - 1)], abs=0.035)


def test_a_straight_teacher_is_pointed_out(judged):
    judged(
        mc.Study(LINE, LinearRegression()),
        mc.learns_teacher(at=400, replicates=30),
        "passed",
        "a straight line",
    )
    curved = judged(mc.Study(CURVE, more_bins_with_more_data), mc.learns_teacher(1.2), "passed")
    assert "straight line" not in curved.message


def test_a_slow_learner_is_inconclusive_but_improves(judged):
    def slow(X, y, rng):
        offset = rng.normal(1.5, 0.1) * len(y) ** -0.15
        return lambda X: CURVE.mean(X) + offset

    study = mc.Study(CURVE, slow, n=250, max_n=4000)
    judged(study, mc.learns_teacher(), "inconclusive", "improves_with_data()")
    judged(study, mc.improves_with_data(), "passed")


def test_few_replicates_for_a_costly_student(judged):
    study, ladder = mc.Study(CURVE, more_bins_with_more_data), {"sizes": [3000], "replicates": 8}
    assert judged(study, mc.learns_teacher(1.1, **ladder), "passed", "can miss a fault").fits == 8
    line = study.with_fit(LinearRegression())
    assert judged(line, mc.improves_with_data(replicates=10), "failed").fits == 30


def test_predictions_that_are_not_finite_are_failed_fits(judged):
    study = mc.Study(LINE, lambda X, y: lambda X: np.full(len(X), np.nan))
    judged(study, mc.learns_teacher(), "failed", "not finite")


@pytest.mark.parametrize(
    ("noise", "saying"),
    [(0, "Add some noise"), (lambda rng, mean: (rng.normal(mean), mean > 0), "one number")],
)
def test_a_teacher_without_an_mse(noise, saying, judged):
    def fit(X, y, rng):
        return lambda X: X[:, 0] + rng.normal() / len(X) ** 0.5

    study = mc.Study(mc.Simulator(lambda X: X[:, 0], features=1, noise=noise), fit)
    judged(study, mc.improves_with_data(), "passed", "test MSE: ")
    with pytest.raises(mc.DeclarationError, match=saying):
        mc.run(study, mc.learns_teacher())


@pytest.mark.parametrize("check", [mc.learns_teacher(), mc.learns_teacher(2), mc.improves_with_data()])
def test_a_student_no_better_than_a_constant_never_passes(check, judged):
    faint = mc.Simulator(lambda X: 0.2 * X[:, 0], features=1, noise=1)

    def noisy_constant(X, y, rng):
        level = 10 * rng.choice([-1, 1]) / len(y) ** 0.5
        return lambda X: np.full(len(X), level)

    judged(mc.Study(faint, noisy_constant, max_n=25_600), check, "failed or inconclusive")


def test_most_of_the_teachers_variance_must_be_explained(judged):
    faint = mc.Simulator(lambda X: 0.2 * X[:, 0], features=1, noise=1)
    halved = mc.Study(faint, lambda X, y: lambda X: 0.1 * X[:, 0])
    judged(halved, mc.learns_teacher(), "failed", "explains only 75%")
    judged(halved, mc.learns_teacher(explained=0.6), "passed")


@pytest.mark.parametrize("check", [mc.learns_teacher(), mc.improves_with_data()], ids=lambda check: check.id)
def test_a_start_that_goes_wrong_once_in_100_never_passes(check, judged, monkeypatch):
    # A pass would come by 1,024 fits, and a failure only after many thousands.
    monkeypatch.setattr(looks, "LOOKS", looks.LOOKS[:11])
    steep = mc.Simulator(lambda X: 4 * X[:, 0], features=1, noise=1)

    def fit(X, y, rng):
        slope = 0 if rng.random() < 0.01 else X[:, 0] @ y / (X[:, 0] @ X[:, 0])
        return lambda X: slope * X[:, 0]

    judged(mc.Study(steep, fit, n=250, max_n=4000), check, "failed or inconclusive")


def test_the_standard_set_of_a_predictor():
    (result,) = mc.run(mc.Study(CURVE, more_bins_with_more_data), workers=1)
    assert (result.check, result.status) == ("improves_with_data", "passed")
