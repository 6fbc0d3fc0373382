"""A sound fit is read rightly or refused. It never fails for the way in which its library reports it."""

import warnings

import lightgbm
import lmfit
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from lifelines import AalenAdditiveFitter
from scipy import optimize, stats
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import GammaRegressor, LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import pytest_modelcheck as mc
from pytest_modelcheck.simulation.engine.job import Job

EXACT = 1e-9
FEATURES = {"price": (5, 15), "promo": mc.two_point(0, 1), "size": (1, 9)}


def shops(noise=EXACT, **options):
    def sales(price, promo, lift, drop, base):
        return base - drop * price + lift * promo

    return mc.Simulator(
        sales, {"base": 4, "drop": 0.15, "lift": 0.6}, features=FEATURES, noise=noise, **options
    )


def formula(terms):
    return lambda X, y: smf.ols(f"y ~ {terms}", pd.DataFrame(X).assign(y=y)).fit()


def encoded(**options):
    columns = make_column_transformer((OneHotEncoder(**options), ["promo"]), remainder="passthrough")
    return make_pipeline(columns, LinearRegression())


OTHER_CODINGS = [
    "price + C(promo, Sum)",
    "price + C(promo, Treatment(1))",
    "price + C(promo, Helmert) + size",
    "center(price) + promo",
    "standardize(price) + promo + size",
    "I(price / 10) + promo",
    "I(-price) + promo + np.sqrt(size)",
    "I(price - 10) + promo + bs(size, 4, lower_bound=1, upper_bound=9)",
    "price + I(1 - promo)",
]


@pytest.mark.parametrize("terms", OTHER_CODINGS)
@pytest.mark.parametrize(
    "part", [lambda result: result, lambda result: result.params], ids=["result", "params"]
)
def test_another_coding_is_refused(terms, part):
    study = mc.Study(shops(noise=0.1), lambda X, y: part(formula(terms)(X, y)))
    with pytest.raises(mc.DeclarationError, match=r"not (be )?the Simulator's parameter"):
        mc.run(study, mc.unbiased(0.5), workers=1)


@pytest.mark.parametrize(
    "terms",
    [
        "I(price) + C(promo)",
        "Q('price') + C(promo, Treatment(0)) + size",
        "price + promo + np.sqrt(size) + price:size",
        "np.abs(price) + promo + size",  # only predictions can vouch for this one
    ],
)
def test_another_spelling_is_read(terms, recovered):
    assert recovered(mc.Study(shops(), formula(terms))) == ["lift", "drop", "base"]


def test_the_refusal_gives_both_numbers_and_spares_checks_of_predictions():
    study = mc.Study(shops(noise=1e-5), formula("I(price / 10) + promo"))
    with pytest.raises(mc.DeclarationError, match=r"'drop': it would make that 1\.5, but .* make it 0\.15\."):
        mc.run(study, mc.unbiased(0.5), workers=1)
    assert mc.run(study, mc.learns_teacher(1.5, at=100), workers=1)


def test_only_the_first_fits_are_verified():
    records = Job(mc.Study(shops(), formula("center(price) + promo"))).run_many(100, range(6))
    assert [bool(record.unmatched) for record in records] == [True] * 4 + [False] * 2


def test_the_dummy_of_the_other_level_is_refused(recovered):
    assert recovered(mc.Study(shops(), encoded(drop=[0])))
    with pytest.raises(mc.DeclarationError, match="not the Simulator's parameter"):
        mc.run(mc.Study(shops(noise=1), encoded(drop=[1])), mc.unbiased(0.5), workers=1)


def test_a_dummy_for_every_level_is_refused():
    def sales(region, north, west, base):
        return base + north * (region == "north") + west * (region == "west")

    features = {"region": mc.resample(["east", "north", "west"])}
    data = mc.Simulator(sales, {"north": 1, "west": 2, "base": 3}, features=features, noise=1)
    with pytest.raises(mc.DeclarationError, match="not the Simulator's parameter"):
        mc.run(mc.Study(data, make_pipeline(OneHotEncoder(), LinearRegression())), mc.unbiased(), workers=1)


