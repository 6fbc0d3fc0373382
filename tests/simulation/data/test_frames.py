"""Tables as people have them: lazy, Arrow, with dates, unsigned integers, or a label that occurs twice."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import LinearRegression

import pytest_modelcheck as mc

ROWS = 60
TABLE = pl.DataFrame(
    {
        "day": [date(2024, 1, 1) + timedelta(k) for k in range(ROWS)],
        "price": np.linspace(1.5, 9.5, ROWS),
        "sold": np.arange(4 * ROWS, step=4, dtype=np.uint8),
        "shop": ["north", "south", "west"] * (ROWS // 3),
    }
)
FORMS = {"polars": TABLE, "lazy": TABLE.lazy(), "arrow": TABLE.to_arrow()}


def rng():
    return np.random.default_rng(0)


def eager(table):
    return pl.from_arrow(table) if isinstance(table, pa.Table) else table.lazy().collect()


@pytest.mark.parametrize("table", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize(
    ("contamination", "changed"),
    [
        (mc.outliers(0.5, scale=10), {"price", "sold"}),
        (mc.missing(0.3), {"day", "price", "sold", "shop"}),
        (mc.misspelt(0.3), {"shop"}),
        (mc.miscoded(0.3), {"shop"}),
        (mc.shifted_timestamps(0.3, "-2h"), {"day"}),
        (mc.shifted_timestamps(0.3, "1w"), {"day"}),
        (mc.shifted_timestamps(0.3, -500, columns="sold"), {"sold"}),
        (mc.repeated_rows(0.9), {"day", "price", "sold", "shop"}),
    ],
    ids=str,
)
def test_each_library_gets_the_same_faults_in_its_own_type(table, contamination, changed):
    result = contamination(rng(), table)
    assert type(result) is type(table)
    after = eager(result)
    assert after.to_dicts() == contamination(rng(), TABLE).to_dicts()
    assert {name for name in TABLE.columns if after[name].to_list() != TABLE[name].to_list()} == changed


def test_a_dtype_is_kept_while_it_can_hold_the_values():
    assert mc.missing(0.3)(rng(), TABLE).schema == TABLE.schema
    assert mc.shifted_timestamps(1, "1d")(rng(), TABLE)["day"].to_list()[0] == date(2024, 1, 2)
    assert mc.shifted_timestamps(1, "5h")(rng(), TABLE)["day"].dt.hour().to_list() == [5] * ROWS


@pytest.mark.parametrize(
    "counts",
    [TABLE["sold"], pd.Series(TABLE["sold"].to_numpy(), dtype="UInt8"), TABLE.to_arrow()["sold"]],
    ids=["polars", "pandas", "arrow"],
)
def test_an_outlier_does_not_wrap_around(counts):
    wild = mc.outliers(0.5, scale=10)
    assert list(np.asarray(wild(rng(), counts))) == list(wild(rng(), TABLE["sold"].to_numpy().astype(int)))


def test_columns_that_share_a_label_are_changed_apart():
    values = rng().normal(size=(ROWS, 3))
    table = pd.DataFrame(values, columns=["x", "x", "y"])
    assert np.array_equal(mc.outliers(0.5)(rng(), table), mc.outliers(0.5)(rng(), values))
    assert list(mc.missing(1, columns="x")(rng(), table).isna().all()) == [True, True, False]


@pytest.mark.parametrize("table", FORMS.values(), ids=FORMS)
def test_each_library_can_be_resampled_and_given_an_effect(table):
    assert eager(mc.resample(table, by="shop")(rng(), 2)).equals(mc.resample(TABLE, by="shop")(rng(), 2))
    control, treated = mc.uplift(table, -1000, column="sold")(rng(), 40)
    assert eager(treated)["sold"].max() < 0 <= eager(control)["sold"].min()


@pytest.mark.parametrize("form", [pl.DataFrame.lazy, pl.DataFrame.to_arrow])
def test_each_library_can_be_a_simulators_features(form, recovered):
    features = mc.resample(form(TABLE.select("price")))
    data = mc.Simulator(lambda price, a, b: a + b * price, {"a": 1, "b": 2}, features=features, noise=1e-9)
    assert recovered(mc.Study(data, LinearRegression())) == ["a", "b"]
