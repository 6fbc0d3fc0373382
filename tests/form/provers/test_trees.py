"""Fitted ensembles are read exactly, and what cannot be read is searched."""

import runpy
from functools import cache, partial
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBRegressor, XGBRFRegressor

import pytest_modelcheck as mc
from pytest_modelcheck.check import Settings
from pytest_modelcheck.form.context import CheckContext
from pytest_modelcheck.form.frontends.trees import from_lightgbm
from pytest_modelcheck.form.provers.goals import Counterexamples, Monotone
from pytest_modelcheck.form.provers.trees import prove

EXACTNESS = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/tree_exactness.py"))
FALLING = [-1, 0, 0]
booster = partial(LGBMRegressor, n_estimators=20, n_jobs=1, verbose=-1)
xgb = partial(XGBRegressor, n_estimators=20, n_jobs=1, enable_categorical=True)


@cache
def sales():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"price": rng.uniform(1, 10, 1500), "rain": rng.random(1500)})
    X["store"] = pd.Categorical(rng.choice(list("dbca"), 1500), categories=list("dbca"))
    return X, rng.poisson(60 / X.price * (1 + X.store.cat.codes)) + 1.0


def numeric_sales():
    X, y = sales()
    return X.assign(store=X.store.cat.codes), y


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("number", [*range(30), 1045])  # the last has two classes tied in float32
def test_the_verdict_is_that_of_trying_every_cell(number):
    for result, right, ours in EXACTNESS["compare"](number):
        assert ours == right, result


@pytest.mark.parametrize(
    "estimator",
    [
        booster(monotone_constraints=FALLING, objective="tweedie"),
        booster(monotone_constraints=FALLING, reg_sqrt=True),
        booster(monotone_constraints=FALLING, boosting_type="dart"),
        booster(monotone_constraints=FALLING, monotone_constraints_method="intermediate"),
        xgb(monotone_constraints=tuple(FALLING), objective="reg:gamma"),
        xgb(monotone_constraints=tuple(FALLING), booster="dart", rate_drop=0.3),
        XGBRFRegressor(n_estimators=5, n_jobs=1, monotone_constraints=tuple(FALLING)),
        ExtraTreesRegressor(5, min_samples_leaf=5, monotonic_cst=FALLING, random_state=0),
        HistGradientBoostingRegressor(max_iter=10, loss="poisson", monotonic_cst=FALLING),
        GridSearchCV(booster(monotone_constraints=FALLING), {"num_leaves": [4, 8]}, cv=2),
        TransformedTargetRegressor(
            booster(monotone_constraints=FALLING), func=np.log1p, inverse_func=np.expm1
        ),
        TransformedTargetRegressor(booster(monotone_constraints=FALLING), transformer=StandardScaler()),
        make_pipeline(
            FunctionTransformer(np.log1p), StandardScaler(), xgb(monotone_constraints=tuple(FALLING))
        ),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
@pytest.mark.filterwarnings("ignore")
def test_a_constrained_model_is_proved(estimator, passes, fails):
    X, y = numeric_sales()
    model = mc.Model(estimator.fit(X, y).predict, X=mc.table(X))
    assert passes(model, mc.decreasing("price")).proved
    fails(model, mc.increasing("price"), "falls with price")


@pytest.mark.parametrize("convert", [pd.DataFrame.to_numpy, pl.from_pandas, lambda X: X.astype("float32")])
@pytest.mark.filterwarnings("ignore")
def test_any_kind_of_table_is_proved(convert, passes):
    X, y = numeric_sales()
    table = convert(X)
    estimator = xgb(monotone_constraints=tuple(FALLING)).fit(table, y)
    name = "x0" if isinstance(table, np.ndarray) else "price"
    assert passes(mc.Model(estimator.predict, X=mc.table(table)), mc.decreasing(name)).proved


def test_a_native_booster_is_proved(passes):
    X, y = sales()
    options = {"monotone_constraints": FALLING, "verbose": -1, "num_threads": 1}
    trained = lightgbm.train(options, lightgbm.Dataset(X, y), 10)
    assert passes(mc.Model(trained.predict, data=mc.table(X)), mc.decreasing("price")).proved


def test_only_the_trees_up_to_the_best_iteration_count(passes):
    X, y = sales()
    estimator = xgb(n_estimators=200, early_stopping_rounds=5, monotone_constraints=tuple(FALLING))
    estimator.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])], verbose=False)
    result = passes(mc.Model(estimator.predict, X=mc.table(X)), mc.decreasing("price"))
    assert f"its {estimator.best_iteration + 1} trees" in result.message


@pytest.mark.parametrize("make", [booster, xgb])
def test_levels_in_another_order_keep_their_meaning(make, passes, fails):
    X, y = sales()
    estimator = make().fit(X, y)
    lowest_store = X[X.store == "d"].assign(store=lambda X: X.store.cat.set_categories(list("abcd")))
    assert passes(mc.Model(estimator.predict, X=mc.table(lowest_store)), mc.between(0, 100)).proved
    fails(mc.Model(estimator.predict, X=mc.table(X)), mc.between(0, 100))


