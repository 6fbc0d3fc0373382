"""unbiased, variance_rate and consistent, on sound and faulty estimators."""

import numpy as np
import pytest

import pytest_modelcheck as mc

THE_THREE = [mc.unbiased(), mc.variance_rate(), mc.consistent()]
each_of_three = pytest.mark.parametrize("check", THE_THREE, ids=lambda check: check.id)


def sometimes_wild(estimate, rng):
    return estimate + 50 * (rng.random() < 0.01)


@each_of_three
def test_least_squares_passes(check, linear, judged):
    result = judged(linear(), check, "passed", "beta[0], beta[1] and beta[2]")
    assert result.fits >= 90
    assert result.picture.series


def test_the_standard_set(linear):
    results = mc.run(linear(), workers=1)
    assert [result.check for result in results] == ["unbiased-0.5", "variance_rate", "consistent"]
    assert results
    assert not mc.run(linear(lambda beta, rng: 0.98 * beta), workers=1)


def test_a_failure_says_whether_the_bias_shrinks(normal, linear, judged):
    judged(normal(np.var, truth=1, n=8), mc.unbiased(), "failed", "too low", "the bias shrinks as n grows")
    judged(linear(lambda beta, rng: 0.9 * beta), mc.unbiased(), "failed", "does not shrink", "penalty")
    judged(normal(np.var, truth=1, n=8), mc.unbiased(n=2000), "passed", "n = 2,000")


@pytest.mark.parametrize(
    ("change", "cause"),
    [(lambda beta, rng: beta[::-1], "another order"), (lambda beta, rng: -beta, "minus its truth")],
)
@pytest.mark.parametrize("check", [mc.unbiased(), mc.consistent()], ids=["unbiased", "consistent"])
def test_a_mix_up_is_named(check, change, cause, linear, judged):
    judged(linear(change), check, "failed", cause)


def test_tolerances_in_the_units_of_the_estimate(judged):
    largest = mc.Study(lambda rng, n: 10 * rng.random(n), np.max, truth=10)  # its bias is -10/101
    judged(largest, mc.unbiased(atol=0.15), "passed")
    judged(largest, mc.unbiased(atol=0.05), "failed")
    judged(largest, mc.unbiased(rtol=0.015), "passed")
    judged(largest, mc.unbiased(rtol=0.005), "failed")


def test_parameters_picks_what_is_judged(linear, judged):
    study = linear(lambda beta, rng: beta + np.array([0, 0, 1]))
    judged(study, mc.unbiased(parameters=["beta[0]", 1]), "passed", "beta[0] and beta[1]")
    judged(study, mc.unbiased(parameters="beta"), "failed", "beta[2] is biased")
    with pytest.raises(mc.DeclarationError, match="Did you mean"):
        mc.run(study, mc.unbiased(parameters="bta[0]"))


def test_the_score_saves_fits_and_keeps_the_answer(linear, judged):
    controlled, check = linear(lambda beta, rng: beta + 0.004), mc.unbiased(replicates=200)
    seen = judged(controlled, check, "passed").details["parameters"]["beta[0]"]
    assert seen["value"] == pytest.approx(0.04, abs=0.01)
    plain = mc.Study(lambda rng, n: controlled.simulate(rng, n), controlled.fit, truth=controlled.truth)
    with pytest.raises(mc.DeclarationError, match="can never pass on replicates=200"):
        mc.run(plain, check)
    judged(plain, mc.unbiased(replicates=720), "inconclusive", "more replicates", "could be shown now")


@pytest.mark.parametrize(
    "check", [*THE_THREE, mc.unbiased(atol=0.05), mc.efficient()], ids=lambda check: check.id
)
def test_a_fit_that_goes_wild_once_in_100_never_passes(check, linear, judged):
    study = linear(sometimes_wild)
    judged(mc.Study(study.simulate, study.fit, n=20, max_n=20 * 256), check, "failed or inconclusive")


def test_a_wild_fit_is_pointed_at(normal, judged):
    study = normal(lambda x, rng: sometimes_wild(x.mean(), rng))
    replay = judged(study, mc.unbiased(atol=0.05), "failed", "go wild").message.rpartition(": ")[2]
    assert eval(replay, {"study": study}) > 40


def test_wild_fits_that_vanish_with_more_data_are_consistent(scaled, judged):
    study = scaled(lambda rng, n: rng.normal() / n**0.5 + 50 * (n < 200) * (rng.random() < 0.02))
    judged(study, mc.consistent(), "passed")


def test_wild_fits_that_shrink_with_the_rest_keep_the_rate(scaled, judged):
    study = scaled(lambda rng, n: rng.normal() * (100 if rng.random() < 0.01 else 1) / n**0.5)
    for seed in range(4):
        assert mc.run(study, mc.variance_rate(), seed=seed, workers=1)[0].status != "failed"


