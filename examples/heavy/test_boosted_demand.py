"""A LightGBM demand model on a table with categories and gaps, gated as it is deployed."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from xgboost import XGBRegressor

import pytest_modelcheck as mc


@pytest.fixture(scope="module")
def sales():
    rng, rows = np.random.default_rng(0), 5000
    X = pd.DataFrame(
        {
            "price": rng.uniform(1, 10, rows),
            "store": pd.Categorical(rng.choice(["centre", "harbour", "airport", "mall"], rows)),
            "week": rng.integers(1, 53, rows),
            "rain": np.where(rng.random(rows) < 0.05, np.nan, rng.gamma(1, 3, rows)),
        }
    )
    season = 1 + 0.3 * np.sin(2 * np.pi * X.week / 52)
    return X, rng.poisson(60 / X.price * season * (1 + X.store.cat.codes))


def deployed(estimator, sales):
    X, y = sales
    return mc.Model(estimator.fit(X, y).predict, X=mc.table(X))


@mc.decreasing("price")
@mc.positive()
def test_constrained(sales):
    return deployed(LGBMRegressor(objective="poisson", monotone_constraints=[-1, 0, 0, 0], verbose=-1), sales)


@mc.decreasing("price").xfail("without the constraint, the trees follow the noise")
def test_unconstrained(sales):
    return deployed(LGBMRegressor(objective="poisson", verbose=-1), sales)


# Under an absolute error, both libraries refit each leaf after the constraint has been applied.
@mc.decreasing("price").xfail("reg:absoluteerror breaks monotone_constraints")
def test_xgboost_with_absolute_error(sales):
    options = {"monotone_constraints": {"price": -1}, "enable_categorical": True}
    return deployed(XGBRegressor(objective="reg:absoluteerror", **options), sales)


@mc.decreasing("price").xfail('loss="absolute_error" breaks monotonic_cst')
def test_histogram_boosting_with_absolute_error(sales):
    return deployed(HistGradientBoostingRegressor(loss="absolute_error", monotonic_cst={"price": -1}), sales)
