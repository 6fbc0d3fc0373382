"""calibrated_probabilities, on classifiers whose log odds are a known function of the true ones."""

import numpy as np
import pytest
from scipy.special import expit

import pytest_modelcheck as mc

LABELS = mc.Simulator(lambda X: X[:, 0] - 1, features=1, noise="bernoulli", link="logit")
CHECK = mc.calibrated_probabilities()


def classifier(change, data=LABELS):
    return mc.Study(data, lambda X, y, rng: lambda X: change(X[:, 0] - 1, rng), n=500)


@pytest.mark.parametrize("data", [LABELS, lambda rng, n: LABELS(rng, n)], ids=["teacher", "only labels"])
@pytest.mark.parametrize(
    ("change", "status", "saying"),
    [
        (lambda odds, rng: expit(odds + 0.1 * rng.normal()), "passed", "within a factor of 1.25"),
        (lambda odds, rng: expit(odds + 0.5), "failed", "class weights"),
        (lambda odds, rng: expit(2 * odds), "failed", "overconfident"),
        (lambda odds, rng: expit(odds / 2), "failed", "underconfident"),
        (lambda odds, rng: 1.0 * (odds > 0), "failed", "labels for probabilities"),
        (lambda odds, rng: odds, "failed", "beyond 0 to 1"),
    ],
)
def test_classifiers(data, change, status, saying, judged):
    judged(classifier(change, data), CHECK, status, saying)


def test_the_statistic_is_the_ratio_of_the_odds(judged):
    result = judged(classifier(lambda odds, rng: expit(odds + np.log(2))), CHECK, "failed", "too high")
    assert result.details["parameters"]["the 5th tenth"]["value"] == pytest.approx(2, rel=0.01)


def test_one_probability_for_every_row_shows_nothing(judged):
    base_rate = mc.Study(LABELS, lambda X, y: lambda X: np.full(len(X), y.mean()), n=500)
    judged(base_rate, CHECK, "inconclusive", "no tenths to compare")


def test_a_regression_is_refused():
    data = mc.Simulator(lambda X: X[:, 0], features=1, noise=1)
    with pytest.raises(mc.DeclarationError, match="y of 0 and 1"):
        mc.run(classifier(lambda odds, rng: expit(odds), data), CHECK, workers=1)