@pytest.mark.parametrize("check", [*THE_THREE, mc.unbiased(0.5)], ids=lambda check: check.id)
def test_the_mean_of_cauchy_data_never_passes(check, scaled, judged):
    judged(scaled(lambda rng, n: rng.standard_cauchy()), check, "failed or inconclusive")


@each_of_three
@pytest.mark.parametrize(
    ("simulate", "truth"),
    [
        (lambda rng, n: rng.standard_t(3, n), 0),
        (lambda rng, n: rng.lognormal(0, 1, n), np.exp(0.5)),
        (lambda rng, n: rng.random(n) < 0.002, 0.002),
        (lambda rng, n: rng.normal(1.7e9, 1, n), 1.7e9),
    ],
    ids=["heavy", "skewed", "rare", "offset"],
)
def test_the_mean_of_awkward_data_passes(check, simulate, truth, judged):
    judged(mc.Study(simulate, np.mean, truth=truth), check, "passed")


@each_of_three
@pytest.mark.parametrize("unit", [1e-170, 1e170])
def test_the_unit_does_not_matter(check, unit, scaled, judged):
    judged(scaled(lambda rng, n: unit * rng.normal() / n**0.5), check, "passed")
    judged(scaled(lambda rng, n: unit * rng.normal(1)), check, "failed")


@each_of_three
def test_one_fault_among_many_parameters(check, judged):
    def study(stuck):
        def simulate(rng, n):
            errors = rng.standard_normal(200)
            return np.where(np.arange(200) == stuck, (errors + 1) / 10, errors / n**0.5)

        return mc.Study(simulate, np.asarray, truth=np.zeros(200))

    judged(study(None), check, "passed", "198 more")
    judged(study(77), check, "failed", "estimate[77]")


def test_estimates_that_never_vary(normal, judged):
    right, wrong = (normal(lambda x, value=value: value, truth=1, n=2) for value in (1.0, 1.1))
    judged(right, mc.unbiased(), "inconclusive", "could not have failed")
    judged(right, mc.variance_rate(replicates=200), "failed", "never varies")
    judged(wrong, mc.unbiased(), "failed")
    judged(wrong, mc.consistent(), "failed")


def test_rounding_is_no_error(linear, judged):
    exact = linear(beta=(1, 0, 2), noise=0)
    judged(exact, mc.consistent(), "passed")
    judged(exact, mc.unbiased(), "passed")
    solved = linear(lambda beta, rng: beta * (1 + 1e-7), noise=0)
    judged(solved, mc.consistent(), "passed")
    judged(solved, mc.unbiased(), "passed")
    loose = linear(lambda beta, rng: beta * (1 + 1e-4), noise=0)
    judged(loose, mc.consistent(), "failed", "the solver's")
    judged(loose, mc.consistent(1e-3), "passed")


def test_an_error_is_no_solvers_for_being_small_beside_a_timestamp(judged):
    study = mc.Study(lambda rng, n: rng.normal(1.7e9, 1, n), lambda x: x.mean() + 0.05, truth=1.7e9)
    judged(study, mc.consistent(), "failed")
    judged(study, mc.unbiased(), "failed")


def test_a_discrete_estimate(judged):
    def median_of(mean):
        return mc.Study(lambda rng, n: rng.poisson(mean, n), np.median, truth=mean)

    judged(median_of(4), mc.consistent(), "passed")
    judged(median_of(4.3), mc.consistent(), "failed", "does not converge to 4.3")


@pytest.mark.parametrize("exponent", [-2, -2 / 3, -0.5])
def test_other_rates(exponent, scaled, judged):
    study = scaled(lambda rng, n: rng.normal() * n ** (exponent / 2))
    judged(study, mc.variance_rate(exponent), "passed")
    seen = judged(study, mc.variance_rate(-1), "failed").details["parameters"]["estimate"]
    assert seen["value"] == pytest.approx(exponent, abs=0.5)


def test_the_rate_needs_no_truth_and_sees_no_bias(normal, linear, judged):
    judged(normal(truth=None), mc.variance_rate(), "passed")
    judged(linear(lambda beta, rng: beta + 1), mc.variance_rate(), "passed")
    judged(linear(rows=slice(100)), mc.variance_rate(), "failed", "unused rows")


def test_an_error_that_still_falls_is_not_called_stalled(scaled, judged):
    slow = scaled(lambda rng, n: rng.normal() * n**-0.2)
    judged(slow, mc.consistent(), "inconclusive", "could be shown")
    held_back = scaled(lambda rng, n: 1e5 / (1e5 + n) + rng.normal() / (1e5 + n))
    judged(held_back, mc.consistent(), "inconclusive")