def test_what_a_sparse_matrix_leaves_out_is_missing_to_xgboost(passes):
    X, y = sales()
    encoder = make_column_transformer(
        ("passthrough", ["price"]), (OneHotEncoder(), ["store"]), sparse_threshold=1
    )
    pipeline = make_pipeline(encoder, xgb(monotone_constraints=(-1, 0, 0, 0, 0))).fit(X, y)
    assert passes(mc.Model(pipeline.predict, X=mc.table(X)), mc.decreasing("price")).proved


def test_a_pipeline_finds_its_columns_by_name(passes):
    X, y = sales()
    encoder = make_column_transformer((StandardScaler(), ["price"]), (OneHotEncoder(), ["store"]))
    pipeline = make_pipeline(encoder, booster(monotone_constraints=[-1, 0, 0, 0, 0])).fit(X, y)
    table = X.assign(units=y)[["store", "units", "rain", "price"]]
    assert passes(mc.Model(pipeline.predict, X=mc.table(table)), mc.decreasing("price")).proved


def test_a_range_is_not_taken_for_the_levels_of_another_column(seed):
    X = pd.DataFrame({"depot": [1, 3137, 9000] * 2, "promo": [0, 0, 0, 1, 1, 1]})
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["depot"]))
    pipeline = make_pipeline(encoder, DecisionTreeRegressor()).fit(X, [1, -1, 1] * 2)
    model = mc.Model(pipeline.predict, X=mc.table(promo=mc.one_of(0, 1), depot=mc.integers(0, 10**6)))
    assert not mc.run(model, mc.positive(), seed=seed)[0].proved


@pytest.mark.parametrize("trees", [6, 10])
def test_a_tie_of_votes_goes_to_the_first_class(trees, fails):
    """Half of the trees vote for 1 at x = 2, and one more at x = 1."""
    X = pd.DataFrame({"x": [0, 1, 2]})
    forest = RandomForestClassifier(trees).fit(X, [0, 1, 1])
    votes = [[0, 1, 1]] * (trees // 2) + [[0, 1, 0]] + [[0, 0, 0]] * (trees // 2 - 1)
    for turn in range(trees):
        forest.estimators_ = [
            DecisionTreeClassifier().fit([[0], [1], [2], [9], [10]], [*each, 0, 1])
            for each in np.roll(votes, turn, axis=0)
        ]
        assert forest.predict(X).tolist() == [0, 1, 0]
        context = CheckContext(mc.Model(forest.predict, X=mc.table(x=mc.integers(0, 2))), Settings(seed=0))
        assert isinstance(prove(context, Monotone([0], 1)), Counterexamples)
    fails(context.model, mc.increasing("x"), "falls with x")


def test_a_proof_covers_the_real_rows(passes, fails):
    X, y = sales()
    constrained, free = booster(monotone_constraints=FALLING).fit(X, y), booster().fit(X, y)
    assert passes(mc.Model(constrained.predict, X=mc.rows(X)), mc.decreasing("price")).proved
    fails(mc.Model(free.predict, X=mc.rows(X)), mc.decreasing("price"), "rises with price")


def test_a_breach_away_from_the_real_rows_is_no_failure(passes):
    X = pd.DataFrame({"x": [0.0, 1] * 4, "a": [0, 0, 1, 1] * 2, "b": [0] * 4 + [1] * 4})
    tree = DecisionTreeRegressor().fit(X, np.where(X.a == X.b, X.x, -X.x))
    result = passes(mc.Model(tree.predict, X=mc.rows(X[X.a == X.b])), mc.increasing("x"))
    assert not result.proved and "away from the real rows" in result.message


def test_an_argument_has_to_matter_where_the_claim_is_made(passes, fails):
    X, _ = numeric_sales()
    model = mc.Model(DecisionTreeRegressor().fit(X, X.price < 3).predict, X=mc.table(X))
    assert passes(model.where(lambda X: X.price < 6), mc.decreasing("price")).proved
    fails(model.where(lambda X: X.price > 6), mc.decreasing("price"), "ignores price")
    result = passes(model.where(lambda X: X.price > 6), mc.between(0, 0.5))
    assert not result.proved and "where(...) leaves out" in result.message


@pytest.mark.filterwarnings("ignore")
def test_a_range_beyond_float32_is_not_proved_finite(fails):
    fails(mc.Model(thin_leaf(np.arange(7)).predict, X=mc.table(x=(0, 1e50))), mc.finite(), "ValueError")


def test_a_prediction_that_stops_early_is_not_read(passes):
    X, y = sales()
    estimator = LGBMClassifier(n_estimators=5, pred_early_stop=True, n_jobs=1, verbose=-1).fit(X, y > 25)
    result = passes(mc.Model(estimator.predict_proba, X=mc.table(X)), mc.between(0, 1))
    assert not result.proved and "skips trees" in result.message


def test_a_proof_takes_few_calls(monkeypatch, passes):
    X, y = sales()
    estimator, calls = booster(monotone_constraints=FALLING).fit(X, y), []
    predict = estimator.booster_.predict
    monkeypatch.setattr(estimator.booster_, "predict", lambda *a, **k: calls.append(1) or predict(*a, **k))
    assert passes(mc.Model(estimator.predict, X=mc.table(X)), mc.decreasing("price")).proved
    assert len(calls) <= 3


def thin_leaf(values):
    x = np.array([0, 400, 431.21, 431.22, 431.23, 500, 1000.0])
    return DecisionTreeRegressor().fit(pd.DataFrame({"x": x}), values)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda tree: tree.predict,
        lambda tree: lambda X: 2 * tree.predict(X),
        lambda tree: lambda X: tree.predict(X[["x"]].assign(x=X.x.abs())),
    ],
    ids=["itself", "scaled", "after a step"],
)
def test_a_thin_leaf_is_found(wrap, fails):
    domain = mc.table(x=(0, 1000))
    fails(mc.Model(wrap(thin_leaf([1, 1, 1, -1, 1, 1, 1])), X=domain), mc.nonnegative(), "is negative")
    fails(mc.Model(wrap(thin_leaf([1, 2, 3, 2.99, 3, 4, 5])), X=domain), mc.increasing("x"), "falls with x")


