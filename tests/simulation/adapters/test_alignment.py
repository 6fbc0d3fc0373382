"""Components are aligned with the truth all together, which cures label switching and nothing else."""

import numpy as np
import pytest
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA, FactorAnalysis, FastICA
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pytest_modelcheck as mc
from pytest_modelcheck.simulation.adapters.alignment import alignment_advice
from pytest_modelcheck.simulation.engine.job import Job
from pytest_modelcheck.simulation.engine.records import Replicates

AXES = np.array([[0.6, 0.8, 0], [0, 0, 1]])
TURN = np.array([[0.28, -0.96], [0.96, 0.28]])


def giving(output, truth, up_to=None):
    return mc.Study(stats.norm(), lambda x: output, truth=truth, up_to=up_to)


GROUPS = {"mean": [-3, 0, 3], "sd": [1, 2, 1], "noise": 5}


@pytest.mark.parametrize(
    ("truth", "output", "up_to"),
    [
        ([1, 2, 3], [3, 1, 2], "order"),
        (GROUPS, {"mean": [0, 3, -3], "sd": [2, 1, 1], "noise": 5}, "order"),
        ({"a": [1, 1, 2], "b": [5, 6, 6]}, {"a": [2, 1, 1], "b": [6, 6, 5]}, "order"),
        ({"m": [1, 2], "beta": [3, 4]}, {"m": [2, 1], "beta": [3, 4]}, {"m": "order"}),
        ([0.6, -0.8], [-0.6, 0.8], "sign"),
        ({"a": 1, "b": -2}, {"a": -1, "b": 2}, "sign"),
        ({"axes": AXES, "variance": [9, 4]}, {"axes": AXES * [[1], [-1]], "variance": [9, 4]}, "sign"),
        (AXES.T, AXES.T * [-1, 1], "sign"),
        ({"axes": AXES, "variance": [9, 4]}, {"axes": -AXES[::-1], "variance": [4, 9]}, ("order", "sign")),
        (AXES.T * [3, 1], AXES.T * [3, 1] @ TURN, "rotation"),
    ],
)
def test_what_is_arbitrary_is_undone(truth, output, up_to, recovered):
    assert recovered(giving(output, truth, up_to), atol=1e-12)


@pytest.mark.parametrize(
    ("truth", "output", "up_to"),
    [
        (GROUPS, {"mean": [0, 3, -3], "sd": [1, 2, 1], "noise": 5}, "order"),
        ([1, 2, 3], [1, 1, 3], "order"),
        ([1, 2, 3], [-1, -2, -3], "order"),
        ([0.6, -0.8], [0.6, 0.8], "sign"),
        (AXES, AXES[::-1], "sign"),
        (AXES, AXES * [1, -1, 1], "sign"),
        ({"axes": AXES, "variance": [9, 4]}, {"axes": AXES, "variance": [-9, 4]}, "sign"),
        ({"axes": AXES, "variance": [9, 4]}, {"axes": AXES[::-1], "variance": [9, 4]}, ("order", "sign")),
        ([0.6, 0.8], [0.8, 0.6], "rotation"),
        (AXES, 1.5 * AXES, "rotation"),
        (AXES, AXES[:, ::-1], "rotation"),
    ],
)
def test_a_fault_stays(truth, output, up_to, record):
    found = record(giving(output, truth, up_to))
    assert np.abs(found.estimate - found.truth).max() > 0.15


def test_a_noisy_parameter_in_large_units_does_not_decide_the_order(recovered):
    output = {"mean": [0.031, -0.029], "variance": [90, 115]}
    assert recovered(giving(output, {"mean": [-0.03, 0.03], "variance": [100, 101]}, "order"), atol=15)
    found = Job(giving(output, {"mean": [-0.03, 0.03], "variance": [100, 101]}, "order")).run(100, 0)
    assert list(found.estimate) == [-0.029, 0.031, 115, 90]


