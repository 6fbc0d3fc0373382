"""Estimators and pipelines are taken as they are, and their coefficients read in the data's own units."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn import linear_model as lm
from sklearn import preprocessing as prep
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import RFE, SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import pytest_modelcheck as mc
from pytest_modelcheck.defaults import standard_checks

OLS = lm.LinearRegression()
EXACT = 1e-9
RNG = np.random.default_rng(0)
SHOPS = pd.DataFrame(
    {"price": RNG.uniform(5, 50, 300), "promo": RNG.integers(2, size=300), "size": RNG.normal(1e4, 900, 300)}
)
TRUTH = {"per_size": 0.003, "base": 40, "drop": 1.5, "lift": 6}


def sales(promo, price, size, per_size, base, drop, lift):
    """The parameters are in no library's order, and one has the opposite sign to its coefficient."""
    return base - drop * price + lift * promo + per_size * size


def shops(table=SHOPS, noise=EXACT):
    return mc.Simulator(sales, TRUTH, features=mc.resample(table), noise=noise)


def spread_out(rng, n):
    return rng.normal([10, -3, 0], [5, 0.1, 100], (n, 3))


def matrix(noise=EXACT):
    return mc.Simulator(
        lambda X, w, c: X @ w + c, {"w": [1.5, -2, 0.5], "c": 7}, features=spread_out, noise=noise
    )


UNDOABLE = {
    "bare": OLS,
    "standard": make_pipeline(prep.StandardScaler(), OLS),
    "several": make_pipeline(SimpleImputer(), prep.MinMaxScaler(), "passthrough", prep.RobustScaler(), OLS),
    "pandas_output": make_pipeline(prep.StandardScaler(), OLS).set_output(transform="pandas"),
    "nested": make_pipeline(make_pipeline(prep.StandardScaler(), PCA()), make_pipeline(OLS)),
    "search": GridSearchCV(make_pipeline(prep.StandardScaler(), lm.Ridge()), {"ridge__alpha": [0, 9]}, cv=2),
    "reordered": make_pipeline(
        make_column_transformer((prep.StandardScaler(), [2]), ("passthrough", slice(1, 2)), remainder=PCA()),
        OLS,
    ),
    "scaled_response": TransformedTargetRegressor(OLS, transformer=prep.StandardScaler()),
    "ransac": lm.RANSACRegressor(),
    "selection": make_pipeline(SelectKBest(f_regression, k=3), RFE(OLS, n_features_to_select=3)),
    "bias_column": make_pipeline(prep.PolynomialFeatures(1), lm.LinearRegression(fit_intercept=False)),
}


@pytest.mark.parametrize("estimator", UNDOABLE.values(), ids=UNDOABLE)
def test_coefficients_come_back_in_the_units_of_the_data(estimator, recovered):
    assert recovered(mc.Study(matrix(), estimator)) == ["w[0]", "w[1]", "w[2]", "c"]
    assert recovered(mc.Study(shops(), estimator)) == list(TRUTH)


@pytest.mark.parametrize("table", [pl.from_dict(SHOPS.to_dict("list")), SHOPS.to_dict("list")], ids=type)
def test_other_tables(table, recovered):
    assert recovered(mc.Study(shops(table), UNDOABLE["standard"])) == list(TRUTH)


def test_a_scaler_beside_an_encoder(recovered):
    columns = make_column_transformer(
        (prep.OneHotEncoder(drop="first"), ["promo"]),
        (prep.StandardScaler(), make_column_selector(dtype_include=float)),
    )
    assert recovered(mc.Study(shops(), make_pipeline(columns, OLS))) == list(TRUTH)
    truth = {"price": -1.5, "promo_1": 6, "intercept": 40}
    assert recovered(mc.Study(shops(), make_pipeline(columns, OLS), truth=truth)) == list(truth)


def test_logs_of_the_features_and_of_the_response(recovered):
    def log_sales(price, size, on_size, elasticity, base):
        return base - elasticity * np.log(price) + on_size * np.log(size)

    truth = {"on_size": 0.5, "elasticity": 2, "base": 1}
    data = mc.Simulator(log_sales, truth, features=mc.resample(SHOPS[["price", "size"]]), noise=0, link="log")
    logged = make_pipeline(prep.FunctionTransformer(np.log), prep.StandardScaler(), OLS)
    fit = TransformedTargetRegressor(logged, func=np.log, inverse_func=np.exp)
    assert recovered(mc.Study(data, fit)) == list(truth)


def test_powers_that_are_then_scaled(recovered):
    data = mc.Simulator(
        lambda x, a, b, c: a * x**2 + b * x + c, {"a": 1, "b": 2, "c": 3}, features=(0, 9), noise=EXACT
    )
    fit = make_pipeline(prep.PolynomialFeatures(2), prep.StandardScaler(), OLS)
    assert recovered(mc.Study(data, fit)) == ["a", "b", "c"]


@pytest.mark.parametrize("truth", [[1.5, -2, 0.5], {"intercept_": 7, "coef_": [1.5, -2, 0.5]}])
def test_an_explicit_truth(truth, recovered):
    assert len(recovered(mc.Study(matrix(), UNDOABLE["standard"], truth=truth))) >= 3


def test_several_outputs_are_not_transposed(recovered):
    truth = {"B": [[1, 2], [3, 4]], "c": [5, 6]}
    data = mc.Simulator(lambda X, B, c: X @ B + c, truth, features=2, noise=EXACT)
    assert len(recovered(mc.Study(data, OLS))) == 6