def test_a_biased_fit_still_fails():
    def fit(X, y):
        return formula("price + C(promo)")(X, y + X["promo"])

    assert mc.run(mc.Study(shops(noise=1), fit), mc.unbiased(0.5), workers=1)[0].status == "failed"


@pytest.mark.parametrize(
    "estimator",
    [PLSRegression(3), xgboost.XGBRegressor(booster="gblinear", updater="coord_descent", n_estimators=400)],
    ids=["pls", "gblinear"],
)
def test_an_intercept_is_the_prediction_at_zero(estimator, recovered):
    assert recovered(mc.Study(shops(), estimator), atol=0.01) == ["lift", "drop", "base"]
    assert recovered(mc.Study(shops(), estimator, truth={"intercept_": 4}), atol=0.01)


def test_a_scaled_target_under_a_link_is_not_undone_as_a_line():
    fit = TransformedTargetRegressor(
        GammaRegressor(alpha=0), func=lambda y: y / 9, inverse_func=lambda y: 9 * y
    )
    with pytest.raises(mc.DeclarationError, match="cannot be put back"):
        mc.run(mc.Study(shops(link="log"), fit, truth={"intercept_": 4}), mc.unbiased(), workers=1)


def line(x, a, b):
    return a + b * x


@pytest.mark.parametrize("full_output", [True, False])
def test_leastsq_has_the_errors_of_curve_fit(full_output, record):
    def fit(x, y):
        return optimize.leastsq(lambda p: line(x, *p) - y, [0, 0], full_output=full_output)

    study = mc.Study(mc.Simulator(line, {"a": 1, "b": 2}, features=(0, 2), noise=3), fit)
    estimate, covariance = optimize.curve_fit(line, *study.data(100, 0))
    found = record(study)
    assert found.estimate == pytest.approx(estimate, rel=1e-4)
    assert found.se == (pytest.approx(covariance.diagonal() ** 0.5, rel=1e-4) if full_output else None)


@pytest.mark.parametrize(
    "fit", [stats.multivariate_normal.fit, lambda x: (np.median(x, axis=0), np.cov(x.T))]
)
def test_the_covariance_of_the_data_is_no_standard_error(fit, record, recovered):
    data = mc.correlated([[1, 0.5], [0.5, 2]], mean=[1, 2])
    assert record(mc.Study(data, fit, truth=[1, 2])).se is None
    assert len(recovered(mc.Study(data, fit, truth={"cov": [[1, 0.5], [0.5, 2]]}, n=5000), atol=0.15)) == 4
    assert (
        record(mc.Study(data, lambda x: (x.mean(axis=0), np.cov(x.T) / len(x)), truth=[1, 2])).se is not None
    )


@pytest.mark.parametrize("method", ["percentile", "basic", "BCa"])
@pytest.mark.parametrize("statistic", [np.mean, np.var, np.median])
def test_a_bootstrap_interval_is_judged_only_at_its_own_level(method, statistic):
    def refusals(own, asked):
        def fit(x, rng):
            return stats.bootstrap(
                (x,), statistic, n_resamples=500, method=method, confidence_level=own, rng=rng
            )

        study = mc.Study(stats.expon(), fit, truth=1, n=40)
        return sum(bool(each.unmatched) for each in Job(study, level=asked).run_many(40, range(4)))

    assert refusals(0.95, 0.95) == refusals(0.8, 0.8) == 0
    assert refusals(0.95, 0.8) and refusals(0.8, 0.95)


def reordered(X):
    return pd.DataFrame(X)[["size", "promo", "price"]]


