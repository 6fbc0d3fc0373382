"""The results of scipy, statsmodels, lifelines and lmfit, against what each library itself reports."""

from importlib import import_module

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import optimize, signal, stats

import pytest_modelcheck as mc

EXACT = 1e-9


def decay(t, a, k):
    return a * np.exp(-k * t)


def decaying(noise=EXACT):
    return mc.Simulator(decay, {"k": 0.5, "a": 3}, features=(0, 5), noise=noise)


def straight(noise=EXACT):
    return mc.Simulator(lambda x, a, b: a + b * x, {"a": 1, "b": 2}, features=(0, 5), noise=noise)


def shops(noise=EXACT):
    def sales(price, promo, lift, drop, base):
        return base - drop * price + lift * promo

    features = {"price": stats.uniform(5, 10), "promo": mc.two_point(0, 1)}
    return mc.Simulator(sales, {"lift": 6, "drop": 1.5, "base": 40}, features=features, noise=noise)


def table(X, y):
    return pd.DataFrame(X).assign(y=y)


@pytest.mark.parametrize(
    "fit",
    [
        lambda t, y: optimize.curve_fit(decay, t, y),
        lambda t, y: optimize.curve_fit(decay, t, y, full_output=True),
        lambda t, y: optimize.least_squares(lambda p: decay(t, *p) - y, [1, 1]),
        lambda t, y: optimize.minimize(lambda p: np.sum((decay(t, *p) - y) ** 2), [2, 1]),
    ],
)
def test_optimisers(fit, recovered):
    assert recovered(mc.Study(decaying(), fit)) == ["a", "k"]


def test_a_root(recovered):
    study = mc.Study(
        stats.norm(2, EXACT), lambda x: optimize.root_scalar(lambda m: x.mean() - m, x0=0), truth=2
    )
    assert recovered(study) == ["estimate"]


def test_curve_fit_brings_its_standard_errors():
    def verdict(**options):
        study = mc.Study(decaying(0.1), lambda t, y: optimize.curve_fit(decay, t, y, [3, 0.5], **options))
        return mc.run(study, mc.coverage(0.8), workers=1)[0].status

    assert (verdict(), verdict(absolute_sigma=True)) == ("passed", "failed")


def test_an_optimiser_that_gives_up_is_counted_as_a_warning():
    def fit(x):
        return optimize.minimize(lambda m: np.sum((x - m) ** 4), 9 + x[0], options={"maxiter": 1})

    (result,) = mc.run(mc.Study(stats.norm(), fit, truth=0), mc.unbiased(), workers=1)
    assert result.status == "failed" and "the optimiser reports: Maximum number" in result.message


@pytest.mark.parametrize("fit", [stats.linregress, lambda x, y: stats.theilslopes(y, x)])
def test_lines_report_their_slope_first(fit, recovered):
    assert recovered(mc.Study(straight(), fit)) == ["a", "b"]
    assert recovered(mc.Study(straight(), fit, truth={"slope": 2})) == ["slope"]


@pytest.mark.parametrize(
    "fit",
    [
        stats.gumbel_r,
        stats.gumbel_r.fit,
        lambda x: stats.gumbel_r.fit(x[x > 0], loc=4),
        lambda x: stats.fit(stats.gumbel_r, x, {"loc": (0, 9), "scale": (0.1, 9)}),
    ],
)
def test_the_parameters_of_a_distribution_have_names(fit, recovered):
    study = mc.Study(stats.gumbel_r(5, 2), fit, truth={"scale": 2, "loc": 5}, n=1000)
    assert recovered(study, atol=0.25) == ["scale", "loc"]


@pytest.mark.parametrize("truth", [{"scale": 3, "a": 2}, {"shape": 2, "loc": 0, "scale": 3}, [2, 0, 3]])
def test_a_distribution_with_a_fixed_parameter(truth, recovered):
    study = mc.Study(stats.gamma(2, scale=3), lambda x: stats.gamma.fit(x, floc=0), truth=truth, n=5000)
    assert len(recovered(study, atol=0.2)) == len(truth)


def test_a_distributions_names_are_not_forced_on_a_rearranged_tuple(recovered):
    def fit(x):
        loc, scale = stats.norm.fit(x)
        return scale, loc

    assert recovered(mc.Study(stats.norm(5, 1), fit, truth={"scale": 1, "loc": 5}), atol=0.4)


def test_a_truth_that_contradicts_a_distributions_order_is_a_mistake():
    study = mc.Study(stats.gamma(2, scale=3), stats.gamma.fit, truth={"shape": 2, "scale": 3, "loc": 0})
    with pytest.raises(mc.DeclarationError, match="names 'shape'"):
        mc.run(study, mc.unbiased())


