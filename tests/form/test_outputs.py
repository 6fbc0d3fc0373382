"""Outputs are read as people return them."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import pytest_modelcheck as mc
from pytest_modelcheck.form.outputs import outcome_of

COLUMNS = {
    "store": ["a", None],
    "day": [datetime.date(2020, 1, 1)] * 2,
    "sold": [1, None],
    "ok": [None, True],
}


@pytest.mark.parametrize("table", [pd.DataFrame(COLUMNS).convert_dtypes(), pl.DataFrame(COLUMNS)])
def test_a_table_gives_its_numeric_columns_and_a_gap_is_nan(table):
    np.testing.assert_array_equal(outcome_of(table).values, [1, np.nan, np.nan, 1])


def test_each_output_keeps_the_rounding_of_its_own_dtype():
    outcome = outcome_of({"p": np.ones(2), "aux": np.float16(1), "count": 3})
    assert outcome.roundings.tolist() == [2.0**-52, 2.0**-52, 2.0**-10, 2.0**-52]


def test_an_empty_output_is_a_breakdown():
    (result,) = mc.run(mc.Model(lambda x: np.ones(int(x < 9)), x=(0, 10)), mc.finite())
    assert result.status == "failed"
    assert "gives no numbers" in result.message