@pytest.mark.parametrize(
    "bias",
    [lambda n: 0.004, lambda n: -0.005 + 2 / n, lambda n: 0.006 + 20 / n, lambda n: 1 + 1000 / n],
    ids=["alone", "against a shrinking one", "behind a shrinking one", "behind a far larger one"],
)
def test_a_lasting_bias_fails_however_large_the_error_at_n(bias, scaled, judged):
    study = scaled(lambda rng, n: bias(n) + rng.normal() / n**0.5)
    judged(study, mc.consistent(), "failed", "a bias stays", "allow it with atol=")
    judged(study, mc.consistent(atol=2 * abs(bias(np.inf))), "passed")


@pytest.mark.parametrize("power", [1 / 3, 1 / 2, 1])
@pytest.mark.parametrize("size", [0.3, 1, 5])
def test_a_bias_that_shrinks_passes(size, power, scaled, judged):
    study = scaled(lambda rng, n: size * (n / 100) ** -power + rng.normal() * (n / 100) ** -0.5)
    judged(study, mc.consistent(), "passed")


def test_the_score_sharpens_the_bias_at_the_last_size(linear, judged):
    result = judged(linear(), mc.consistent(), "passed")
    assert abs(result.details["parameters"]["beta[0]"]["bias"]) < 1e-6
    judged(linear(lambda beta, rng: beta + 0.004), mc.consistent(), "failed", "a bias stays")


def test_a_pass_states_the_lasting_bias_that_it_rules_out(normal, judged):
    finding = judged(normal(), mc.consistent(), "passed", "any lasting bias is below").message.splitlines()[0]
    assert 0.001 < float(finding.rpartition(" ")[2]) <= 0.0028


@pytest.mark.parametrize("threshold", [0.5, 1.5, 5])
def test_coefficients_that_are_selected_out(threshold, judged):
    truth = np.array([2, 0, 0, -1.5, 0])

    def study(penalty):
        def soft_threshold(means, n):
            return np.sign(means) * np.maximum(np.abs(means) - penalty(n), 0)

        return mc.Study(lambda rng, n: (rng.normal(truth, n**-0.5), n), soft_threshold, truth=truth)

    judged(study(lambda n: threshold / n**0.5), mc.consistent(), "passed")
    judged(study(lambda n: threshold / 10), mc.consistent(), "failed")


def test_rare_large_errors_may_make_up_for_a_bias(scaled):
    study = scaled(lambda rng, n: rng.exponential() - 2 + 100 * (rng.random() < 0.01))
    for seed in range(4):
        assert mc.run(study, mc.unbiased(0.3), seed=seed, workers=1)[0].status != "failed"


def varying(fit, noise=0.1):
    def simulate(rng, n):
        mean = rng.normal()
        return rng.normal(mean, 10 * noise / n**0.5), mean

    return mc.Study(simulate, lambda seen, mean: fit(seen), truth=lambda data: data[1])


@pytest.mark.parametrize("check", [mc.unbiased(), mc.unbiased(atol=0.01)], ids=["in sd", "atol"])
def test_opposite_biases_of_a_varying_truth_do_not_cancel(check, judged):
    judged(varying(lambda seen: seen), check, "passed")
    judged(varying(lambda seen: 0.95 * seen), check, "failed", "too low where its truth is high")
    judged(varying(lambda seen: 1.05 * seen), check, "failed", "too high where its truth is high")
    judged(varying(lambda seen: -seen), check, "failed")


def test_nor_do_opposite_lasting_biases(judged):
    judged(varying(lambda seen: seen), mc.consistent(), "passed")
    judged(varying(lambda seen: 0.995 * seen), mc.consistent(), "failed", "over one sd of the truth")


def test_a_truth_that_seldom_varies(judged):
    def simulate(rng, n):
        return rng.normal(effect := float(rng.random() < 0.005), n**-0.5), effect

    judged(mc.Study(simulate, lambda data: data[0], truth=lambda data: data[1]), mc.unbiased(), "passed")


def test_a_forecast_needs_no_trend_in_itself(judged):
    judged(varying(lambda seen: seen / 2, noise=1), mc.unbiased(), "passed")
    judged(varying(lambda seen: seen / 4, noise=1), mc.unbiased(), "failed")
    judged(varying(lambda seen: 0.0), mc.unbiased(), "inconclusive", "could not have failed")
    next_value = mc.Study(
        lambda rng, n: rng.normal(size=n), lambda x: x[:-1].mean(), truth=lambda x: x[-1], n=21
    )
    judged(next_value, mc.unbiased(), "passed")


def test_a_ladder_set_by_the_user(normal, judged):
    result = judged(normal(), mc.consistent(0.1, sizes=[10_000], replicates=8), "passed", "can miss a fault")
    assert result.fits == 16
    stuck = normal(lambda x: x.mean() + 1)
    judged(stuck, mc.consistent(sizes=[100, 400, 1600], replicates=8), "failed")


def test_a_ladder_stops_at_its_cap(normal, judged):
    result = judged(normal(max_n=3000), mc.consistent(), "inconclusive", "ends early")
    assert result.details["sizes"] == [1600, 3000]