def test_errors_intervals_and_pvalues_move_with_their_estimates(record):
    fit = mc.Fit([-5, 1], se=[0.5, 0.1], interval=([-7, 0.8], [-4, 1.3]), pvalue=[0.01, 0.02])
    found = record(giving(fit, [1, 5], ("order", "sign")))
    parts = (found.estimate, found.se, found.low, found.high, found.pvalue)
    assert [list(part) for part in parts] == [[1, 5], [0.1, 0.5], [0.8, 4], [1.3, 7], [0.02, 0.01]]


def test_rotated_intervals_come_from_draws_or_not_at_all(record):
    loadings = AXES * [[3], [1]]
    # Only the lengths of the axes vary. A spread in their angles would be arbitrary, and is aligned away.
    draws = TURN @ (loadings + AXES * np.random.default_rng(0).normal(0, [[0.1], [0.01]], (2000, 2, 1)))
    assert record(giving(mc.Fit(TURN @ loadings, se=np.ones((2, 3))), loadings, "rotation")).se is None
    assert record(giving(mc.Fit(draws=draws), loadings, "rotation")).se == pytest.approx(
        [0.06, 0.08, 0, 0, 0, 0.01], rel=0.1, abs=1e-9
    )


def mixture(rng, n):
    return np.where(rng.random((n, 1)) < 0.3, rng.normal(-5, 1, (n, 1)), rng.normal(5, 2, (n, 1)))


def factors(rng, n):
    return rng.laplace(0, 0.5**0.5, (n, 2)) * [4, 2] @ AXES + rng.normal(0, 0.1, (n, 3))


@pytest.mark.parametrize(
    ("simulate", "estimator", "truth"),
    [
        (mixture, GaussianMixture(2), {"weights_": [0.3, 0.7], "means_": [-5, 5], "covariances_": [1, 4]}),
        (mixture, GaussianMixture(2, covariance_type="tied"), {"means": [5, -5], "covariances": 3.1}),
        (mixture, make_pipeline(KMeans(2)), {"cluster_centers_": [-5, 5]}),
        (mixture, KMeans(2), [-5, 5]),
        (factors, PCA(2), {"components_": -AXES, "mean_": [0, 0, 0]}),
        (factors, PCA(1), -AXES[0]),
        (factors, FastICA(2), {"mixing_": AXES.T * [4, 2]}),
        (factors, FactorAnalysis(2, svd_method="lapack"), {"components_": TURN @ (AXES * [[4], [2]])}),
    ],
    ids=lambda part: type(part).__name__,
)
def test_scikit_learn_needs_no_word(simulate, estimator, truth):
    for record in Job(mc.Study(simulate, estimator, truth=truth)).run_many(3000, range(4)):
        assert record.failure is None and record.estimate == pytest.approx(record.truth, abs=0.35)


@pytest.mark.parametrize(
    ("truth", "estimate", "advice"),
    [
        ([-3, 3], lambda rng: rng.permutation([-3, 3]), "up_to='order'"),
        (AXES, lambda rng: AXES * rng.choice([-1, 1], (2, 1)), "up_to='sign'"),
        (AXES, lambda rng: stats.ortho_group.rvs(2, random_state=rng) @ AXES, "up_to='rotation'"),
        (TURN, lambda rng: TURN * rng.choice([-1, 1], 2), "transpose"),
        ([-3, 3], lambda rng: np.array([-2, 3]), ""),
        ([0.01, 0.02], lambda rng: np.array([0.01, 0.02]), ""),
        (3, lambda rng: -3, ""),
    ],
)
def test_advice_is_given_only_where_alignment_would_cure(truth, estimate, advice):
    study = mc.Study(
        stats.norm(), lambda x, rng: estimate(rng) + rng.normal(0, 0.05, np.shape(estimate(rng))), truth=truth
    )
    fits = Replicates(10, range(32), Job(study).run_many(10, range(32)))
    given = alignment_advice(study, fits.names, fits.estimate, fits.truth)
    assert advice in given and bool(advice) == bool(given)