def test_a_t_test_estimates_the_difference_and_not_its_statistic(record):
    study = mc.Study(lambda rng, n: (rng.normal(3, 1, n), rng.normal(1, 1, n)), stats.ttest_ind, truth=2)
    (a, b), found = study.data(100, 0), record(study, level=0.9)
    assert found.estimate == pytest.approx(a.mean() - b.mean())
    assert (found.low[0], found.high[0]) == pytest.approx(stats.ttest_ind(a, b).confidence_interval(0.9))


@pytest.mark.parametrize(
    "test", [stats.f_oneway, stats.mannwhitneyu, stats.wilcoxon, lambda a, b: sm.stats.anova_oneway((a, b))]
)
def test_tests_bring_their_pvalues(test, record):
    study = mc.Study(lambda rng, n: (rng.normal(size=n), rng.normal(size=n)), test)
    assert record(study).pvalue == pytest.approx([test(*study.data(100, 0)).pvalue])


REGRESSIONS = {
    "formula": lambda X, y: smf.ols("y ~ price + promo", table(X, y)).fit(),
    "category_first": lambda X, y: smf.ols("y ~ price + C(promo)", table(X, y)).fit(),
    "pandas": lambda X, y: sm.OLS(y, sm.add_constant(pd.DataFrame(X)[["promo", "price"]])).fit(),
    "constant_last": lambda X, y: sm.GLM(y, sm.add_constant(pd.DataFrame(X), prepend=False)).fit(),
}


@pytest.mark.parametrize("fit", REGRESSIONS.values(), ids=REGRESSIONS)
def test_a_regression_is_matched_by_what_each_parameter_multiplies(fit, recovered):
    assert recovered(mc.Study(shops(), fit)) == ["lift", "drop", "base"]
    assert mc.run(mc.Study(shops(noise=1), fit), mc.learns_teacher(1.5, at=200, replicates=8))


def test_the_params_of_a_regression_are_matched_like_its_result(recovered):
    study = mc.Study(shops(), lambda X, y: REGRESSIONS["category_first"](X, y).params)
    assert recovered(study) == ["lift", "drop", "base"]


def test_logs_powers_products_and_dummies_are_recognised(recovered):
    def model(p, q, region, north, west, both, curve, on_q, on_p, base):
        by_region = north * (region == "north") - west * (region == "west")
        return base - on_p * np.log(p) + on_q * np.log(q) - curve * p**2 - both * p * q + by_region

    truth = {"north": 1, "west": 2, "both": 3, "curve": 4, "on_q": 5, "on_p": 6, "base": 7}
    features = {"q": (1, 5), "p": (1, 5), "region": mc.resample(["east", "north", "west"])}
    formula = "y ~ np.log(p) + I(p**2) + region + q:p + np.log(q)"
    data = mc.Simulator(model, truth, features=features, noise=EXACT)
    assert recovered(mc.Study(data, lambda X, y: smf.ols(formula, table(X, y)).fit())) == list(truth)


@pytest.mark.parametrize(
    ("model", "fit"),
    [
        (lambda u, a, b: a * np.exp(-b * u), lambda X, y: smf.ols("np.log(y) ~ u", table(X, y)).fit()),
        (lambda u, a, b: a * np.exp(-b * u), lambda X, y: with_constant(X["u"], np.log(y))),
        (lambda u, a, b: a + b * u / 100, lambda X, y: smf.ols("y ~ u", table(X, y)).fit()),
        (lambda u, v, a, b: a * v + b * u, lambda X, y: sm.OLS(y, pd.DataFrame(X).to_numpy()).fit()),
        (lambda u, a, b: a - b * u, lambda X, y: with_constant(X["u"], y)),
    ],
    ids=["log_of_a", "log_of_a_unnamed", "per_hundred", "names_dropped", "sign_unknown"],
)
def test_a_parameter_is_not_paired_with_a_coefficient_that_may_be_something_else(model, fit):
    data = mc.Simulator(model, {"a": 3, "b": 2}, features={"u": (0, 1), "v": (0, 1)}, noise=0.01)
    with pytest.raises(mc.DeclarationError, match="gives no such estimate"):
        mc.run(mc.Study(data, fit), mc.unbiased())


def test_a_formula_predicts_from_features_without_names():
    study = mc.Study(straight(noise=1), lambda x, y: smf.ols("y ~ x", {"y": y, "x": x}).fit())
    assert mc.run(study, mc.learns_teacher(1.5, at=200, replicates=8))


