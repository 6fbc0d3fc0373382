"""A check that is declared wrongly, or could not fail, is refused with the remedy."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsRegressor

import pytest_modelcheck as mc

LINE = mc.Simulator(lambda X: X[:, 0], features=1, noise=1)


@pytest.mark.parametrize(
    ("declare", "saying"),
    [
        (lambda: mc.unbiased(0), "tolerance=0"),
        (lambda: mc.unbiased(0.5, atol=1), "not both"),
        (lambda: mc.unbiased(rtol=-1), "rtol=-1"),
        (lambda: mc.unbiased(n=2.5), "n=2.5"),
        (lambda: mc.unbiased(parameters=[]), "at least one"),
        (lambda: mc.unbiased(parameters=True), "parameters=True"),
        (lambda: mc.unbiased(replicates=10), "replicates=10"),
        (lambda: mc.consistent(0), "atol=0"),
        (lambda: mc.consistent(sizes=[400, 100]), "rising"),
        (lambda: mc.consistent(sizes=400), "rising"),
        (lambda: mc.consistent(replicates=4), "replicates=4"),
        (lambda: mc.variance_rate(1), "1/n has -1"),
        (lambda: mc.efficient(1.5), "ratio=1.5"),
        (lambda: mc.efficient("ols"), "rival='ols'"),
        (lambda: mc.efficient(np.mean, measure="variance"), "relative_variance"),
        (lambda: mc.efficient(measure="relative_variance"), "needs a rival"),
        (lambda: mc.robust(0.05), "mc.outliers"),
        (lambda: mc.robust(mc.outliers), "mc.outliers(0.05)"),
        (lambda: mc.coverage(95), "0.95 for 95%"),
        (lambda: mc.coverage(conservative="no"), "True or False"),
        (lambda: mc.power(80), "target=80"),
        (lambda: mc.false_positive_rate(5), "0.05 for 5%"),
        (lambda: mc.learns_teacher(1), "No student beats"),
        (lambda: mc.learns_teacher(at=100, sizes=[100]), "not both"),
        (lambda: mc.runtime(-1), "exponent=-1"),
        (lambda: mc.memory(float("nan")), "exponent=nan"),
    ],
)
def test_bad_arguments(declare, saying):
    with pytest.raises(mc.DeclarationError) as caught:
        declare()
    assert saying in str(caught.value)


@pytest.mark.parametrize(
    ("options", "check", "saying"),
    [
        ({"truth": None}, mc.unbiased(), "truth=..."),
        ({}, mc.unbiased(rtol=0.1), "atol above 0"),
        ({}, mc.coverage(), "needs intervals"),
        ({}, mc.power(), "needs a p-value"),
        ({}, mc.efficient(), "needs a rival"),
        ({}, mc.efficient(np.mean), "cannot fail"),
        ({}, mc.efficient(lambda x, y: 0), "rival raised TypeError"),
        ({}, mc.robust(lambda rng, data: data), "cannot fail"),
        ({}, mc.robust(lambda rng, data: None), "returned None"),
        ({}, mc.learns_teacher(), "mc.Simulator"),
        ({}, mc.runtime(1, parameters="a"), "whole fit"),
        ({"fit": lambda x: undefined}, mc.unbiased(), "NameError"),  # noqa: F821
        ({"fit": lambda x: undefined}, mc.runtime(1), "NameError"),  # noqa: F821
    ],
)
def test_a_check_that_does_not_suit_the_study(options, check, saying, normal):
    with pytest.raises(mc.DeclarationError) as caught:
        mc.run(normal(**options), check, workers=1)
    assert saying in str(caught.value)


@pytest.mark.parametrize(
    "check",
    [mc.consistent(), mc.variance_rate(), mc.learns_teacher(), mc.improves_with_data(), mc.runtime(1)],
    ids=lambda check: check.id,
)
def test_a_ladder_without_room_is_refused_before_any_fit(check):
    with pytest.raises(mc.DeclarationError, match=r"capped at 800.*n=50"):
        mc.run(mc.Study(LINE, lambda X, y: pytest.fail("fitted"), max_n=800), check)


def test_a_predictor_has_no_estimate_to_judge():
    with pytest.raises(mc.DeclarationError, match="learns_teacher"):
        mc.run(mc.Study(LINE, KNeighborsRegressor()), mc.unbiased(), workers=1)


def test_ids_name_what_differs_from_the_defaults():
    checks = [mc.unbiased(atol=0.5, n=20), mc.efficient(np.median), mc.coverage(0.9, conservative=True)]
    assert [check.id for check in checks] == [
        "unbiased-n-20-atol-0.5",
        "efficient-median",
        "coverage-0.9-conservative",
    ]