@pytest.mark.parametrize(
    ("truth", "up_to", "words"),
    [
        ([1, 2], "ordr", "Did you mean 'order'"),
        ([1, 2], True, "is unknown"),
        ([1, 2], ("sign", "rotation"), "cannot be mixed"),
        ({"a": 1, "b": 2}, "order", "cannot tell the components"),
        ({"a": [1, 2], "b": [1, 2, 3]}, "order", "cannot tell the components"),
        ({"mean": [1, 2]}, {"means": "order"}, "Did you mean 'mean'"),
    ],
)
def test_mistakes(truth, up_to, words):
    with pytest.raises(mc.DeclarationError, match=words):
        mc.run(giving(truth, truth, up_to), mc.unbiased(), workers=1)


MOVES = np.array([[0.8, 0.15, 0.05], [0.3, 0.6, 0.1], [0.2, 0.1, 0.7]])
SHUFFLE = [2, 0, 1]


def test_a_transition_matrix_moves_along_both_axes(recovered):
    moves = MOVES[np.ix_(SHUFFLE, SHUFFLE)]
    assert recovered(giving(moves, MOVES, "order"))
    truth = {"moves": MOVES, "emissions": MOVES.T, "mean": [0, 5, 9]}
    output = {"moves": moves, "emissions": MOVES.T[SHUFFLE], "mean": [9, 0, 5]}
    assert recovered(giving(output, truth, "order"))


def test_a_transposed_transition_matrix_stays_wrong(record):
    found = record(giving(MOVES.T, MOVES, "order"))
    assert np.abs(found.estimate - found.truth).max() > 0.1


@pytest.mark.parametrize(
    ("up_to", "other_mode"),
    [("order", lambda d: d[:, ::-1]), ("sign", np.negative), ("rotation", lambda d: TURN @ d)],
)
def test_chains_that_settle_on_other_labels_are_aligned(up_to, other_mode, record):
    draws = np.random.default_rng(0).normal(AXES, 0.01, (400, 2, 3))
    draws[100:300] = other_mode(draws[100:300])
    found = record(giving(mc.Fit(draws={"axes": draws}), {"axes": AXES}, up_to))
    assert found.estimate == pytest.approx(found.truth, abs=0.003)
    assert found.se.max() < 0.012


@pytest.mark.parametrize(("width", "status"), [(1, "passed"), (0.5, "failed")])
def test_a_posterior_whose_components_overlap_and_switch(width, status):
    def fit(x, rng):
        draws = rng.normal(x.sum(axis=0) / 5, width * 5**-0.5, (200, 2))
        return mc.Fit(draws={"mean": rng.permuted(draws, axis=1)})

    def simulate(rng, n, mean):
        return rng.normal(mean, 1, (n, 2))

    study = mc.Study(simulate, fit, truth={"mean": stats.norm([0, 0])}, n=4, up_to="order")
    assert mc.run(study, mc.calibrated_posterior(), workers=1)[0].status == status


CENTRES = np.array([[0.0, 100], [8, 160]])


def blobs(rng, n):
    return CENTRES[rng.integers(2, size=n)] + rng.normal(size=(n, 2)) * [0.1, 0.5]


@pytest.mark.parametrize(
    ("model", "truth"),
    [
        (KMeans(2), CENTRES),
        (GaussianMixture(2), {"means_": CENTRES, "covariances_": [np.diag([0.01, 0.25])] * 2}),
        (GaussianMixture(2, covariance_type="diag"), {"means": CENTRES, "covariances": [[0.01, 0.25]] * 2}),
    ],
)
def test_centres_behind_a_scaler_are_in_the_units_of_the_data(model, truth, recovered):
    assert recovered(mc.Study(blobs, make_pipeline(StandardScaler(), model), truth=truth, n=2000), atol=0.05)


def test_centres_in_fewer_dimensions_are_refused(record):
    with pytest.raises(mc.DeclarationError, match="cannot be put back"):
        record(mc.Study(blobs, make_pipeline(PCA(1), KMeans(2)), truth=[[-30], [30]]))
