"""A fitted scikit-learn pipeline that takes a DataFrame, checked as it will be deployed."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OrdinalEncoder, StandardScaler

import pytest_modelcheck as mc

STORES = ["city", "suburb", "village"]


@pytest.fixture(scope="module")
def history():
    rng = np.random.default_rng(0)
    shelf = pd.DataFrame(
        {
            "price": rng.uniform(1, 6, 1000),
            "temperature": rng.uniform(-10, 35, 1000),
            "store": rng.choice(STORES, 1000),
        }
    )
    mean = np.exp(4 - 0.4 * shelf.price + 0.02 * shelf.temperature + 0.3 * (shelf.store == "city"))
    return shelf, rng.poisson(mean)


def trained(history, scaler, **options):
    columns = make_column_transformer((scaler, ["price", "temperature"]), (OrdinalEncoder(), ["store"]))
    forest = RandomForestRegressor(10, min_samples_leaf=10, random_state=0, **options)
    return make_pipeline(columns, forest).fit(*history)


@mc.positive()
@mc.decreasing("price")
@mc.elementwise("X")
def test_constrained_pipeline(history):
    return mc.Model(
        trained(history, StandardScaler(), monotonic_cst=[-1, 0, 0]).predict, X=mc.table(history[0])
    )


@mc.decreasing("price").xfail("with no constraint, the trees follow the noise")
def test_free_pipeline(history):
    return mc.Model(trained(history, StandardScaler()).predict, X=mc.table(history[0]))


@mc.elementwise("X").xfail("the mean comes from the batch, and should come from training")
def test_pipeline_that_centres_each_batch(history):
    centre = FunctionTransformer(lambda columns: columns - columns.mean())
    return mc.Model(trained(history, centre).predict, X=mc.table(history[0]))