@pytest.mark.parametrize(
    ("fit", "own"),
    [
        (
            lambda X, y: lightgbm.train(
                {"verbose": -1, "num_threads": 1}, lightgbm.Dataset(reordered(X), y), 5
            ),
            lambda model, X: model.predict(reordered(X)),
        ),
        (
            lambda X, y: xgboost.train({"nthread": 1}, xgboost.DMatrix(reordered(X), y), 5),
            lambda model, X: model.predict(xgboost.DMatrix(reordered(X))),
        ),
        (
            lambda X, y: sm.ZeroInflatedPoisson(y, sm.add_constant(reordered(X))).fit(disp=0),
            lambda model, X: model.predict(sm.add_constant(reordered(X))),
        ),
        (
            lambda X, y: sm.ZeroInflatedPoisson(y, reordered(X), exog_infl=reordered(X)[["price"]]).fit(
                disp=0
            ),
            lambda model, X: model.predict(reordered(X), exog_infl=reordered(X)[["price"]]),
        ),
    ],
    ids=["lightgbm", "xgboost", "inflated", "inflated_by_price"],
)
def test_columns_reach_a_model_in_the_order_of_its_fit(fit, own):
    def gap(trial):
        X, _ = trial.fresh_data()
        return np.abs(trial.predict(X) - np.asarray(own(trial.output, X))).max()

    (record,) = Job(mc.Study(shops("poisson"), fit), measure=gap).run_many(100, [0])
    assert (record.failure, record.measured) == (None, pytest.approx(0, abs=1e-9))


@pytest.mark.parametrize(
    "fit",
    [
        lambda X, y: sm.OLS(y, np.log1p(pd.DataFrame(X)).add_prefix("log_")).fit(),
        lambda X, y: sm.GLM(y, reordered(X), offset=X["size"]).fit(),
    ],
    ids=["made_columns", "offset"],
)
def test_a_model_is_not_asked_to_predict_from_what_it_never_saw(fit):
    with pytest.raises(mc.DeclarationError, match=r"mc\.Fit\(predict="):
        mc.run(mc.Study(shops(noise=1), fit), mc.learns_teacher(), workers=1)


def test_a_label_given_twice_is_refused():
    study = mc.Study(stats.norm(1), lambda x: pd.Series([99, x.mean()], index=["a", "a"]), truth={"a": 1})
    with pytest.raises(mc.DeclarationError, match="'a' occurs 2 times"):
        mc.run(study, mc.unbiased())
    with pytest.raises(mc.DeclarationError, match="'a' occurs 2 times"):
        mc.Study(stats.norm(1), np.mean, truth=pd.DataFrame([[0, 1]], columns=["a", "a"]))


@pytest.mark.parametrize(
    "fit",
    [
        lambda x, most: optimize.root_scalar(lambda m: m**3 - x.mean(), bracket=(-9, 9), maxiter=most),
        lambda x, most: optimize.brentq(
            lambda m: m**3 - x.mean(), -9, 9, maxiter=most, full_output=True, disp=False
        ),
        lambda x, most: optimize.leastsq(lambda m: m**3 - x, [9], maxfev=most),
        lambda x, most: lmfit.minimize(
            lambda p: p["m"] ** 3 - x, lmfit.create_params(m=9), "nelder", max_nfev=most
        ),
    ],
    ids=["root_scalar", "brentq", "leastsq", "lmfit"],
)
def test_a_solver_that_gives_up_warns(fit):
    def reported(most):
        (record,) = Job(mc.Study(stats.norm(1), lambda x: fit(x, most), truth=1)).run_many(100, [0])
        assert record.failure is None
        return any("the optimiser reports" in text for text in record.warnings)

    assert (reported(2), reported(200)) == (True, False)


def test_aalens_additive_model_gives_its_slopes(record):
    def lifetimes(rng, n):
        x = rng.random(n)
        return pd.DataFrame({"x": x, "time": rng.exponential(1 / (1 + 2 * x)), "seen": 1})

    study = mc.Study(lifetimes, lambda df: AalenAdditiveFitter().fit(df, "time", "seen"), truth={"x": 2})
    with warnings.catch_warnings(action="ignore"):
        own = study.replay(100, 0).summary.loc["x"]
    assert [*record(study).estimate, *record(study).se] == pytest.approx(list(own))


def test_best_of_a_fit_without_a_likelihood(recovered):
    fit = mc.best_of(2, lambda X, y: sm.RLM(y, sm.add_constant(reordered(X))).fit())
    assert recovered(mc.Study(shops(noise=1e-6), fit)) == ["lift", "drop", "base"]