def test_an_output_may_be_chosen_by_any_integer(passes):
    X, y = sales()
    estimator = LGBMClassifier(n_estimators=5, monotone_constraints=FALLING, n_jobs=1, verbose=-1)
    model = mc.Model(estimator.fit(X, y > 25).predict_proba, X=mc.table(X))
    assert passes(model, mc.decreasing("price").of(np.int64(1))).proved
    assert "chosen by" in passes(model, mc.decreasing("price").of(lambda output: output[:, 1])).message


def test_thresholds_steer_a_function_of_plain_numbers(fails):
    tree = thin_leaf([1, 1, 1, -1, 1, 1, 1])
    model = mc.Model(
        lambda x, scale: scale * tree.predict(pd.DataFrame({"x": np.ravel(x)})), x=(0, 1000), scale=(1, 2)
    )
    fails(model, mc.nonnegative(), "is negative")


def test_a_leaf_outside_the_domain_does_not_count(passes):
    model = mc.Model(thin_leaf([1, 1, 1, -1, 1, 1, 1]).predict, X=mc.table(x=mc.integers(0, 5000)))
    assert passes(model, mc.positive()).proved


def test_a_feature_that_no_tree_uses_is_not_proved_monotone(fails):
    X, y = sales()
    stump = booster(n_estimators=1, num_leaves=2).fit(X, y)
    fails(mc.Model(stump.predict, X=mc.table(X)), mc.decreasing("rain"))


def test_a_gap_that_the_model_refuses_is_a_breakdown(fails):
    X, y = numeric_sales()
    estimator = GradientBoostingClassifier(n_estimators=3).fit(X, y > 20)
    with_gap = X.assign(rain=X.rain.mask(X.index == 7))
    fails(mc.Model(estimator.predict_proba, X=mc.table(with_gap)), mc.between(0, 1), "raises ValueError")


def test_probabilities_are_proved_to_be_probabilities(passes):
    X, y = numeric_sales()
    for estimator in (RandomForestClassifier(5), LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1)):
        estimator.fit(X, np.digitize(y, [15, 40]))
        assert passes(mc.Model(estimator.predict_proba, X=mc.table(X)), mc.between(0, 1)).proved


class Discounted(RandomForestRegressor):
    def predict(self, X):
        return super().predict(X) * 0.9


@pytest.mark.parametrize(
    ("estimator", "reason"),
    [
        (booster(linear_tree=True, objective="poisson"), "linear models"),
        (make_pipeline(PCA(2), RandomForestRegressor(3)), "its step PCA"),
        (
            make_pipeline(FunctionTransformer(np.cos), RandomForestRegressor(3)),
            "its step FunctionTransformer",
        ),
        (
            make_pipeline(OneHotEncoder(handle_unknown="ignore"), DecisionTreeRegressor(max_depth=2)),
            "has a range",
        ),
        (Discounted(3), "on floats"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_what_cannot_be_read_is_searched_and_says_so(estimator, reason, passes):
    X, y = numeric_sales()
    result = passes(mc.Model(estimator.fit(X, y).predict, X=mc.table(X)), mc.nonnegative())
    assert not result.proved and reason in result.message


def test_a_column_that_only_has_real_values_must_go_unused(passes):
    X, y = numeric_sales()
    X = X.assign(tags=[(row,) for row in X.index])
    columns = make_column_transformer(("passthrough", ["price", "rain", "store"]))
    pipeline = make_pipeline(columns, booster(monotone_constraints=FALLING)).fit(X, y)
    assert passes(mc.Model(pipeline.predict, X=mc.table(X)), mc.decreasing("price")).proved


def test_a_reading_that_is_not_the_model_proves_nothing(monkeypatch, passes):
    X, y = sales()
    estimator = booster(objective="poisson", monotone_constraints=FALLING).fit(X, y)
    monkeypatch.setitem(from_lightgbm._LINKS, "poisson", np.expm1)
    result = passes(mc.Model(estimator.predict, X=mc.table(X)), mc.decreasing("price"))
    assert not result.proved and "does not reproduce" in result.message