@pytest.mark.parametrize(
    "fit",
    [
        lambda X, y: smf.ols("y ~ cost", table(X, y).eval("cost = 2 * price")).fit(),
        lambda X, y: sm.OLS(y, np.vander(X["price"], 4)).fit(),
    ],
)
def test_a_fit_that_makes_its_own_features_must_say_how_to_predict(fit):
    with pytest.raises(mc.DeclarationError, match=r"mc\.Fit\(predict="):
        mc.run(mc.Study(shops(noise=1), fit), mc.learns_teacher())


def test_an_interval_follows_the_sign_of_its_parameter(record):
    study = mc.Study(shops(noise=1), REGRESSIONS["formula"])
    found, own = record(study, level=0.9), study.replay(100, 0)
    assert [-found.high[1], -found.low[1]] == pytest.approx(list(own.conf_int(0.1).loc["price"]))
    assert (found.se[1], found.pvalue[1]) == pytest.approx((own.bse["price"], own.pvalues["price"]))


def with_constant(X, y):
    return sm.OLS(y, sm.add_constant(X)).fit()


@pytest.mark.parametrize(
    ("model", "parameters"),
    [
        (lambda X, beta: X @ beta, {"beta": [1, 2]}),
        (lambda X, beta, c: X @ beta + c, {"beta": [1, 2], "c": 3}),
        (lambda X, beta: X @ beta[:2] + beta[2], {"beta": [1, 2, 3]}),
        (lambda X, v, u: u * X[:, 0] + v * X[:, 1], {"v": 1, "u": 2}),
    ],
)
def test_an_added_constant_does_not_shift_the_slopes(model, parameters, recovered):
    data = mc.Simulator(model, parameters, features=2, noise=EXACT)
    assert len(recovered(mc.Study(data, with_constant))) == np.hstack(list(parameters.values())).size


def test_a_constant_does_not_stand_in_for_a_dropped_column():
    data = mc.Simulator(lambda X, beta: X @ beta, {"beta": [0, 0, 0]}, features=3, noise=1)
    with pytest.raises(mc.DeclarationError, match=r"truth has 3 numbers.*fit gives 2"):
        mc.run(mc.Study(data, lambda X, y: with_constant(X[:, :2], y)), mc.unbiased())


def test_a_design_that_the_fit_builds_is_matched_in_order(recovered):
    data = mc.Simulator(
        lambda x, a, b, c: a * x**2 + b * x + c, {"a": 1, "b": 2, "c": 3}, features=(0, 9), noise=EXACT
    )
    assert recovered(mc.Study(data, lambda x, y: sm.OLS(y, np.vander(x, 3)).fit())) == ["a", "b", "c"]
    assert recovered(mc.Study(data, lambda x, y: np.polyfit(x, y, 2, full=True))) == ["a", "b", "c"]


@pytest.mark.parametrize(
    "truth", [[1, 2], {"slope": 2, "intercept": 1}, {"x1": 2}, {"params": [1, 2]}, {"const": 1, "scale": 0}]
)
def test_an_explicit_truth_for_a_regression_on_arrays(truth, recovered):
    assert recovered(mc.Study(straight(), with_constant, truth=truth))


@pytest.mark.parametrize(
    ("fit", "truth", "words"),
    [
        (REGRESSIONS["formula"], {"Intercept": 40, "prize": -1.5, "promo": 6}, "Did you mean 'price'"),
        (REGRESSIONS["formula"], [-1.5, 6], r"3 numbers \(Intercept, price, promo\)"),
        (lambda X, y: smf.ols("y ~ price + I(price**2)", table(X, y)).fit(), None, "parameter 'lift'"),
        (lambda X, y: smf.ols("y ~ price", table(X, y)), None, "unfitted OLS"),
        (lambda X, y: smf.ols("y ~ price", table(X, y)).fit_regularized(), [40, -1.5], "needs intervals"),
    ],
)
def test_mistakes_with_statsmodels(fit, truth, words):
    with pytest.raises(mc.DeclarationError, match=words):
        mc.run(mc.Study(shops(noise=1), fit, truth=truth), mc.coverage())


def test_logit(recovered):
    data = mc.Simulator(
        lambda X, w, c: X @ w + c, {"w": [1, -1], "c": 0.4}, features=2, noise="bernoulli", link="logit"
    )
    study = mc.Study(data, lambda X, y: sm.Logit(y, sm.add_constant(X)).fit(disp=0), n=5000)
    assert recovered(study, atol=0.15) == ["w[0]", "w[1]", "c"]


