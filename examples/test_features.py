"""A feature pipeline for weekly sales, gated against look-ahead. One version of it has a leak."""

import numpy as np
import pandas as pd
import pytest

import pytest_modelcheck as mc


@pytest.fixture(scope="module")
def sales():
    rng = np.random.default_rng(0)
    weeks = pd.date_range("2024-01-07", periods=52, freq="W")
    frame = pd.MultiIndex.from_product([["tea", "coffee", "cocoa"], weeks]).to_frame(False, ["sku", "week"])
    frame["units"] = rng.poisson(40, len(frame))
    frame["price"] = rng.uniform(3, 5, len(frame)).round(2)
    frame.loc[[30, 95], "price"] = np.nan
    return mc.rows(frame, time="week", by="sku")


def features(df, fill="ffill"):
    units = df.groupby("sku").units
    price = df.groupby("sku").price.transform(fill)
    return pd.DataFrame(
        {
            "last_week": units.shift(1),
            "last_month": units.transform(lambda sold: sold.shift(1).rolling(4).mean()),
            "relative_price": price / price.groupby(df.week).transform("mean"),
        }
    )


@mc.no_lookahead("df")
@mc.between(0.5, 2).of("relative_price")
def test_features(sales):
    return mc.Model(features, df=sales)


@mc.no_lookahead("df").xfail("a missing price is filled from the week after")
def test_features_filled_backwards(sales):
    return mc.Model(features, df=sales, fill="bfill")