@pytest.mark.parametrize(
    "fit",
    [
        lambda x, y: np.polyfit(x, y, 2),
        lambda x, y: np.polyfit(x, y, 2, cov=True),
        lambda x, y: np.polyfit(x, y, 2)[::-1] * [1, -1, 1],
        lambda x, y: np.polynomial.polynomial.polyfit(x, y, 2) * [1, -1, 1],
    ],
)
def test_polyfit_is_matched_by_power(fit, recovered):
    truth = {"a": 1, "b": 2, "c": 3}
    data = mc.Simulator(lambda x, a, b, c: a - b * x + c * x**2, truth, features=(0, 9), noise=EXACT)
    assert recovered(mc.Study(data, fit)) == list(truth)


@pytest.mark.parametrize("response", ["I(y / 10)", "center(y)"])
def test_a_response_in_other_units_is_refused(response):
    def fit(X, y):
        return smf.ols(f"{response} ~ price + promo", pd.DataFrame(X).assign(y=y)).fit()

    with pytest.raises(mc.DeclarationError, match="parameters are for y"):
        mc.run(mc.Study(shops(noise=1), fit), mc.unbiased(0.5), workers=1)


def test_a_misread_fit_has_no_bias_in_an_experiment():
    def summary(terms):
        return (
            mc.Study(shops(noise=1), formula(terms))
            .run(replicates=8, workers=1)
            .summary()["measure"]
            .tolist()
        )

    assert "bias" in summary("price + promo") and "bias" not in summary("center(price) + promo")


def centred_in_place(X, y):
    X["price"] -= X["price"].mean()
    return formula("price + promo")(X, y)


def standardised(library):
    def fit(X, y):
        table = pd.DataFrame(X)
        return library((table - table.mean()) / table.std(), y)

    return fit


@pytest.mark.parametrize(
    "fit",
    [
        centred_in_place,
        standardised(lambda X, y: sm.OLS(y, sm.add_constant(X)).fit()),
        standardised(lambda X, y: LinearRegression().fit(X, y)),
    ],
)
def test_columns_that_the_fit_rescales_itself_are_refused(fit):
    with pytest.raises(mc.DeclarationError, match="not the Simulator's parameter"):
        mc.run(mc.Study(shops(noise=0.1), fit), mc.unbiased(0.5), workers=1)


@pytest.mark.parametrize("fit", [centred_in_place, formula("center(price) + promo")])
def test_the_parameters_that_a_coding_leaves_alone_are_judged(fit):
    study = mc.Study(shops(noise=0.1), fit)
    assert mc.run(study, mc.unbiased(0.5, parameters=["drop", "lift"]), workers=1)
    with pytest.raises(mc.DeclarationError, match="'base'"):
        mc.run(study, mc.unbiased(0.5, parameters=["drop", "base"]), workers=1)


def test_a_column_that_the_fit_distorts_still_fails():
    def clipped(X, y):
        return formula("price + promo")({**X, "price": X["price"].clip(8, 12)}, y)

    (result,) = mc.run(mc.Study(shops(noise=0.1), clipped), mc.unbiased(0.5), workers=1)
    assert result.status == "failed"


@pytest.mark.parametrize(
    ("test", "status"),
    [
        (stats.mannwhitneyu, "passed"),
        (stats.f_oneway, "passed"),
        (lambda a, b: stats.ranksums(b, a), "failed"),
    ],
)
def test_only_a_statistic_with_a_sign_can_have_the_wrong_one(test, status):
    def arms(rng, n):
        return rng.normal(0, 1, n), rng.normal(1, 1, n)

    (result,) = mc.run(mc.Study(arms, lambda a, b: test(a, b), truth=-1), mc.power(), workers=1)
    assert result.status == status


def test_a_helper_in_another_module_is_looked_into(record):
    helpers = {"__name__": "helpers", "optimize": optimize}
    exec("def solve(y): return optimize.leastsq(lambda p: p[0] - y, [0], full_output=True)", helpers)
    solve = helpers["solve"]
    study = mc.Study(stats.norm(1, 5), lambda y: solve(y), truth=1)
    assert record(study).se == pytest.approx(stats.sem(study.data(100, 0)))
