"""coverage, false_positive_rate and power."""

import numpy as np
import pytest
from scipy.special import ndtr

import pytest_modelcheck as mc


def with_se(factor):
    return lambda x: mc.Fit(x.mean(), se=factor / len(x) ** 0.5)


def z_test(x):
    return mc.Fit(pvalue=2 * ndtr(-abs(x.mean()) * len(x) ** 0.5))


def shifted(effect, fit=z_test, **options):
    return mc.Study(lambda rng, n: rng.normal(effect, 1, n), fit, **options)


@pytest.mark.parametrize("level", [0.5, 0.9, 0.95])
def test_exact_intervals_pass(level, normal, judged):
    judged(normal(with_se(1)), mc.coverage(level), "passed")


def test_narrow_intervals_fail(normal, judged):
    result = judged(normal(with_se(0.7)), mc.coverage(replicates=3000), "failed", "typically 0.07")
    seen = result.details["parameters"]["estimate"]["value"]
    assert seen == pytest.approx(2 * ndtr(0.7 * 1.96) - 1, abs=0.03)


def test_wide_intervals_fail_unless_meant(normal, judged):
    judged(normal(with_se(2)), mc.coverage(), "failed", "too wide")
    judged(normal(with_se(2)), mc.coverage(conservative=True), "passed")


def test_the_tolerance_is_at_most_three_points_unless_given(normal, judged):
    covers_73 = normal(with_se(0.86))
    judged(covers_73, mc.coverage(0.8), "failed")
    finding = judged(covers_73, mc.coverage(0.8, tolerance=0.1), "passed").message.splitlines()[0]
    assert finding.startswith("80% intervals for estimate cover the truth 7")


def test_too_few_replicates_for_any_pass_are_refused(normal, judged):
    with pytest.raises(mc.DeclarationError, match=r"can never pass on replicates=200.*typically 1,024"):
        mc.coverage(replicates=200)
    judged(normal(with_se(2)), mc.coverage(conservative=True, replicates=200), "passed")


def test_an_effect_of_the_wrong_sign_is_no_detection(judged):
    def signed(sign):
        return shifted(0.5, lambda x: mc.Fit(sign * x.mean(), pvalue=z_test(x).pvalue), truth=0.5)

    judged(signed(1), mc.power(), "passed")
    judged(signed(-1), mc.power(), "failed", "wrong sign")


def test_recovers(judged):
    study = shifted(2, np.mean, truth=2)
    judged(study, mc.recovers(rtol=0.1), "passed", "within 10% of the truth")
    judged(study, mc.recovers(rtol=0.1, share=0.99), "failed", "short of 99%", "mostly scatter")
    judged(study.with_fit(lambda x: x.mean() + 0.3), mc.recovers(atol=0.2), "failed", "mostly a bias")
    judged(study.with_fit(lambda x: round(x.mean())), mc.recovers(), "passed", "exactly the truth")


def test_false_discovery_rate(judged):
    def study(adjust, effects=(0,) * 18 + (4, 4)):
        def fit(scores):
            return mc.Fit(scores, pvalue=adjust(2 * ndtr(-abs(scores))))

        return mc.Study(lambda rng, n: rng.normal(effects, 10 / n**0.5), fit, truth=effects)

    check = mc.false_discovery_rate()
    judged(study(lambda p: np.minimum(1, 20 * p)), check, "passed", "of the discoveries are false")
    judged(study(np.asarray), check, "failed", "adjust the p-values")
    judged(study(np.ones_like), check, "inconclusive", "could not have failed")
    with pytest.raises(mc.DeclarationError, match="no discovery could be false"):
        mc.run(study(np.asarray, (1, 2)), check)


def test_the_fits_own_interval_is_used(normal, judged):
    judged(normal(lambda x: mc.Fit(x.mean(), se=0.1, interval=(x.mean(), 9))), mc.coverage(), "failed")
    reversed_ends = normal(lambda x: mc.Fit(interval=(x.mean() + 0.2, x.mean() - 0.2)))
    judged(reversed_ends, mc.coverage(), "failed", "reversed")


def test_a_parameter_without_any_interval_is_not_blamed_on_the_fit(normal, judged):
    study = normal(lambda x: mc.Fit([x.mean(), x.std()], se=[0.1, np.nan]), truth={"mean": 0, "sd": 1})
    with pytest.raises(mc.DeclarationError, match="no interval for sd"):
        mc.run(study, mc.coverage(), workers=1)
    judged(study, mc.coverage(parameters="mean"), "passed")


def test_false_positives(judged):
    judged(shifted(0), mc.false_positive_rate(), "passed")
    judged(shifted(0), mc.false_positive_rate(0.01), "passed")
    judged(shifted(0, lambda x: z_test(1.3 * x)), mc.false_positive_rate(), "failed", "not there")


def test_power(judged):
    judged(shifted(0.28), mc.power(0.8), "passed")  # the textbook size for 80%
    result = judged(shifted(0.2), mc.power(0.8, replicates=2000), "failed", "short of 80%")
    assert result.details["parameters"]["pvalue"]["value"] == pytest.approx(ndtr(2 - 1.96), abs=0.04)
    judged(shifted(0.2), mc.power(0.8, n=300), "passed")
    judged(shifted(0.28), mc.power(0.8, alpha=0.001), "failed")


def test_each_check_judges_the_parameters_that_it_is_about(judged):
    def fit(table):
        return mc.Fit(table.mean(axis=0), pvalue=2 * ndtr(-10 * abs(table.mean(axis=0))))

    study = mc.Study(lambda rng, n: rng.normal([0, 0.5], 1, (n, 2)), fit, truth={"null": 0, "real": 0.5})
    judged(study, mc.false_positive_rate(), "passed", "the test of null")
    judged(study, mc.power(), "passed", "the test of real")
    judged(study, mc.power(parameters="null"), "failed")


@pytest.mark.parametrize("pvalue", [np.nan, -0.1, 3.0])
def test_an_impossible_p_value_is_a_failed_fit(pvalue, judged):
    judged(shifted(0, lambda x: mc.Fit(pvalue=pvalue)), mc.false_positive_rate(), "failed", "outside 0 to 1")


def test_failed_fits_count_against_coverage_and_power(judged):
    def fit(x, rng):
        if rng.random() < 0.3:
            raise ValueError("singular")
        return mc.Fit(x.mean(), se=0.1, pvalue=0.0)

    study = shifted(1, fit, truth=1, max_failure_rate=0.5)
    judged(study, mc.unbiased(), "passed")
    judged(study, mc.coverage(), "failed", "cover the truth")
    judged(study, mc.power(0.9), "failed", "finds the effect")