def test_a_column_of_ones_in_the_design(recovered):
    def design(rng, n):
        return np.column_stack([np.ones(n), rng.normal(size=n)])

    data = mc.Simulator(lambda X, beta: X @ beta, {"beta": [3, 2]}, features=design, noise=EXACT)
    for estimator in (OLS, lm.LinearRegression(fit_intercept=False)):
        assert recovered(mc.Study(data, estimator)) == ["beta[0]", "beta[1]"]


def test_a_model_that_inverts_its_own_link(recovered):
    def chance(u, v, on_v, on_u, base):
        return 1 / (1 + np.exp(-(base + on_u * u + on_v * v)))

    features = {"u": stats.norm(), "v": stats.norm()}
    data = mc.Simulator(chance, {"on_v": 1, "on_u": -1, "base": 0.5}, features=features, noise="bernoulli")
    assert recovered(mc.Study(data, lm.LogisticRegression(), n=5000), atol=0.15) == ["on_v", "on_u", "base"]


def test_the_verdict_on_a_scaled_model_is_about_the_model():
    def verdict(model):
        study = mc.Study(matrix(noise=1), make_pipeline(prep.StandardScaler(), model))
        return mc.run(study, mc.unbiased(0.5), workers=1)[0].status

    assert (verdict(OLS), verdict(lm.Ridge(alpha=10))) == ("passed", "failed")


@pytest.mark.parametrize(
    "steps",
    [
        [prep.PowerTransformer()],
        [prep.MinMaxScaler(clip=True)],
        [prep.StandardScaler(), prep.FunctionTransformer(np.tanh)],
    ],
    ids=str,
)
def test_coefficients_on_a_scale_that_cannot_be_undone_are_not_compared(steps):
    study = mc.Study(matrix(), fit := make_pipeline(*steps, OLS))
    assert [check.id for check in standard_checks(study)] == ["improves_with_data"]
    with pytest.raises(mc.DeclarationError, match="cannot be put back in the data's own units"):
        mc.run(mc.Study(matrix(), fit, truth={"coef_": [1.5, -2, 0.5]}), mc.unbiased())


@pytest.mark.parametrize(
    ("fit", "truth", "words"),
    [
        (OLS, {"coefs_": [1, 2, 3]}, "Did you mean 'coef_'"),
        (OLS, {"prize": 1}, "Did you mean 'price'"),
        (lm.Ridge(), {"alpha": 1}, "names 'alpha', which the fitted Ridge does not have"),
        (OLS, [40, -1.5, 6, 0.003], "truth has 4 numbers.*fit gives 3"),
        (lambda X, y: lm.Ridge().fit(X[["price", "size"]], y), None, "no such estimate"),
        (lm.LinearRegression(fit_intercept=False), None, "no such estimate"),
        (RandomForestRegressor(2), None, "learns_teacher"),
    ],
)
def test_mistakes(fit, truth, words):
    with pytest.raises(mc.DeclarationError, match=words):
        mc.run(mc.Study(shops(), fit, truth=truth), mc.unbiased())


def test_the_parameters_of_a_curve_are_no_coefficients():
    data = mc.Simulator(lambda x, a, b: a * np.sin(b * x), {"a": 2, "b": 3}, features=(0, 1), noise=1)
    with pytest.raises(mc.DeclarationError, match="no such estimate"):
        mc.run(mc.Study(data, OLS), mc.unbiased())


def test_an_estimator_without_a_response(recovered):
    study = mc.Study(
        mc.correlated(np.eye(2), mean=[1, 2]), EmpiricalCovariance(), truth={"location_": [1, 2]}
    )
    assert recovered(study, atol=0.4) == ["location_[0]", "location_[1]"]


def test_each_replicate_gets_a_fresh_clone_with_its_own_seed():
    own = make_pipeline(prep.StandardScaler(), lm.SGDRegressor(warm_start=True))
    study = mc.Study(matrix(), own)
    first, again, second = (study.replay(100, replicate)[-1] for replicate in (0, 0, 1))
    assert first.random_state == again.random_state != second.random_state
    assert list(first.coef_) == list(again.coef_)
    assert own[-1].random_state is None and not hasattr(own[-1], "coef_")


def test_a_fit_that_picks_its_columns_can_predict():
    study = mc.Study(shops(noise=1), lambda X, y: lm.Ridge(1e-6).fit(X[["size", "promo", "price"]], y))
    assert mc.run(study, mc.learns_teacher(1.2, at=100))


def test_a_classifier_is_judged_on_its_probabilities():
    data = mc.Simulator(lambda X: X @ [1, -1], features=2, noise="bernoulli", link="logit")
    assert mc.run(mc.Study(data, lm.LogisticRegression()), mc.learns_teacher(1.1, at=400))
    with pytest.raises(mc.DeclarationError, match="LinearSVC has no predict_proba"):
        mc.run(mc.Study(data, LinearSVC()), mc.learns_teacher())


def test_a_fitted_estimator_as_the_teacher():
    teacher = lm.LinearRegression().fit(SHOPS[["size", "price"]], SHOPS.price * 2)
    X, y = mc.Simulator(teacher.predict, features=mc.resample(SHOPS.to_dict("list")), noise=0)(RNG, 5)
    assert y == pytest.approx(2 * X["price"])


def test_five_hundred_parameters(recovered):
    truth = {"w": np.linspace(-1, 1, 500), "c": 7}
    data = mc.Simulator(lambda X, w, c: X @ w + c, truth, features=500, noise=EXACT)
    assert len(recovered(mc.Study(data, UNDOABLE["standard"], n=600))) == 501
