"""Tables that we build are the user's own: the same library, columns, dtypes and gaps."""

import datetime
import zoneinfo
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pytest

import pytest_modelcheck as mc
from pytest_modelcheck.check import Settings
from pytest_modelcheck.form.calls import call_text
from pytest_modelcheck.form.context import CheckContext
from pytest_modelcheck.form.sampling import on_real_rows

NUMBERS = [1.5, 2.25, 7.0, 3.5]
DAYS = [datetime.date(2024, 3, day) for day in (1, 9, 30, 31)]
INSTANTS = [datetime.datetime(2024, 3, 31, hour) for hour in (0, 1, 4, 9)]
HOURS = [datetime.timedelta(hours=1), None, datetime.timedelta(hours=30), datetime.timedelta(0)]

PANDAS = {
    "float32": pd.Series(NUMBERS, dtype="float32"),
    "uint8": pd.Series([0, 3, 200, 255], dtype="uint8"),
    "huge integers": pd.Series([2**60 + i for i in range(4)]),
    "bool": pd.Series([True, False, True, True]),
    "nullable bool": pd.Series([True, None, False, True], dtype="boolean"),
    "nullable integers": pd.Series([1, None, 9, 4], dtype="Int64"),
    "arrow floats": pd.Series([1.5, None, 9, 4], dtype="double[pyarrow]"),
    "nan and inf": pd.Series([1.5, np.nan, np.inf, 3]),
    "only gaps": pd.Series([np.nan] * 4),
    "objects": pd.Series(["a", None, 2.5, np.nan], dtype=object),
    "text": pd.Series(["a", None, 'say "b"\n', "a"], dtype="string"),
    "categories": pd.Series(["a", None, "b", "a"], dtype=pd.CategoricalDtype(["z", "b", "a"], ordered=True)),
    "numbers as categories": pd.Series([1, 5, 5, 1], dtype="category"),
    "dates": pd.Series(pd.to_datetime([*DAYS[:3], None])),
    "zoned": pd.Series(pd.to_datetime(INSTANTS).tz_localize("Europe/Paris")),
    "durations": pd.Series(pd.to_timedelta(HOURS)),
    "periods": pd.Series(pd.period_range("2020-01", periods=4, freq="M")),
    "decimals": pd.Series([Decimal(i) for i in range(4)]),
    "lists": pd.Series([[1], [2, 3], [], [4]]),
}
POLARS = {
    "float32": pl.Series(NUMBERS, dtype=pl.Float32),
    "nullable integers": pl.Series([1, None, 9, 4], dtype=pl.Int16),
    "nullable bool": pl.Series([True, None, False, True]),
    "null": pl.Series([1.5, None, 9.0, 4.0]),
    "null and nan": pl.Series([1.5, None, np.nan, 4.0]),
    "text": pl.Series(["a", None, "b", "a"]),
    "enum": pl.Series(["a", None, "b", "a"], dtype=pl.Enum(["z", "b", "a"])),
    "dates": pl.Series([*DAYS[:3], None]),
    "zoned": pl.Series(INSTANTS).dt.replace_time_zone("Asia/Tokyo"),
    "durations": pl.Series(HOURS),
    "structs": pl.Series([{"a": i} for i in range(4)]),
}
TABLES = {
    **{f"pandas {name}": pd.DataFrame({"x": NUMBERS, "y": y}) for name, y in PANDAS.items()},
    **{f"polars {name}": pl.DataFrame({"x": NUMBERS, "y": y}) for name, y in POLARS.items()},
    "odd names": pd.DataFrame({"a b": NUMBERS, "b": NUMBERS, "a.b": NUMBERS, "class": list("abab")}),
    "numbers as names": pd.DataFrame({7: NUMBERS, 0: list("abab")}),
    "dates as index": pd.DataFrame({"x": NUMBERS}, index=pd.to_datetime(DAYS)),
    "float32 matrix": np.array([NUMBERS, NUMBERS], "float32").T,
    "integer matrix": np.arange(12).reshape(4, 3),
}


def assert_same_table(a, b):
    if isinstance(b, np.ndarray):
        np.testing.assert_array_equal(a, b, strict=True)
    else:
        (pd.testing if isinstance(b, pd.DataFrame) else polars.testing).assert_frame_equal(a, b)


def model(X):
    return np.ones(len(X))


@pytest.mark.parametrize("make", [mc.table, mc.rows])
@pytest.mark.parametrize("name", TABLES)
def test_real_rows_come_back_as_they_were(name, make):
    context = CheckContext(mc.Model(model, X=make(TABLES[name])), Settings(), rows_interact=False)
    points = on_real_rows(context.space, context.ordinary(3), np.arange(4))
    assert_same_table(context.space.lookup("X", context.space.table_values(points)), TABLES[name])


@pytest.mark.parametrize("name", TABLES)
def test_other_rows_keep_the_dtypes_and_can_be_written_as_code(name):
    table = TABLES[name]
    context = CheckContext(mc.Model(model, X=mc.table(table)), Settings(), rows_interact=False)
    space, points = context.space, context.box.ordinary(context.rng, 4)
    names = {"np": np, "pd": pd, "pl": pl, "datetime": datetime, "zoneinfo": zoneinfo, "Decimal": Decimal}
    for values in (space.table_values(points), *map(space.values, points)):
        built = space.lookup("X", values)
        assert_same_table(built[:0], table[:0])
        assert_same_table(
            eval(call_text(context.model, values), {**names, "X": table, "model": lambda X: X}), built
        )
