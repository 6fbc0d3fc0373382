"""A mixture of two normals, whose components come back in any order.

They are aligned with the truth before they are judged, with each mean, variance and weight kept together.
"""

import numpy as np
from sklearn.mixture import GaussianMixture

import pytest_modelcheck as mc

TRUTH = {"means_": [-4, 4], "covariances_": [2.25, 0.64], "weights_": [0.4, 0.6]}


def two_groups(rng, n):
    group = rng.choice(2, n, p=TRUTH["weights_"])
    return rng.normal(np.take(TRUTH["means_"], group), np.take(TRUTH["covariances_"], group) ** 0.5)


@mc.unbiased(0.5)
def test_scikit_learn_needs_no_word():
    return mc.Study(two_groups, GaussianMixture(2), truth=TRUTH, n=300)


def expectation_maximisation(x, rng):
    means, variances, weights = rng.permutation([x.min(), x.max()]), np.full(2, x.var()), np.full(2, 0.5)
    for _ in range(20):
        density = weights * np.exp(-((x[:, None] - means) ** 2) / (2 * variances)) / np.sqrt(variances)
        membership = density / density.sum(axis=1, keepdims=True)
        counts = membership.sum(axis=0)
        means, weights = x @ membership / counts, counts / len(x)
        variances = (membership * (x[:, None] - means) ** 2).sum(axis=0) / counts
    return {"means_": means, "covariances_": variances, "weights_": weights}


@mc.unbiased(0.5)
def test_a_fit_of_our_own():
    return mc.Study(two_groups, expectation_maximisation, truth=TRUTH, n=300, up_to="order")


@mc.unbiased(0.5).xfail("sorting only the means parts them from their variances and weights")
def test_the_same_fit_with_sorted_means():
    def tidied(x, rng):
        fitted = expectation_maximisation(x, rng)
        return {**fitted, "means_": np.sort(fitted["means_"])}

    return mc.Study(two_groups, tidied, truth=TRUTH, n=300, up_to="order")