@pytest.mark.parametrize("truth", [{"sigma2": 4, "ar.L1": 0.6}, [0, 0.6, 4]])
def test_arima(truth, recovered):
    def series(rng, n):
        return signal.lfilter([1], [1, -0.6], rng.normal(0, 2, n))

    study = mc.Study(series, lambda y: sm.tsa.ARIMA(y, order=(1, 0, 0)).fit(), truth=truth, n=2000)
    assert {"ar.L1", "sigma2"} <= set(recovered(study, atol=0.35))


def clustered(rng, n):
    group, x = np.repeat(np.arange(n), 5), rng.normal(size=5 * n)
    y = 1 + 2 * x + rng.normal(0, 3, n)[group] + rng.normal(0, 2, 5 * n)
    return pd.DataFrame({"x": x, "y": y, "shop": group})


def test_mixed_model_variances_are_not_relative(record):
    truth = {"x": 2, "shop Var": 9, "scale": 4}
    study = mc.Study(clustered, lambda df: smf.mixedlm("y ~ x", df, groups="shop").fit(), truth=truth)
    own = study.replay(100, 0)
    assert record(study).estimate == pytest.approx([own.fe_params["x"], own.cov_re.iloc[0, 0], own.scale])
    assert list(np.isfinite(record(study).se)) == [True, False, False]


def test_mixed_model_with_a_truth_for_its_fixed_effects(recovered):
    def fit(df):
        return sm.MixedLM(df.y.to_numpy(), sm.add_constant(df.x.to_numpy()), df.shop.to_numpy()).fit()

    assert recovered(mc.Study(clustered, fit, truth=[1, 2]), atol=0.8) == ["const", "x1"]


def survival(rng, n):
    x = rng.normal(size=n)
    time = 2 * np.exp(0.5 * x) * rng.weibull(1.5, n)
    return pd.DataFrame({"x": x, "time": np.minimum(time, 5), "seen": time < 5})


@pytest.mark.parametrize(
    ("fitter", "truth"),
    [
        ("CoxPHFitter", {"x": -0.75}),
        ("WeibullAFTFitter", {"x": 0.5, "rho_:Intercept": np.log(1.5)}),
        ("WeibullAFTFitter", {("lambda_", "x"): 0.5, ("lambda_", "Intercept"): np.log(2)}),
    ],
)
def test_lifelines_regressions(fitter, truth, recovered):
    kind = getattr(import_module("lifelines"), fitter)
    study = mc.Study(survival, lambda df: kind().fit(df, "time", "seen"), truth=truth, n=1000)
    assert len(recovered(study, atol=0.12)) == len(truth)


@pytest.mark.parametrize(
    ("fitter", "truth"),
    [
        ("WeibullFitter", {"rho_": 1.5, "lambda_": 2}),
        ("WeibullFitter", {"rho_": 1.5, "median_survival_time_": 1.566}),
        ("KaplanMeierFitter", {"median_survival_time_": 1.566}),
    ],
)
def test_lifelines_fitters_as_they_are(fitter, truth, recovered):
    kind = getattr(import_module("lifelines"), fitter)
    study = mc.Study(lambda rng, n: (2 * rng.weibull(1.5, n), np.ones(n)), kind(), truth=truth, n=2000)
    assert recovered(study, atol=0.12) == list(truth)


def test_lmfit(record, recovered):
    model = import_module("lmfit").Model(decay)
    free = mc.Study(decaying(noise=1e-3), lambda t, y: model.fit(y, t=t, a=1, k=1))
    assert recovered(free, atol=0.01) == ["a", "k"]
    assert mc.run(free, mc.learns_teacher(1.5, at=200, replicates=8))

    def holding(a):
        parameters = model.make_params(a={"value": a, "vary": False}, k=1)
        return mc.Study(decaying(), lambda t, y: model.fit(y, parameters, t=t))

    assert recovered(holding(3)) == ["k"]
    assert (record(holding(2)).estimate[0], record(holding(2)).truth[0]) == (2, 3)


def test_a_wrong_setting_of_an_estimator_is_reported_in_every_fit():
    from sklearn.linear_model import Ridge

    data = mc.Simulator(lambda X, beta: X @ beta, {"beta": np.ones(2)}, features=2, noise=1)
    study = mc.Study(data, Ridge(alpha=-1))
    for replicate in range(2):
        with pytest.raises(ValueError, match="alpha"):
            study.replay(n=100, replicate=replicate, seed=0)
